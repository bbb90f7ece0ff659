package status

import (
	"errors"
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/targets"
)

func TestProgressIsReportedOnceASecond(t *testing.T) {
	var history History
	progress := targets.Progress{Pending: 1}
	findBehind := func(now time.Time) { history.NoteBehind(now) }

	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, step := range []struct {
		name   string
		after  time.Duration
		happen func(time.Time)
		want   Timing
	}{
		{name: "a target is only being checked", after: time.Hour},
		{name: "it needs a write", happen: findBehind, want: Timing{NeedsTimer: true}},
		{name: "not for long yet", after: ProgressInterval - time.Millisecond, happen: findBehind, want: Timing{NeedsTimer: true}},
		{name: "for long enough", after: time.Millisecond, want: Timing{IsDue: true, NeedsTimer: true}},
		{name: "the status write's own event", after: time.Millisecond, want: Timing{NeedsTimer: true}},
		{name: "still behind", after: ProgressInterval, want: Timing{IsDue: true, NeedsTimer: true}},
		{name: "delivered", happen: func(time.Time) { progress.Pending = 0 }, want: Timing{IsDue: true}},
		{name: "checked again", after: time.Hour, happen: func(time.Time) { progress.Pending = 1 }},
		{name: "a member is connecting", after: time.Hour, happen: func(time.Time) { progress.Members = []targets.MemberState{{}} }},
		{name: "and the source changes", happen: func(time.Time) { history.NoteChange() }, want: Timing{NeedsTimer: true}},
	} {
		now = now.Add(step.after)
		if step.happen != nil {
			step.happen(now)
		}
		got := history.Timing(progress, now)
		if got != step.want {
			t.Errorf("%s: got %+v, want %+v", step.name, got, step.want)
		}
		if got.IsDue {
			_, _ = history.Take(progress, now)
		}
	}
}

func TestARefusalIsKeptUntilAReportSucceeds(t *testing.T) {
	var history History
	refusal := problem.Retry(problem.APIError, "the finalizer cannot be changed")
	for _, step := range []struct {
		err  error
		want *problem.Problem
	}{{refusal, refusal}, {errors.New("a conflict"), refusal}, {nil, nil}} {
		history.NoteReport(step.err)
		if _, got := history.Take(targets.Progress{}, time.Time{}); got != step.want {
			t.Errorf("after %v: got %v, want %v", step.err, got, step.want)
		}
	}
}
