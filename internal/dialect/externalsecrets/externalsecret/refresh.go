package externalsecret

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/produce/plan"
)

const (
	defaultInterval = time.Hour
	// minInterval is the precision of status.refreshTime.
	minInterval = time.Second
	// maxSharedAge is how old a read for another ExternalSecret may be, and still serve a first or a timed refresh.
	maxSharedAge = 30 * time.Second
	// clockTolerance is how far ahead of our clock another replica's may have dated a refresh.
	clockTolerance = time.Minute
)

// The ways to ask for new generated values. Ledgers have these names.
const (
	byAnnotation       = "force-sync"
	byParentAnnotation = "external-secrets.io/force-sync"
	byInterval         = "refreshInterval"
)

// timing is what the refresh policy makes of an ExternalSecret at one moment.
type timing struct {
	// These are as in plan.Sync.
	due       string
	maxAge    time.Duration
	next      time.Time
	follows   plan.Following
	rotations map[string]string

	// isPeriodic says that the clock brings refreshes, and isOnce that nothing does after the first.
	isPeriodic, isOnce bool
	// isHeldBack says that only the sync windows keep a refresh from being due.
	isHeldBack bool
	warnings   []*problem.Problem
	fault      *problem.Problem
}

func intervalOf(spec api.ExternalSecretSpec) (time.Duration, *problem.Problem) {
	if spec.RefreshInterval == "" {
		return defaultInterval, nil
	}
	interval, err := time.ParseDuration(string(spec.RefreshInterval))
	switch {
	case err != nil:
		return defaultInterval, invalid("refreshInterval %.64q is not a duration, such as 90s or 1h30m", spec.RefreshInterval)
	case interval <= 0:
		return 0, nil
	}
	return max(interval, minInterval), nil
}

func timingOf(object *api.ExternalSecret, now time.Time) timing {
	spec, status := object.Spec, object.Status
	interval, fault := intervalOf(spec)
	t := timing{fault: fault}
	switch policy := cmp.Or(spec.RefreshPolicy, api.RefreshPeriodic); policy {
	case api.RefreshPeriodic:
		t.isPeriodic, t.isOnce = interval > 0, interval == 0
	case api.RefreshCreatedOnce:
		t.isOnce = true
	case api.RefreshOnChange:
	default:
		t.fault = invalid("there is no refreshPolicy %.40q; use Periodic, OnChange or CreatedOnce", policy)
	}
	if !t.isOnce {
		t.follows = plan.FollowSettings
	}

	hasElapsed := false
	if t.isPeriodic {
		hasElapsed = t.followClock(object, interval, now)
	}
	request := fmt.Sprint(status.SyncedResourceVersion, " ", status.RefreshTime.Unix(), " ", operator.SyncedVersion(object))
	switch {
	case status.SyncedResourceVersion == "" || status.RefreshTime.IsZero():
		t.due = "first " + request
		if isUntouched := object.Generation <= 1 && len(status.Conditions) == 0; isUntouched {
			t.maxAge = maxSharedAge
		}
	case (!t.isOnce || hasNoRecordOfRequests(object)) && !isSynced(object):
		t.due = "change " + request
	case hasElapsed, t.isPeriodic && status.RefreshTime.After(now.Add(clockTolerance)):
		t.due = "timed " + request
		t.maxAge = min(maxSharedAge, interval/2)
	}
	t.rotations = t.rotationsOf(object, hasElapsed)
	return t
}

// hasNoRecordOfRequests is for an object that `keyward refresh` has asked, and that has no ledger to record the answer.
func hasNoRecordOfRequests(object *api.ExternalSecret) bool {
	return creationPolicyOf(object) == api.CreateNone && len(dialect.Refreshes(object)) > 0
}

// followClock reports whether the interval has passed, and the sync windows allow a refresh.
func (t *timing) followClock(object *api.ExternalSecret, interval time.Duration, now time.Time) bool {
	windows, warnings := parseWindows(object.Spec.SyncWindows)
	t.warnings = warnings
	isOpen, recheck := windows.at(now)
	if isOpen {
		// A new credential is no reason to bring new values while the windows say that none are wanted.
		t.follows = plan.FollowCredentials
	}
	last := object.Status.RefreshTime
	switch end := last.Add(interval); {
	case last.IsZero():
		return false
	case now.Before(end):
		t.next = end
		return false
	case !isOpen:
		t.next, t.isHeldBack = recheck, true
	}
	return isOpen
}

// rotationsOf leaves out the interval of an object that reads stores, which is for its remote keys.
func (t *timing) rotationsOf(object *api.ExternalSecret, hasElapsed bool) map[string]string {
	// An immutable Secret never gets a new value, and must not get one by being deleted either.
	if t.isOnce || !usesGenerators(object) || object.Spec.Target.Immutable {
		return nil
	}
	rotations := map[string]string{
		byAnnotation:       dialect.RefreshToken(object.Annotations[byAnnotation]),
		byParentAnnotation: dialect.RefreshToken(object.Annotations[byParentAnnotation]),
	}
	if t.isPeriodic && !readsStores(object) {
		rotations[byInterval] = ""
		if hasElapsed {
			rotations[byInterval] = object.Status.RefreshTime.UTC().Format(time.RFC3339)
		}
	}
	return rotations
}

// hasSyncedSpec reports whether the last refresh was of the present spec, whatever has become of labels and annotations.
func hasSyncedSpec(object *api.ExternalSecret) bool {
	return strings.HasPrefix(object.Status.SyncedResourceVersion, fmt.Sprint(object.Generation, "-"))
}
