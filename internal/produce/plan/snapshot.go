package plan

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/base/spread"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

// Snapshot is all that a decision depends on.
type Snapshot struct {
	Recipe *Recipe
	Now    time.Time
	// ServerTime is the API server's clock, or zero if that is not known.
	ServerTime time.Time
	// Trusted namespaces may make Secrets whose type grants a credential.
	Trusted glob.List
	// Recovering says that no value may be generated.
	Recovering bool

	// Secret and Ledger were read live, in that order. Each is nil if it is absent.
	Secret *kube.Object
	Ledger *StoredLedger
	// Former has the Secrets of other names that had the owner's mark in the cache. They were read live too.
	Former []*kube.Object
	// NameIsReserved says that the Secret has a name of the form that ledgers have.
	NameIsReserved bool
	// OtherOwner, unless nil, is another owner that exists and has marked the Secret.
	OtherOwner *owned.Owner
	// Rivals has the marks of the other owners that exist and write to the Secret. It is set only for a recipe with a Sync.
	Rivals []*owned.Mark
	// Copies has an entry for the Secret or the ledger if it is a delivery's copy, and that
	// delivery and its sources still exist. The entry is the delivery's mark.
	Copies map[kube.Ref]*owned.Mark
	// Progress is set if the recipe waits for rollouts and the Secret exists.
	Progress Progress

	// Backup is nil if there is no backup store, or if the owner has no value to keep there.
	Backup *Backup

	// AccountClaims is set if the recipe has accounts.
	AccountClaims AccountClaims

	Memory Memory
	// Computed has the results of background computations, by key.
	Computed map[string]any
	// CallResults has the latest result of each background call.
	CallResults map[CallID]CallResult
	Answers     Answers
	// LedgerFailure is set when the ledger of an earlier decision on this snapshot could not be stored.
	LedgerFailure *LedgerFailure
}

// StoredLedger is the Secret that has the ledger's name.
type StoredLedger struct {
	*kube.Object
	content *ledger.Ledger
	damage  error
}

// DecodeLedger decodes an object once, however often Decide runs. A nil object gives nil.
func DecodeLedger(object *kube.Object) *StoredLedger {
	if object == nil {
		return nil
	}
	content, damage := ledger.Decode(object.Data)
	return &StoredLedger{object, content, damage}
}

func (s *StoredLedger) object() *kube.Object {
	if s == nil {
		return nil
	}
	return s.Object
}

// Memory is what this process remembers of the owner. After a restart it is empty, so no promise may rest on it.
type Memory struct {
	// FirstSeen is when this process first had a job for the owner.
	FirstSeen time.Time
	// Ledger is the last good content of the ledger. It restores a deleted ledger
	// whole, with the values that the Secret has only a hash of.
	Ledger sensitive.Data
	// SecretUID identifies the Secret that we last published, even if someone has since removed our mark.
	SecretUID types.UID
	// Reported says that this process has had an outcome for the owner.
	Reported bool
	// ReportedSecret says that the last outcome named a Secret.
	ReportedSecret bool
	LastPublished  *Published
	// Unstored is what the last decision generated and did not store, or nil.
	Unstored *Unstored
	// Staged is the ledger whose new values were last given to the backup store, or nil.
	Staged *Staged
}

// Published is what the Secret was last made to hold.
type Published struct {
	Goal owned.Goal
	// Generation is that of the spec from which it was made.
	Generation int64
	// SourcesChanged says that an object from which it was made has changed or gone since.
	SourcesChanged bool
}

// LedgerFailure is a write to the ledger that was refused or altered.
type LedgerFailure struct {
	Cause error
	// LastGood is Memory.Ledger after that write.
	LastGood sensitive.Data
}

// Progress is how far the Secret's present content has rolled out.
type Progress = spread.Report
