// Package cloud has what all logins share. Each package below it logs in to one cloud,
// for the stores there and for anything else that needs its credentials.
package cloud

import (
	"context"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/sensitive"
)

// MaxCredential is the size in bytes of the largest token or key that a client
// keeps. Real ones have a few kilobytes, and each of a tenant's stores holds its own.
const MaxCredential = 32 << 10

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
