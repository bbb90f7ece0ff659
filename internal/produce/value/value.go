// Package value generates secret values. It reads nothing but crypto/rand and
// what it is given.
package value

import (
	"crypto"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
)

// The names of parts, as templates spell them.
const (
	// Whole is the only part of a value that has just one.
	Whole           = "value"
	PartPrivateKey  = "privateKey"
	PartPublicKey   = "publicKey"
	PartCertificate = "certificate"
	// PartBundle is the roots to trust for a certificate. It is worked out from
	// its issuer or its history, and is not stored.
	PartBundle = "bundle"
)

// Of returns content as a value of one part.
func Of(content sensitive.Value) sensitive.Data { return sensitive.Data{Whole: content} }

// Generator makes one kind of value.
type Generator interface {
	// Parts names what Generate returns, such as a private and a public key.
	Parts() []string

	// Parameters describes what would be made. It differs whenever that would,
	// holds nothing secret, and stays the same from release to release.
	Parameters() string

	// Generate makes a new value. Its errors hold nothing secret.
	Generate(Env) (sensitive.Data, error)
}

// Env is what a generator may need from outside.
type Env struct {
	Now time.Time
	// NewKey returns a key that has never been used. It may fail for now, while
	// a slow key is being made elsewhere.
	NewKey func(KeySpec) (crypto.Signer, error)
	// Issuer signs a certificate. With none, it signs itself.
	Issuer *Authority
	// MadeWith, for Life, is the Parameters with which the value was made. It may be empty.
	MadeWith string
}

// Perishable is a Generator whose values expire.
type Perishable interface {
	Generator
	// Life reads a value's life from the value itself.
	Life(parts sensitive.Data, env Env) Life
}

// Life is how long a value is good for.
type Life struct {
	NotAfter time.Time
	// RenewAt is zero if a new value would last no longer.
	RenewAt time.Time
	// Unfit, unless empty, says why the value is no good even now.
	Unfit string
	// Rejected, unless nil, says why clients reject the value although it is as its
	// spec says, and what would help. It is a reason to tell someone, and not to renew.
	Rejected error
	// Doubt, unless empty, says which clients reject it while others accept it.
	Doubt string
}

// Completer is a Generator that can work out some parts of a value from others.
type Completer interface {
	Generator
	// Complete returns all the parts, or nil if known is not enough.
	Complete(known sensitive.Data) sensitive.Data
}
