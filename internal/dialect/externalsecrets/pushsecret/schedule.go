package pushsecret

import (
	"cmp"
	"time"

	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
)

// clockSkew is how far status.refreshTime may be ahead of our clock, and still be believed.
const clockSkew = time.Minute

// intervalOf is 0 for a PushSecret that is not checked by the clock.
func intervalOf(object *push.PushSecret) (time.Duration, error) {
	text := cmp.Or(string(object.Spec.RefreshInterval), "1h")
	interval, err := time.ParseDuration(text)
	switch {
	case err != nil || interval < 0:
		return 0, invalid("refreshInterval %q is not a duration such as 90s or 1h30m", text)
	case interval == 0:
		return 0, nil
	}
	return max(interval, minInterval), nil
}

// schedule says when a PushSecret's remote secrets are checked.
type schedule struct {
	// overdue counts the intervals that have passed since the last success. It goes on rising
	// while one remote secret fails, so that the others are still checked.
	overdue int64
	// isDue says that the next success is to be written to status.
	isDue bool
	// next is zero if the clock brings no check.
	next time.Time
}

func scheduleOf(object *push.PushSecret, interval time.Duration, now time.Time) schedule {
	last := object.Status.RefreshTime.Time
	s := schedule{isDue: object.Status.SyncedResourceVersion != operator.SyncedVersion(object)}
	if last.IsZero() || last.After(now.Add(clockSkew)) {
		s.isDue = true
		last = object.CreationTimestamp.Time
	}
	if interval > 0 {
		s.overdue = int64(max(now.Sub(last)/interval, 0))
		s.isDue = s.isDue || s.overdue > 0
		s.next = last.Add(time.Duration(s.overdue) * interval).Add(interval)
	}
	return s
}
