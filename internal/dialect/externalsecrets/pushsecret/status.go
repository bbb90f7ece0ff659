package pushsecret

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
)

// This file says what status shows. It does no I/O.

// The operator's reasons and messages.
const (
	reasonSynced        = "Synced"
	reasonErrored       = "Errored"
	reasonSourceDeleted = "SourceDeleted"

	messageSynced       = "PushSecret synced successfully"
	messageIfNotExists  = ". Existing secrets in providers unchanged."
	messageNoSource     = "could not get source secret"
	messagePushFailed   = "set secret failed"
	messageDeleteFailed = "delete secret failed"
)

// note is what a translation leaves on its route, for the report.
type note struct {
	// isGone says that there is no object, and hasRecord that the record could be read.
	isGone, hasRecord bool
	// remotes has one for each of the route's publications, and digest stands for what they are to hold.
	remotes []*remote
	digest  string
	// stores are those that can be pushed to, and othersStores those that are chosen and of another class.
	stores, othersStores []string

	// refusals are those of the chosen stores, and undeletable says why former entries have no publication.
	refusals, undeletable []*problem.Problem
	// isAboutSource says that the route's Invalid is. deletedSource is set in its place while the entries are deleted for that cause.
	isAboutSource bool
	deletedSource *problem.Problem
	// isIdle says that no source is selected, and isOnlyInStores that no value may be generated yet. Neither is a failure.
	isIdle, isOnlyInStores bool

	syncedVersion string
	// seen is what the schedule was worked out from.
	seen refresh
	// round is empty unless a success is to be written as a refresh. It then tells that one from the others.
	round string
	wake  time.Time
}

// refresh is what status says of the last success.
type refresh struct {
	at      int64
	version string
}

func refreshOf(status push.Status) refresh {
	return refresh{status.RefreshTime.Unix(), status.SyncedResourceVersion}
}

// tally is how the publications of a route stand.
type tally struct {
	wanted, current int
	// isPending says that the outcome of a push or a deletion is not known yet.
	isPending bool
	// These are the first failures. isRetried says that a deletion may yet succeed by itself.
	pushFailure, deleteFailure *problem.Problem
	isRetried                  bool
}

func tallyOf(s deliver.Status) (t tally) {
	for _, publication := range s.Route.Publications {
		state, isKnown := s.Published[publication.Ref()]
		if !publication.Withdraw {
			t.wanted++
		}
		switch {
		case publication.Withdraw && publication.Prepared.KeepsValue:
		case !isKnown || state.Problem != nil && state.Problem.Reason == problem.Progressing:
			t.isPending = true
		case publication.Withdraw:
			t.deleteFailure = cmp.Or(t.deleteFailure, state.Problem)
			t.isRetried = t.isRetried || state.Problem != nil && state.Problem.Class == problem.Transient
		case state.Problem != nil:
			t.pushFailure = cmp.Or(t.pushFailure, state.Problem)
		default:
			t.current++
		}
	}
	return t
}

// verdict is the Ready condition. Its reason is empty if it is too early to say.
type verdict struct{ reason, message string }

func failed(reason, what string, cause *problem.Problem) verdict {
	return verdict{reason, problem.Printable(what + ": " + cause.Message)}
}

// verdictOf judges a route. unstorable is why the record cannot be written, or nil.
func verdictOf(s deliver.Status, object *push.PushSecret, lastReason string, unstorable *problem.Problem) verdict {
	n, t, invalid := s.Route.Note.(*note), tallyOf(s), s.Route.Invalid
	isWaiting := invalid != nil && invalid.Reason == problem.Progressing
	deleteFailure := cmp.Or(t.deleteFailure, cmp.Or(n.undeletable...))
	switch {
	case invalid != nil && !isWaiting && n.isAboutSource:
		if lastReason == reasonSourceDeleted && invalid.Reason == problem.SourceMissing {
			return failed(reasonSourceDeleted, messageNoSource, invalid)
		}
		return failed(reasonErrored, messageNoSource, invalid)
	case invalid != nil && !isWaiting:
		return failed(reasonErrored, messagePushFailed, invalid)
	case n.deletedSource != nil && deleteFailure == nil:
		return failed(reasonSourceDeleted, messageNoSource, n.deletedSource)
	case n.deletedSource != nil:
		return failed(reasonSourceDeleted, messageDeleteFailed, deleteFailure)
	case unstorable != nil:
		return failed(reasonErrored, messagePushFailed, unstorable)
	case len(n.refusals) > 0:
		return failed(reasonErrored, messagePushFailed, n.refusals[0])
	case t.pushFailure != nil && t.wanted > 1 && !t.isPending:
		return failed(reasonErrored, fmt.Sprintf("%s: %d of %d remote secrets are current", messagePushFailed, t.current, t.wanted), t.pushFailure)
	case t.pushFailure != nil && lastReason == reasonErrored && t.isPending:
		return verdict{}
	case t.pushFailure != nil:
		return failed(reasonErrored, messagePushFailed, t.pushFailure)
	case deleteFailure != nil:
		return failed(reasonErrored, messageDeleteFailed, deleteFailure)
	case t.isPending, isWaiting && !n.isOnlyInStores:
		return verdict{}
	}
	return verdict{reasonSynced, successMessage(object, s.Route.Warnings)}
}

func successMessage(object *push.PushSecret, warnings []*problem.Problem) string {
	message := messageSynced
	if object.Spec.UpdatePolicy == ifNotExists {
		message += messageIfNotExists
	}
	return message + dialect.WarningSuffix(warnings)
}

// syncedOf returns status.syncedPushSecrets: what has been pushed, and stays listed until it is deleted or let go.
func syncedOf(s deliver.Status, r *record, before map[string]map[string]push.Data) map[string]map[string]push.Data {
	n := s.Route.Note.(*note)
	synced := map[string]map[string]push.Data{}
	list := func(store string, data push.Data) {
		if synced[store] == nil {
			synced[store] = map[string]push.Data{}
		}
		synced[store][statusKey(data)] = data
	}
	for _, store := range n.stores {
		synced[store] = map[string]push.Data{}
	}
	for store, listed := range before {
		if len(listed) == 0 && n.stores == nil {
			synced[store] = listed
		}
		for _, data := range listed {
			isOwed := func(e *entry) bool { return e.Match.RemoteRef == data.Match.RemoteRef && !e.IsKept }
			if slices.Contains(n.othersStores, store) || r.Stores[store] != nil && slices.ContainsFunc(r.Stores[store].Entries, isOwed) {
				list(store, data)
			}
		}
	}
	for _, remote := range n.remotes {
		if state, isKnown := s.Published[remote.Ref()]; isKnown && state.Problem == nil {
			for _, wanted := range remote.wanted {
				list(remote.storeName, wanted.data)
			}
		}
	}
	return synced
}
