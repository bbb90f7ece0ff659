// Package credential is what the produce engine asks of a service that issues credentials.
//
// The engine calls these methods in the background, never in a worker. It stores each
// credential, decides when to renew or replace it, and repeats calls that fail. So an
// implementation keeps no state, and makes one attempt. Its errors hold nothing secret.
package credential

import (
	"context"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
)

// Source says how to get the credentials of one value.
type Source struct {
	// Check, unless nil, is for a spec that has not been applied. See CheckSpec.
	Check func() error
	// Parts names those of each credential. It is nil if only the issuer knows them.
	Parts []string
	// HasAnyParts accepts a credential with no parts, or with parts of any names, as whoever uses them checks those.
	HasAnyParts bool
	// Parameters differs between any two specs that ask for different credentials. It is
	// stored, so it holds nothing secret, and stays the same from release to release.
	Parameters string
	// Server names what the Issuer calls. A server that hangs gets only a part of its tenant's calls.
	Server string

	// Inputs is what the Issuer logs in with. When one changes, a call that has failed is made again at once.
	Inputs []Input
	// FollowsInputs replaces the credential when the content of an input changes.
	FollowsInputs bool
	// CheckInterval, unless zero, is how often to ask whether a lease has been revoked.
	CheckInterval time.Duration

	// Connect reads the inputs. It is called for each credential.
	Connect func(context.Context) (Issuer, error)
}

// Issuer is a service that issues credentials, and a way to log in to it.
type Issuer interface {
	// Issue logs in, and gets a new credential.
	Issue(context.Context, Request) (Credential, error)
}

// Request says what a new credential is needed for.
type Request struct {
	// Outlast, unless zero, is what is left of the credential that it replaces. An issuer
	// that knows that a new one would last no longer should fail, and say what would help.
	Outlast time.Duration
}

// Input is a key of a Secret, or a ServiceAccount and no key.
type Input struct {
	Object kube.Ref
	Key    string
}

// Credential is what a service has issued.
type Credential struct {
	Parts sensitive.Data
	// NotAfter is for a service that names a time, and Lifetime for one that names a
	// duration. A credential with neither does not expire.
	NotAfter time.Time
	Lifetime time.Duration
	// Lease is set if the credential can be renewed and revoked. It needs Lifetime.
	Lease *Lease
}

// Lease is a credential's record at its issuer.
type Lease struct {
	// Kind names the Leases that can act on it. It is stored.
	Kind string
	// Handle is all that they need for that, because a lease can outlast the spec that asked for it.
	// It is stored in the ledger and never published. Whoever can write Secrets there can forge it.
	Handle sensitive.Value
}

// Leases acts on the leases of one kind.
type Leases interface {
	// Renew extends a lease as far as it can, and returns how long it then has left. That is zero if it has ended.
	Renew(ctx context.Context, handle sensitive.Value) (time.Duration, error)
	// Exists is false only if the service has said that the lease has ended.
	Exists(ctx context.Context, handle sensitive.Value) (bool, error)
	// Revoke ends a lease. One that has ended already is no error.
	Revoke(ctx context.Context, handle sensitive.Value) error
}
