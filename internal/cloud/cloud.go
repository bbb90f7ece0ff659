// Package cloud has what all logins share. Each package below it logs in to one cloud,
// for the stores there and for anything else that needs its credentials.
package cloud

import (
	"context"
	"time"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/sensitive"
)

// MaxCredential is the size in bytes of the largest token or key that a client
// keeps. Real ones have a few kilobytes, and each of a tenant's stores holds its own.
const MaxCredential = 32 << 10

// MaxLag is how long a replica of a service may take to learn of a write or a login.
const MaxLag = 15 * time.Second

// TokenSource returns a new ServiceAccount token for an audience. It is called for each login.
type TokenSource func(ctx context.Context, audience string) (sensitive.Value, error)

// Credentials gives what the auth block of a spec names. A translation must ask for the
// same things whatever it is given, because it is first run to learn what must be read and watched.
type Credentials interface {
	// Key returns a key of a Secret, without white space around it. It is empty if from is nil.
	Key(from *v1alpha1.KeyRef) sensitive.Value
	// Tokens returns the tokens of a ServiceAccount.
	Tokens(account v1alpha1.ObjectName) TokenSource
	// Ambient reports whether the controller's own identity is asked for, and may be used.
	Ambient(asked *v1alpha1.Ambient) bool
}

// LoginPause is why a client holds back logins that could lock its identity out.
// It is empty if it does not. It has to outlive the process, or restarts would
// add the refusals that the pause avoids.
type LoginPause string

// The pauses.
const (
	// CredentialRefused means that this credential was refused, and is tried only rarely.
	CredentialRefused LoginPause = "CredentialRefused"
	// TooManyRefusals means that no credential is tried for this identity for a while.
	TooManyRefusals LoginPause = "TooManyRefusals"
)
