package plan

import (
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/base/spread"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

// Action is the main thing that a Decision asks for.
type Action int

const (
	// Stop writes nothing. Err says why.
	Stop Action = iota
	// Ask has the Requests answered, and Decide called again.
	Ask
	// Evict deletes the Intruder. The job then starts again.
	Evict
	// RemovePredecessor carries out the Removal. The job then starts again.
	RemovePredecessor
	// Preserve keeps the values safe while Err keeps the recipe from being served.
	Preserve
	// Publish stores the Ledger, and only then writes the Secret. With Err, it only stores the Ledger.
	Publish
)

// These errors end by themselves, and the owner's job then runs again.
var (
	ErrStorePending = problem.Wait(problem.Progressing, "a store has yet to answer")
	ErrKeyPending   = problem.Wait(problem.Progressing, "a key is being generated")
)

// Decision is what to do for one recipe.
type Decision struct {
	Action Action
	// Err, unless nil, is why the Secret will not be as the recipe says.
	Err error

	// Requests is for Ask, Intruder for Evict, and Removal for RemovePredecessor.
	Requests []Request
	Intruder *kube.Meta
	Removal  *Removal

	// Computations is all the background work that the owner still wants. Any other is
	// dropped before the Offers and the writes, which may use up its results.
	Computations []queue.Computation
	// AwaitsComputation says that one of them has yet to finish.
	AwaitsComputation bool
	// Rendering, unless nil, is the one without which no new content can be published.
	Rendering *queue.Computation
	// Unstored is the next Memory.Unstored. It too must be replaced before any write.
	Unstored *Unstored
	// Offers is the values to put in stores that lack them.
	Offers []Offer
	// Calls is the background calls that the owner wants. Unless ListsAllCalls is
	// set, the decision was cut short, and earlier calls for other purposes go on.
	Calls         []BackgroundCall
	ListsAllCalls bool

	// AccountClaims has the claims that the decision could judge, by identity. The owner's others stay as they were.
	AccountClaims map[string]AccountClaim

	// Backup is for the backup store, once the Ledger has been stored.
	Backup BackupUpdate
	// Staged, unless nil, says that the Ledger has values which the backup store must have first. The Ledger then
	// counts as a write that has failed with ErrBackupPending, Backup is passed on, and this is the next Memory.Staged.
	Staged *Staged

	// The writes are made in this order. Each may be nil.
	Claim  *MoveClaim
	Ledger *LedgerWrite
	// SetRetain is a Secret whose mark must show the recipe's present deletion policy.
	SetRetain *kube.Meta
	Secret    *SecretWrite
	// FormerSecret brings a deleted Secret back as it was, in case the API server refuses Secret.
	FormerSecret *SecretWrite
	// Leave has the changes to the Secrets that the owner wrote under other names.
	Leave []owned.Plan

	// Notices has the Events to record once the Ledger has been stored.
	Notices []event.Notice
	// Outcome is what to report once the Secret has been written.
	Outcome Outcome
	// AwaitsStore says that the Secret has the last good content of a store that has yet to answer.
	AwaitsStore bool
	// Quiet says to report nothing, because the job is sure to run again and will then know more.
	Quiet bool
	// Again says that another change is due as soon as this one is published.
	Again bool
	// Wake, unless zero, is when time alone calls for another decision. The engine keeps track of when stores are due.
	Wake time.Time

	// RememberLedger is the next Memory.Ledger, unless the ledger is written.
	RememberLedger sensitive.Data
	// Mark is the owner's mark as it was found on the Secret, or nil.
	Mark *owned.Mark
	// Sources is the objects and remote secrets from which the Secret is made.
	Sources []kube.Ref
	// AfterOverlap says what the keys will become when overlaps end.
	AfterOverlap sensitive.Successors
	// InOverlap says that a value is in an overlap, or that its purge is rolling out.
	InOverlap bool
	// Certificates has those in the Secret whose CA is in another Secret, by that Secret.
	Certificates map[kube.Ref][]spread.Certificate
	// Progress is nil unless the status of a value depends on it.
	Progress *Progress
}

// Offer is a value for a remote secret that was found empty. If another cluster is first, that one's value wins.
type Offer struct {
	Remote  pool.RemoteSecret
	Payload store.Payload
}
