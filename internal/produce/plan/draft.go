package plan

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/render"
)

// Draft is the next ledger and Secret while they are being worked out. What it exports is for a dialect's policies.
type Draft struct {
	Recipe *Recipe
	Now    time.Time
	// Secret is as it was read, and Mark is this owner's mark on it. Each may be nil.
	Secret    *kube.Object
	Mark      *owned.Mark
	Ownership Ownership
	// MetadataWiped says that the Secret is ours, and that someone has taken our metadata off it.
	MetadataWiped bool

	// Ledger starts as the one that was read, or an empty one.
	Ledger *ledger.Ledger
	// Type and Data are what the Secret is to have.
	Type corev1.SecretType
	Data sensitive.Data
	// ValuesChanged says that this draft has given a value a new version.
	ValuesChanged bool

	// slot is where Mark was found.
	slot owned.Slot
	// sync and previous are for a recipe with a Sync. previous lists the parts of the Secret that are the owner's.
	sync     syncState
	previous owned.Mark
	// inputs is shared by all drafts of one decision.
	inputs   *Inputs
	resolved map[string]Resolved
	// copied has the values that come from other objects and from stores.
	copied render.Values
	// expandedTemplate, unless nil, is the recipe's template with a key for each pulled property.
	expandedTemplate render.Template
	progress         Progress

	held     heldBack
	hints    hintState
	homes    homeRequest
	accounts accountsState
	// distrustsPulled says not to publish a store's last good content before the store has answered.
	distrustsPulled bool
	// taken has the reads that this draft's values come from, by the ids of their pulls.
	// remoteChanged says that one of them has brought the ledger another version or content.
	taken         map[string]ledger.Read
	remoteChanged bool
	// outdated names the values of which Ledger has only a version that has since been replaced.
	outdated sets.Set[string]
	// missedPurge says that Ledger is from before a purge.
	missedPurge bool
	// clockBehindBy is zero unless Now is well before the API server's time.
	clockBehindBy time.Duration
	// sawEveryValue says that each value has had its turn to change.
	sawEveryValue bool
	// revision is given to the values that this draft makes.
	revision int64

	// failure makes the owner not Ready, although its present values are published.
	failure *problem.Problem
	// caveat is shown on an owner that is Ready.
	caveat *problem.Problem
	// notices has the Events to record once Ledger has been stored.
	notices []event.Notice
	// purged says that this draft has forgotten former versions on request.
	purged bool
	// again says that this draft has left a change for the next decision.
	again         bool
	awaitsStore   bool
	awaitsRollout bool
	wake          time.Time
}

// clone returns a draft whose ledger and notices can be changed without changing d.
func (d *Draft) clone() *Draft {
	clone := *d
	clone.Ledger = d.Ledger.Clone()
	clone.notices = slices.Clone(d.notices)
	clone.taken = maps.Clone(d.taken)
	return &clone
}

// WakeAt asks for another decision at a time, if that is in the future.
func (d *Draft) WakeAt(t time.Time) { d.wake = sooner(d.wake, t, d.Now) }

// Announce adds an Event, which is recorded once the ledger has been stored.
func (d *Draft) Announce(notice event.Notice) { d.notices = append(d.notices, notice) }

// Warn sets the outcome's caveat. The first one stays, except that Doubtful gives way to any other reason.
func (d *Draft) Warn(reason problem.Reason, format string, args ...any) {
	outranksPresent := d.caveat != nil && d.caveat.Reason == problem.Doubtful && reason != problem.Doubtful
	if d.caveat == nil || outranksPresent {
		d.caveat = problem.Stall(reason, format, args...)
	}
}

// fail keeps the first failure.
func (d *Draft) fail(failure *problem.Problem) {
	if d.failure == nil {
		d.failure = failure
	}
}

// hasPassed is false for the zero time, which stands for never.
func (d *Draft) hasPassed(t time.Time) bool { return !t.IsZero() && !d.Now.Before(t) }

// RotateCommand is the command that gives the owner new values.
func (d *Draft) RotateCommand() string { return "keyward rotate " + d.commandTarget() }

// commandTarget names the owner as the command line takes it.
func (d *Draft) commandTarget() string {
	return strings.ToLower(d.Recipe.Kind) + "/" + d.Recipe.Name + " -n " + d.Recipe.Namespace
}
