package plan

import (
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/ledger"
)

// maxSourceBytes bounds the memory of one job, which holds each of its sources whole.
const maxSourceBytes = 8 << 20

var (
	errSourcesTooLarge = problem.Stall(problem.TooLarge, "the objects that the values are read from pass %d MiB together; use fewer or smaller ones", maxSourceBytes>>20)
	// errIncomplete is never reported, because a decision that has requests has nothing else.
	errIncomplete = errors.New("the snapshot lacks an answer")
)

// Inputs gives values what the snapshot has, and notes a Request for what it lacks.
// After noting one, its methods return an error, which the caller should return in turn.
type Inputs struct {
	snapshot *Snapshot
	// remoteVersions is the ledger's record of the versions that were last taken from stores.
	remoteVersions map[string]ledger.RemoteVersion
	// reads is its record of how they were read. heldSince has the time
	// of that read for each pull that need not be read again before it is due.
	reads     map[string]ledger.Read
	heldSince map[*Pull]time.Time

	requests []Request
	// blocked says that all further work depends on the last request, so no more are noted.
	blocked      bool
	computations []queue.Computation
	// rendering, unless nil, is the computation without which the decision cannot go on.
	rendering *queue.Computation
	// awaitsComputation says that one of computations has yet to finish.
	awaitsComputation bool
	unstored          Unstored
	offers            []Offer

	// calls has the background calls that are wanted, by purpose. awaitsCall says that one has no result yet.
	calls      map[string]BackgroundCall
	awaitsCall bool
	// missedCall says that a value may want a call that it could not name.
	missedCall bool

	// backupHold, unless nil, is why no value that needs a backup may change. awaitsBackup says that one would have.
	backupHold   *problem.Problem
	awaitsBackup bool
	// hasMergedBackup says that the ledger has all that its backup has.
	hasMergedBackup bool

	// lackingLogins names the accounts that have no login to publish. It is nil unless a draft has come far enough to tell.
	lackingLogins sets.Set[string]
	// awaitsAccount says that a step of an account is about to begin, or has no result yet.
	awaitsAccount bool
	// accountClaims has the owner's, by identity.
	accountClaims map[string]AccountClaim

	sources     []kube.Ref
	sourceBytes int
}

func (in *Inputs) isIncomplete() bool { return len(in.requests) > 0 }

// ask notes a request without whose answer the decision cannot go on.
func (in *Inputs) ask(request Request) error {
	if !in.blocked {
		in.requests = append(in.requests, request)
		in.blocked = true
	}
	return errIncomplete
}

// Object returns an object of the cluster, or nil if it is absent. A change to it brings another decision.
func (in *Inputs) Object(ref kube.Ref) (*kube.Object, error) {
	answer, answered := in.snapshot.Answers.Objects[ref]
	if !answered {
		return nil, in.ask(ReadObject{ref})
	}
	return answer.Value, answer.Err
}

// Source is Object for a Secret or ConfigMap whose content goes into the value of that name. It must exist.
func (in *Inputs) Source(valueName string, ref kube.Ref) (*kube.Object, error) {
	object, err := in.OptionalSource(ref)
	if object == nil && err == nil {
		return nil, problem.Wait(problem.InputMissing, "value %s needs %s, which does not exist; create it", valueName, ref)
	}
	return object, err
}

// OptionalSource is Source for a caller that judges for itself an object that is absent.
func (in *Inputs) OptionalSource(ref kube.Ref) (*kube.Object, error) {
	if in.sourceBytes > maxSourceBytes {
		return nil, errSourcesTooLarge
	}
	isNew := in.addSource(ref)
	object, err := in.Object(ref)
	if isNew && object != nil {
		in.sourceBytes += object.Data.Size()
	}
	switch {
	case err != nil || object == nil:
		return nil, err
	case object.Type == kube.LedgerType:
		return nil, kube.NotAnInput(ref)
	case in.sourceBytes > maxSourceBytes:
		return nil, errSourcesTooLarge
	}
	return object, nil
}

func (in *Inputs) addSource(ref kube.Ref) (isNew bool) {
	if slices.Contains(in.sources, ref) {
		return false
	}
	in.sources = append(in.sources, ref)
	return true
}

// Call returns the result of a call.
func (in *Inputs) Call(call Call) (any, error) {
	answer, answered := in.snapshot.Answers.Calls[call.Key()]
	if !answered {
		return nil, in.ask(Perform{call})
	}
	return answer.Value, answer.Err
}

// compute returns the result of a computation if there is one yet, and notes that it is wanted.
func (in *Inputs) compute(computation queue.Computation) (result any, finished bool) {
	in.computations = append(in.computations, computation)
	result, finished = in.snapshot.Computed[computation.Key]
	if !finished {
		in.awaitsComputation = true
	}
	return result, finished
}

// sooner returns the earlier of wake and candidate. It ignores a zero wake, and a candidate that is not after now.
func sooner(wake, candidate, now time.Time) time.Time {
	if candidate.After(now) && (wake.IsZero() || candidate.Before(wake)) {
		return candidate
	}
	return wake
}
