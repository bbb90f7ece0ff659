package cli

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"keyward.dev/keyward/internal/app/inspect"
	"keyward.dev/keyward/internal/kube"
)

// holderPoll is longer than a delivery takes to show in its status that a copy is behind.
const holderPoll = 1500 * time.Millisecond

// findHolders looks once for what still has the former value of an object's Secret.
func (f *requestFlags) findHolders(ctx context.Context, object *generating) inspect.Holders {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s, err := f.inspect(ctx, f.env)
	if err != nil {
		return inspect.Holders{Unseen: []string{"the copies and workloads, as " + err.Error()}}
	}
	return s.Holders(ctx, kube.SecretRef(object.GetNamespace(), object.secretName()))
}

// awaitCopies returns the holders once no copy is on its way to the new value, or at the deadline.
func (f *requestFlags) awaitCopies(ctx context.Context, object *generating, deadline <-chan time.Time) (inspect.Holders, error) {
	for attempt := 1; ; attempt++ {
		left := f.findHolders(ctx, object)
		onItsWay := slices.ContainsFunc(slices.Collect(maps.Values(left.Copies)), func(c inspect.StaleCopy) bool { return !c.Stuck })
		// On the first attempt, the statuses may not show the change yet.
		mayBeOutdated := attempt == 1 && left.SecondHand
		if !onItsWay && !mayBeOutdated {
			return left, nil
		}
		select {
		case <-time.After(holderPoll):
		case <-deadline:
			return left, nil
		case <-ctx.Done():
			return left, errors.New("stopped waiting; the value is purged, and some copies may not have the new one yet")
		}
	}
}

func holderLines(left inspect.Holders) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(left.Copies)) {
		lines = append(lines, oneLine(name+" "+left.Copies[name].Why))
	}
	for _, name := range slices.Sorted(maps.Keys(left.Workloads)) {
		lines = append(lines, oneLine(name+" "+left.Workloads[name]))
	}
	return lines
}
