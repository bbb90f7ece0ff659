// Package store is how Keyward uses secret managers. Each vendor is a package
// below this one that implements Client. This package builds on Client what
// Keyward promises for all of them, such as one version for each change.
package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud"
)

// The errors that callers act on. A Client wraps them, and gives every other
// failure as a *problem.Problem. No error holds a value, a credential or the
// body of a response.
var (
	// ErrNotFound means that the service itself said so. A refusal or a failure
	// to answer is never this.
	ErrNotFound = errors.New("not found")
	// ErrUnreadable means that the version exists but is disabled, deleted or destroyed.
	ErrUnreadable = errors.New("the version is disabled or destroyed")
	// ErrChanged means that the secret is no longer as it was inspected, or for
	// Create that it exists. The caller should look again.
	ErrChanged = errors.New("the secret has changed")
)

// Changed is ErrChanged for the call that what names.
func Changed(what string) error { return fmt.Errorf("%s: %w", what, ErrChanged) }

// Client reads one secret manager, under one identity. It is safe for concurrent use.
// A vendor adds those of the interfaces below that its service can honour.
type Client interface {
	// Check reports whether the service answers and accepts the credential. It
	// needs no right beyond those of normal use.
	Check(ctx context.Context) error

	// Accepts returns a problem that names the limit, if the service would refuse
	// the key or the payload. payload is nil for a key that is only read.
	Accepts(key string, payload *Payload) error

	// Read returns a version of a secret. An empty version is the current one, as
	// fresh as the service can be made to give it.
	Read(ctx context.Context, key, version string) (Version, error)
}

// Lister is a Client that can find secrets.
type Lister interface {
	Client
	// List adds to the listing every secret whose key begins with its prefix. It may leave out those that the
	// listing would not take. It either gets to the end or fails, and a prefix with nothing under it is no failure.
	List(ctx context.Context, listing *Listing) error
}

// Writer is a Client that can publish. It never repeats a write by itself unless the service makes that harmless.
type Writer interface {
	Client

	// Inspect returns a secret's metadata.
	Inspect(ctx context.Context, key string) (State, error)

	// SetRecord replaces our record, and leaves other labels and tags alone.
	SetRecord(ctx context.Context, key string, seen State, record Record) error

	// Append adds a current version and returns its ID. Where the service can tell, it fails with
	// ErrChanged unless seen.Current is still current. If the Writer is no Creator and seen.Current
	// is empty, Append makes the secret, with seen.Record.
	Append(ctx context.Context, key string, seen State, payload Payload) (version string, err error)

	// Delete removes a secret with all its versions.
	Delete(ctx context.Context, key string, seen State) error

	// SettlesRaces reports whether callers that write a secret's first version at the same time can agree on one winner.
	SettlesRaces() bool
}

// Creator is a Writer of a service in which a secret can exist before its first version.
type Creator interface {
	// Create makes a secret that has a record and no version.
	Create(ctx context.Context, key string, record Record) error
}

// Retirer is a Writer of a service that numbers versions, and can take single ones out of use.
type Retirer interface {
	// Retire disables a version, or destroys it. One that is so already is no error.
	Retire(ctx context.Context, key, version string, destroy bool) error
}

// WriterOf returns a problem if the client's service can only be read.
func WriterOf(c Client) (Writer, error) {
	if writer, canWrite := c.(Writer); canWrite {
		return writer, nil
	}
	return nil, problem.Stall(problem.InvalidSpec, "this kind of store can only be read; choose another store")
}

// Closer is a Client that holds connections or a login.
type Closer interface {
	// Close gives them back. Calls that are under way, or come late, still work.
	Close(ctx context.Context)
}

// LoginPause is why a Client holds back logins that could lock its identity out.
type LoginPause = cloud.LoginPause

// LoginPauser is a Client of a service that locks an identity out after a few refused logins.
type LoginPauser interface {
	LoginPause() LoginPause
}

// Payload is the content of one version.
type Payload struct {
	Bytes sensitive.Value
	// Object says that Bytes is a JSON object of keys, and not one key's raw
	// bytes. It matters only to a service that stores nothing but objects.
	Object bool
}

// Version is a payload that a service holds.
type Version struct {
	ID string
	// Number is set by a store that numbers versions 1, 2, 3, and is otherwise 0.
	// A secret that is deleted and made again counts from 1 again.
	Number int64
	// Created is when the store made the version, by the store's clock. It is
	// zero if the read does not say, or names a time in the future.
	Created time.Time
	Payload Payload
	// Fields, if it is not empty, is the JSON object that the service stores
	// around a raw payload. Properties are looked up in it.
	Fields sensitive.Value
	// Description is set, in place of the payload, if the secret's metadata was asked for.
	Description *Description
}

// State is a secret's metadata.
type State struct {
	// Current is the ID of the current version, readable or not. It is empty if there is none.
	Current string
	Record  Record
	// ETag is whatever the Client needs to make a later change conditional.
	ETag string
	// Format is the number of the record's format. It is empty in all that this build writes.
	Format string
	// MayLag says that even a read by number can come from a replica that is behind.
	// Only Append, which must then have compare-and-set, shows what is current.
	MayLag bool
	// IsUnencrypted says that readers need not decrypt the value now, and would have to after an Append.
	IsUnencrypted bool
	// Tidy, unless nil, removes what an earlier write of ours has left on the secret.
	// Only the secret's owner calls it. If it fails, the next Inspect offers it again.
	Tidy func(context.Context)
	// Mark is set by a Writer that has Settings.
	Mark Mark
	// Adjust, unless nil, gives the secret those Settings. Only its owner calls it, and does so before any Append.
	Adjust func(context.Context) error
}

// Record is what we keep in a remote secret's labels, tags or custom metadata.
// It is empty on a secret that is not ours.
type Record struct {
	// Owner is an opaque name for whoever publishes here: up to 200 ASCII letters,
	// digits and -_./: characters.
	Owner string
	// Versions lists the versions that we wrote and have not retired, or else who owns which
	// properties, in a form of this package's own: up to 250 of the same characters.
	Versions string
}

// Timeout bounds one call to a service.
const Timeout = egress.Timeout

// MaxLag is how long an answer is doubted that could come from a replica that has
// yet to learn of a write. After that, someone else is taken to have undone the write.
const MaxLag = cloud.MaxLag
