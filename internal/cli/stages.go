package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
)

// isInStages reports whether a root's staged rotation is under way, or has another queued behind it.
func isInStages(v v1alpha1.ValueStatus) bool {
	return v.Rollout.Stage != "" && v.Rollout.Stage != v1alpha1.StageDone || v.Rollout.Queued
}

func errStillInStages(object *generating, v v1alpha1.ValueStatus) error {
	return fmt.Errorf("%s is still rotating %s; wait, or use --force to have another rotation follow it", object, describeStage(v))
}

// describeStage says which stage a root is in, and whom that waits for.
func describeStage(v v1alpha1.ValueStatus) string {
	rollout := v.Rollout
	text := fmt.Sprintf("%s to revision %d, ", v.Name, v.Revision)
	switch rollout.Stage {
	case v1alpha1.StagePublishing:
		text += "stage 1 of 2, publishing the new root"
	case v1alpha1.StageReissuing:
		text += "stage 2 of 2, reissuing the certificates"
	default:
		text += "done"
	}
	if rollout.Queued {
		text += ", with another rotation queued"
	}
	if rollout.Behind > 0 {
		text += fmt.Sprintf(": waiting for %d: %s", rollout.Behind, waitingFor(rollout))
	}
	return oneLine(text)
}

// awaitStages shows the stages of the roots that the request is for, and returns once those are done.
func (f *objectRequest) awaitStages(ctx context.Context, out io.Writer, c client.Client, object *generating, deadline <-chan time.Time) error {
	// revisions has the revision that the request has led to, for each root whose turn has come.
	revisions, shown := map[string]int64{}, ""
	for {
		values := f.rollouts(object)
		for _, v := range values {
			if _, isKnown := revisions[v.Name]; !isKnown && isInStages(v) && !v.Rollout.Queued {
				revisions[v.Name] = v.Revision
			}
		}
		if err := checkRevisions(object, revisions); err != nil {
			return err
		}
		i := slices.IndexFunc(values, isInStages)
		if i < 0 {
			return checkStagesFinished(object, values, shown)
		}
		if text := describeStage(values[i]); text != shown {
			shown = text
			_, _ = fmt.Fprintln(out, "rotating", shown)
		}

		select {
		case <-time.After(answerPoll):
		case <-deadline:
			return fmt.Errorf("%s is not done after %v, and goes on rotating %s", object, f.timeout, shown)
		case <-ctx.Done():
			return errors.New("stopped waiting; the rotation goes on")
		}
		if err := c.Get(ctx, client.ObjectKeyFromObject(object), object.Unstructured); err != nil {
			return fmt.Errorf("the rotation goes on, but cannot be read: %w", err)
		}
	}
}

// checkRevisions fails if a purge, a rollback or the expiry of a root has overtaken the request.
func checkRevisions(object *generating, revisions map[string]int64) error {
	managed, _ := object.managed()
	for _, v := range managed.Status.Values {
		if revision, isKnown := revisions[v.Name]; isKnown && v.Revision != revision {
			return fmt.Errorf("%s has changed %s again, to revision %d, before revision %d was seen to be done; check its Events", object, oneLine(v.Name), v.Revision, revision)
		}
	}
	return nil
}

func checkStagesFinished(object *generating, values []v1alpha1.ValueStatus, shown string) error {
	timedOut := func(v v1alpha1.ValueStatus) bool {
		return v.Rollout.Stage == v1alpha1.StageDone && v.Rollout.State == v1alpha1.RolloutTimedOut
	}
	if shown != "" && slices.ContainsFunc(values, timedOut) {
		return fmt.Errorf("%s dropped the old root before everything had caught up; it was last rotating %s", object, shown)
	}
	return nil
}
