package plan

import (
	"context"
	"time"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store/pool"
)

// Request is something that Decide needs and cannot get itself. The engine puts the answer in Snapshot.Answers.
type Request interface{ isRequest() }

// ReadObject asks for a live read.
type ReadObject struct{ Ref kube.Ref }

// ReadRemote asks what is known of a remote secret, and for a read in the background if one is due.
type ReadRemote pool.Request

// RemoteKey identifies a ReadRemote.
type RemoteKey struct {
	question pool.Question
	interval time.Duration
	isHeld   bool
}

// Key is where Answers.Readings has the answer.
func (r ReadRemote) Key() RemoteKey {
	return RemoteKey{pool.Request(r).Question(), r.Interval, !r.HeldSince.IsZero()}
}

// Compose asks for the recipe's Composer to be run.
type Compose struct{}

// CheckCycle asks whether the Secret already feeds one of its sources.
type CheckCycle struct{ Sources []kube.Ref }

// ConfirmOwner asks whether a live read still finds the recipe's owner, and whether
// the last owner of that name asked to keep its Secret as it went.
type ConfirmOwner struct{}

// ConfirmDeletion asks whether an owner that is gone was deleted on purpose, and did not vanish with its CRD.
type ConfirmDeletion struct {
	// Created is when that owner was created, and Written is the resourceVersion of something that was written for it.
	Created time.Time
	Written string
}

// Perform asks for a call that a value source has defined.
type Perform struct{ Call Call }

// Call is a short call to a server, such as for a token. The engine makes it, at most once in a job.
type Call interface {
	// Key tells the calls of one recipe apart.
	Key() string
	Do(context.Context, *kube.Cluster) (any, error)
}

func (ReadObject) isRequest()      {}
func (ReadRemote) isRequest()      {}
func (Compose) isRequest()         {}
func (CheckCycle) isRequest()      {}
func (ConfirmOwner) isRequest()    {}
func (ConfirmDeletion) isRequest() {}
func (Perform) isRequest()         {}

// Answer is the result of a request, or its failure.
type Answer[T any] struct {
	Value T
	Err   error
}

// Answers has the answers so far. A nil pointer or a missing entry has not been asked for.
type Answers struct {
	// Objects has a nil Value for an object that is absent.
	Objects  map[kube.Ref]Answer[*kube.Object]
	Readings map[RemoteKey]pool.Reading
	Calls    map[string]Answer[any]
	Composed *Answer[Composed]
	Cycle    *Answer[struct{}]
	// PredecessorKept answers ConfirmOwner. Its error is kube.ErrStale if the owner is not there.
	PredecessorKept *Answer[bool]
	// PredecessorDeleted answers ConfirmDeletion.
	PredecessorDeleted *Answer[bool]
}

// NewAnswers returns Answers that are empty and can be added to.
func NewAnswers() Answers {
	return Answers{Objects: map[kube.Ref]Answer[*kube.Object]{}, Readings: map[RemoteKey]pool.Reading{}, Calls: map[string]Answer[any]{}}
}

// Composed is what a Composer made, and the objects that it followed.
type Composed struct {
	Composition
	Sources []kube.Ref
}
