package plan

import (
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/store/pool"
)

// Most recipes follow their inputs all the time, value by value. A recipe with a Sync changes its Secret only in
// syncs, at times that its dialect chooses. A sync reads all remote values and renders the Secret, or else changes
// nothing. The ledger keeps the result, and until the next sync the Secret is repaired from that alone.
//
// This file has what a dialect gives. syncing.go decides on a sync, takeover.go keeps what a
// Secret already holds, and syncedwrite.go publishes the result.

// Sync says when and how a recipe is synced. Its Values are Fetched, Generated or Issued, and it has no Template.
type Sync struct {
	// Due, unless empty, asks for a sync. It differs from one request to the next.
	Due string
	// MaxAge is how old a read may be that was made for another owner. With none, each read must begin after the request.
	MaxAge time.Duration
	// Next, unless zero, is when time alone will make a sync due.
	Next time.Time
	// Follows says which changes bring a sync that was not asked for.
	Follows Following
	// Rotations has a token for each of the ways to ask for new generated values that is open to the owner.
	// A token asks by differing from the last one of its name. An empty one, or the first of its name, asks for nothing.
	Rotations map[string]string

	// Fault, unless nil, is a mistake in the spec. Unlike Recipe.Invalid, it does not stop repairs.
	Fault *problem.Problem
	// Syncer is the dialect's part.
	Syncer Syncer
}

// Following says how much a recipe follows between the syncs that are asked for. Each level includes the one before.
type Following int

const (
	// FollowNothing does not even report an input that has gone.
	FollowNothing Following = iota
	// FollowSettings renders again when the Layout changes, and syncs when a store's settings do.
	FollowSettings
	// FollowCredentials also syncs when a store's credentials change.
	FollowCredentials
)

// Syncer is what a dialect knows of its own syncs. Its methods are called by Decide, so they must do no I/O.
type Syncer interface {
	// Layout takes the objects that it depends on from the inputs.
	Layout(*Inputs) (Layout, error)
	// Claim says what the dialect's own marks tell of a Secret that has the recipe's name.
	Claim(*kube.Object) Claim
	// Continues reports whether a generated value that is new in the spec is one that has just left it, under another name.
	Continues(name, former string) bool
}

// Layout makes a Secret's content from the recipe's values. A Fetched value that its store lacks is not among those.
// Its methods may run in the background. Their errors are problems, or as the effort says.
type Layout interface {
	// Fingerprint differs between layouts that could give different content. It is stored only under a key.
	Fingerprint() string
	Render(render.Effort, render.Values, *render.Salts) (Rendered, error)
	// ReadBack works the wanted generated values out of data. It leaves out those that it cannot be sure of.
	ReadBack(effort render.Effort, data sensitive.Data, known render.Values, wanted []string) (render.Values, error)
}

// Rendered is what a Layout makes. The recipe's own labels and annotations are added to it.
type Rendered struct {
	Data                sensitive.Data
	Labels, Annotations map[string]string
	// Vacancy, unless empty, takes the place of the content.
	Vacancy  ledger.Vacancy
	Warnings []string
}

// Claim is what another controller's marks say of a Secret.
type Claim struct {
	// Refusal, unless nil, says why the owner may not have it.
	Refusal *problem.Problem
	// Served says that the other controller wrote to it for this owner, and Created that it is the owner's as a whole.
	Served, Created bool
	// Unedited says that the data is still what that controller last wrote, and Intact that it was also made of the owner's present spec.
	Unedited, Intact bool
	// Wrote lists the keys, labels and annotations that it wrote.
	Wrote owned.Mark
	// Bookkeeping lists the labels, annotations and ownerReferences that are removed unless the goal has them, whoever wrote them.
	Bookkeeping owned.Mark
}

// Fetched is a value that each sync reads from a store. Its name must differ between values that could differ.
type Fetched struct {
	Named
	// Pull needs only Remote, and Version, Metadata or Find.
	Pull
	// Extract returns the value's parts from a reading, which may have failed. It does no I/O.
	// An error that wraps store.ErrNotFound says that the store does not have the value.
	Extract func(pool.Reading) (sensitive.Data, error)
	// Optional lets a sync go on without a value that the store does not have.
	Optional bool
}

// Parts implements Value. They are known only once it has been read.
func (*Fetched) Parts() []string { return nil }

// Resolve implements Value. Only a sync reads it.
func (*Fetched) Resolve(*Inputs) (Resolved, error) { return Resolved{}, nil }

// SyncOutcome is the part of an Outcome that only a recipe with a Sync has.
type SyncOutcome struct {
	// Completed says that this decision has made a sync, and Failed that it has tried to.
	Completed, Failed bool
	// ReadFailed says that the outcome's Problem is with a store.
	ReadFailed bool
	// AwaitsStore says that a store's answer is still wanted, although its lack is no Problem.
	AwaitsStore bool
	// At is when that sync was made or tried. The engine sets it, and clears it once it has been reported.
	At time.Time

	Vacancy ledger.Vacancy
	// AwaitsSecret says that the Secret into which the owner merges does not exist.
	AwaitsSecret bool
	Warnings     []*problem.Problem
}
