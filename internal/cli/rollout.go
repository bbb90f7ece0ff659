package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/app/inspect"
	"keyward.dev/keyward/internal/base/problem"
)

// rollouts returns the status of the values that the request is for, and that have a rollout.
func (f *objectRequest) rollouts(object *generating) []v1alpha1.ValueStatus {
	managed, _ := object.managed()
	return slices.DeleteFunc(managed.Status.Values, func(v v1alpha1.ValueStatus) bool {
		return v.Rollout == nil || !f.concerns(v.Name)
	})
}

// awaitRollout shows the progress of a change that has been made, for the values whose keepPrevious waits for that.
// It returns the value that has rolled out, or nil if none waits.
func (f *objectRequest) awaitRollout(ctx context.Context, out io.Writer, c client.Client, object *generating, deadline <-chan time.Time) (*v1alpha1.ValueStatus, error) {
	revision, shown := int64(0), ""
	for {
		values := slices.DeleteFunc(f.rollouts(object), func(v v1alpha1.ValueStatus) bool { return v.Revision <= f.before })
		if len(values) == 0 {
			return nil, nil
		}
		latest := slices.MaxFunc(values, func(a, b v1alpha1.ValueStatus) int { return int(a.Revision - b.Revision) })
		switch rollout := latest.Rollout; {
		case revision != 0 && latest.Revision != revision:
			return nil, fmt.Errorf("%s has changed again, to revision %d, before it had rolled out", object, latest.Revision)
		case rollout.State == v1alpha1.RolloutFinished:
			return &latest, nil
		case rollout.State == v1alpha1.RolloutTimedOut:
			return nil, fmt.Errorf("%s reached its maximum, and dropped the former value; last behind: %s", object, shown)
		case rollout.Behind > 0 && waitingFor(rollout) != shown:
			shown = waitingFor(rollout)
			_, _ = fmt.Fprintf(out, "waiting for %d: %s\n", rollout.Behind, shown)
		}
		revision = latest.Revision

		select {
		case <-time.After(answerPoll):
		case <-deadline:
			if shown == "" {
				return nil, fmt.Errorf("%s has not rolled out in %v%s", object, f.timeout, object.trouble())
			}
			return nil, fmt.Errorf("%s has not rolled out in %v, and goes on waiting: %s", object, f.timeout, shown)
		case <-ctx.Done():
			return nil, errors.New("stopped waiting; the rollout goes on")
		}
		if err := c.Get(ctx, client.ObjectKeyFromObject(object), object.Unstructured); err != nil {
			return nil, fmt.Errorf("the rollout goes on, but cannot be read: %w", err)
		}
	}
}

func waitingFor(rollout *v1alpha1.RolloutStatus) string {
	text := strings.Join(rollout.WaitingFor, "; ")
	if more := int(rollout.Behind) - len(rollout.WaitingFor); more > 0 {
		text += fmt.Sprintf("; and %d more", more)
	}
	return oneLine(text)
}

// unseenHolders returns the holders that only the controller has found, because the caller may not see their pods.
func unseenHolders(rollout *v1alpha1.RolloutStatus, seen inspect.Holders) (lines []string) {
	names := slices.Collect(maps.Keys(seen.Workloads))
	for _, holder := range rollout.Holders {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(holder, name+" may ") }) {
			lines = append(lines, oneLine(holder))
		}
	}
	if int(rollout.HolderCount) > len(rollout.Holders) {
		lines = append(lines, fmt.Sprintf("the controller counts %d such workloads in all", rollout.HolderCount))
	}
	return lines
}

// conclude says where the former value still is. After a purge it waits for the
// copies, and fails unless they all lose that value. rolledOut may be nil.
func (f *objectRequest) conclude(ctx context.Context, out io.Writer, object *generating, rolledOut *v1alpha1.ValueStatus, deadline <-chan time.Time) error {
	var left inspect.Holders
	var err error
	if f.request.Purge {
		left, err = f.awaitCopies(ctx, object, deadline)
	} else {
		left = f.findHolders(ctx, object)
	}
	if err != nil {
		return err
	}
	if !f.request.Purge && rolledOut == nil {
		// Nothing has waited for the copies, which are on their way.
		left.Copies, left.Stores = nil, nil
	}
	if rolledOut != nil {
		left.Unseen = append(left.Unseen, rolledOut.Rollout.Unchecked...)
	}
	stays := rolledOut != nil && !rolledOut.PreviousUntil.IsZero()
	if stays {
		left.Stores = nil
	}

	for _, store := range left.Stores {
		left.Unseen = append(left.Unseen, "the older versions of "+store+", which the store keeps unless retention destroys them")
	}
	var text strings.Builder
	for _, line := range sets.List(sets.New(left.Unseen...)) {
		fmt.Fprintln(&text, "Not seen:", oneLine(line))
	}
	verdict := object.String() + ":"
	if rolledOut != nil {
		verdict = object.String() + " rolled out;"
	}
	if stays {
		fmt.Fprintln(&text, verdict, "the former value stays until", rolledOut.PreviousUntil.UTC().Format(time.RFC3339))
		verdict = object.String() + ":"
	}
	lines := holderLines(left)
	if rolledOut != nil && len(left.Unseen) > 0 {
		lines = append(lines, unseenHolders(rolledOut.Rollout, left)...)
	}
	switch {
	case len(lines) > 0:
		fmt.Fprintf(&text, "%s these may still have the former value:\n  %s\n", verdict, strings.Join(lines, "\n  "))
	case stays, !f.request.Purge && rolledOut == nil:
	case len(left.Unseen) > 0:
		fmt.Fprintln(&text, verdict, "the former value is gone from all that was seen")
	default:
		fmt.Fprintln(&text, verdict, "the former value is gone")
	}
	if _, err := io.WriteString(out, text.String()); err != nil {
		return err
	}
	if f.request.Purge && len(left.Copies) > 0 {
		return fmt.Errorf("%s is purged, but the former value is still in %s; bring those up to date, or delete them",
			object, oneLine(problem.List(slices.Sorted(maps.Keys(left.Copies)), 10)))
	}
	return nil
}
