package ledger

import (
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
)

// Term is the time for which an issuer has granted a credential.
type Term struct {
	// From is when the issuer was asked, by our clock.
	From time.Time `json:"from"`
	// NotAfter and RenewAt are zero if the credential does not expire. RenewAt is
	// stored because it has jitter, and must be the same after a restart.
	NotAfter time.Time `json:"notAfter,omitzero"`
	RenewAt  time.Time `json:"renewAt,omitzero"`
}

// Lease is a credential that its issuer can renew and revoke. It stays in the
// ledger until it has been revoked, which can be long after its version has gone.
type Lease struct {
	// Value and Revision name the version for which it was issued, and Server its issuer.
	Value    string `json:"value"`
	Revision int64  `json:"revision"`
	Server   string `json:"server,omitempty"`
	// Kind and Handle are as in credential.Lease.
	Kind   string          `json:"kind"`
	Handle sensitive.Value `json:"-"`

	Term
	// Seconds is the length of its first term. Each renewal is measured against that.
	Seconds int64 `json:"seconds"`
	// Final says that renewing it gains no more time.
	Final bool `json:"final,omitempty"`
	// RevokeAt is set once the Secret no longer has it as a current value.
	RevokeAt time.Time `json:"revokeAt,omitzero"`
}

// Lifetime is Seconds as a duration.
func (l Lease) Lifetime() time.Duration { return time.Duration(l.Seconds) * time.Second }

// HasLease reports whether the ledger has the lease with that ID.
func (l *Ledger) HasLease(id string) bool {
	_, kept := l.Leases[id]
	return kept
}

// PutLease adds or replaces a lease.
func (l *Ledger) PutLease(id string, lease Lease) {
	if l.Leases == nil {
		l.Leases = map[string]Lease{}
	}
	l.Leases[id] = lease
}
