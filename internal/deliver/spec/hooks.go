package spec

import (
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// The interfaces here let a dialect behave as its tool does, without the engine knowing
// that tool. Their methods are called while deciding, so they must call no server.

// Combiner makes one copy out of many sources. It takes the place of the route's
// Projection, and the route's Source gives only the kind.
type Combiner interface {
	Sources() []kube.Ref
	// Combine gets those of the sources that exist, in order, and the target, which
	// may be nil. A problem beside the content says what was left out.
	Combine(sources []*kube.Object, target *kube.Digest) (Combination, *problem.Problem)
}

// Combination is the content that a Combiner makes.
type Combination struct {
	owned.Content
	// Former, unless nil, is the data that the tool before us would have written.
	// A target that is found to hold it keeps it until a source changes.
	Former sensitive.Data
}

// Finisher changes the content that the Projection has made, before it is compared with the target.
type Finisher interface {
	Finish(content *owned.Content, source *kube.Object)
}

// Stamper keeps another tool's bookkeeping on the copies, so that the tool could take over again.
type Stamper interface {
	// Stamp returns annotations to add whenever a copy's data is written, or one of them is missing or blank.
	Stamp(now time.Time, source *kube.Meta) map[string]string
	// Bookkeeping names every annotation by which the tool knows a copy. They are
	// taken off a user's own object when we stop filling it.
	Bookkeeping() []string
}

// Merger shares one key of the target with other writers.
type Merger interface {
	Key() string
	// Merge returns what the key should hold, given what it holds and what the source has for it.
	Merge(present, wanted sensitive.Value) (sensitive.Value, error)
}
