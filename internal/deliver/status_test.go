package deliver

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/kube"
)

func TestProgressIsReportedOnceASecond(t *testing.T) {
	b, route, target := newBoard(&site{}, nil), &Route{}, kube.SecretRef("shop", "db")
	p := &progress{route: route, pending: sets.New(target)}
	b.routes[route.Owner] = p
	findBehind := func(now time.Time) { b.behind(route.Owner, now) }

	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, step := range []struct {
		name   string
		after  time.Duration
		happen func(time.Time)
		due    bool
		// ticking is false where an event must bring the next report, as thousands of routes can wait at once.
		ticking bool
	}{
		{name: "a target is only being checked", after: time.Hour},
		{name: "it needs a write", happen: findBehind, ticking: true},
		{name: "not for long yet", after: reportProgress - time.Millisecond, happen: findBehind, ticking: true},
		{name: "for long enough", after: time.Millisecond, due: true, ticking: true},
		{name: "the status write's own event", after: reportDebounce, ticking: true},
		{name: "still behind", after: reportProgress, due: true, ticking: true},
		{name: "served", happen: func(time.Time) { p.pending.Clear() }, due: true},
		{name: "checked again", after: time.Hour, happen: func(time.Time) { p.pending.Insert(target) }},
	} {
		if now = now.Add(step.after); step.happen != nil {
			step.happen(now)
		}
		if s, _ := b.summarize(route.Owner, now); s.due != step.due || s.ticking != step.ticking {
			t.Errorf("%s: due and ticking are %t and %t, want %t and %t", step.name, s.due, s.ticking, step.due, step.ticking)
		}
	}
}
