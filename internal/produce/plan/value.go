package plan

import (
	"slices"
	"strings"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/rotation"
	"keyward.dev/keyward/internal/produce/value"
	"keyward.dev/keyward/internal/store/pool"
)

// Value is one named value of a recipe.
//
// A source whose content is copied from elsewhere implements Value itself, as package
// source/objectkey does. A source whose content the ledger must keep embeds Generated,
// as package source/token does. One that an outside service issues is made by NewIssued.
type Value interface {
	Name() string
	// Parts names what templates can use, such as a private and a public key.
	Parts() []string
	// Resolve takes what the value depends on from the inputs, and does no I/O.
	// An error keeps the whole Secret from being made.
	Resolve(*Inputs) (Resolved, error)
}

// Named is a value's name. Embedding it implements Value.Name.
type Named string

// Name implements Value.
func (n Named) Name() string { return string(n) }

// Resolved is what a value has taken from the inputs.
type Resolved struct {
	// Content is the parts of a value that is copied from elsewhere.
	Content sensitive.Data
	// Generator, unless nil, takes the place of a generated value's own for this decision.
	Generator value.Generator
	// Unavailable says why no new version of a generated value can be made now.
	// The present version is still published, and other values are not held up.
	Unavailable error

	issuerSecret *kube.Object
	issuer       *value.Authority
	reading      pool.Reading
	login        loginInputs
}

// Generated is a value that is made once, kept in the ledger, and replaced only when that is asked for or due.
type Generated struct {
	Named
	value.Generator
	Rotation

	// Protected says that only a request which names the value changes it. Such a value has no Schedule, and does not expire.
	Protected bool
	// RenamedFrom, unless empty, is the name under which the ledger may have this value.
	RenamedFrom string
	// IssuerValue or IssuerSecret is the CA of a certificate that does not sign
	// itself. A value comes after its issuer in the recipe.
	IssuerValue  string
	IssuerSecret *kube.Ref
	// IssuerConsent counts if IssuerSecret is in another namespace.
	IssuerConsent IssuerConsent
	// Stages, unless nil, has a root CA replaced in stages.
	Stages *Stages
	// Shared, unless nil, is the remote secret in which several clusters keep this value.
	// What is there is the value. If nothing is there, the value is put there.
	Shared *Pull
}

// Rotation says when a generated value is replaced, and how long the former one stays.
type Rotation struct {
	// Schedule is nil for a value that is not rotated by the clock.
	Schedule rotation.Schedule
	// KeepPrevious is how long the former version is published beside a new one. That time is the overlap.
	KeepPrevious time.Duration
	// UntilRolledOut ends the overlap sooner: Grace after every copy and workload has the new version.
	UntilRolledOut bool
	// UntilUnused adds to that: it also waits for the pods that nothing restarts.
	UntilUnused bool
	Grace       time.Duration
}

// AsGenerated returns the Generated that v is or embeds, or nil.
func AsGenerated(v Value) *Generated {
	if embedding, ok := v.(interface{ generated() *Generated }); ok {
		return embedding.generated()
	}
	return nil
}

func (g *Generated) generated() *Generated { return g }

// Resolve implements Value.
func (g *Generated) Resolve(inputs *Inputs) (Resolved, error) {
	var resolved Resolved
	switch {
	case g.Shared != nil:
		resolved.reading = inputs.readPull(g.Shared)
	case g.IssuerSecret != nil:
		resolved = inputs.resolveIssuer(g)
	}
	return resolved, nil
}

func (g *Generated) isCertificate() bool {
	return !g.isIssued() && slices.Contains(g.Parts(), value.PartCertificate)
}

func (g *Generated) isRenewedOnRequest() bool {
	_, onRequest := g.Generator.(RenewedOnRequest)
	return onRequest
}

// TokenPrefix begins the Parameters of every generator of tokens. Another system issues a token,
// and any new one serves as well as the last. So a token has no history, and a lost one is replaced.
const TokenPrefix = "token "

func isToken(parameters string) bool { return strings.HasPrefix(parameters, TokenPrefix) }

func (g *Generated) isToken() bool { return isToken(g.Parameters()) }

func hasParts(parts sensitive.Data, names []string) bool {
	for _, name := range names {
		if _, present := parts[name]; !present {
			return false
		}
	}
	return true
}
