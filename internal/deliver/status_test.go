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
	}{
		{name: "a target is only being checked", after: time.Hour},
		{name: "it needs a write", happen: findBehind},
		{name: "not for long yet", after: reportProgress - time.Millisecond, happen: findBehind},
		{name: "for long enough", after: time.Millisecond, due: true},
		{name: "the status write's own event", after: reportDebounce},
		{name: "still behind", after: reportProgress, due: true},
		{name: "served", happen: func(time.Time) { p.pending.Clear() }, due: true},
		{name: "checked again", after: time.Hour, happen: func(time.Time) { p.pending.Insert(target) }},
	} {
		if now = now.Add(step.after); step.happen != nil {
			step.happen(now)
		}
		if s, _ := b.summarize(route.Owner, now); s.due != step.due {
			t.Errorf("%s: due is %t, want %t", step.name, s.due, step.due)
		}
	}
}
