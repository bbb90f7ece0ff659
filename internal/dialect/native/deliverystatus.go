package native

import (
	"context"
	"fmt"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/problem"
)

func (d deliveries) Report(ctx context.Context, s deliver.Status) (bool, error) {
	news, err := dialect.UpdateStatus(ctx, d.host, s.Route.Instance, func(delivery *v1alpha1.SecretDelivery) {
		status := &delivery.Status
		status.Targets = &v1alpha1.TargetCounts{Wanted: int32(s.Wanted), Current: int32(s.Current), Skipped: int32(s.Skipped)}
		entries, _ := s.Route.Note.([]v1alpha1.PublishedStatus)
		status.Published, status.Problems = publishedOf(delivery, entries, s), nil
		for _, f := range s.Failures {
			status.Problems = append(status.Problems, v1alpha1.TargetProblem{Target: f.Target.Location(), Reason: string(f.Problem.Reason), Message: f.Problem.Message})
		}
		reason, message, p := verdictOf(s)
		setReady(&status.Status, delivery.Generation, p, reason, message)
	})
	if news || err != nil {
		return news, err // the event of that write brings another report
	}
	d.dropFinished(ctx, s)
	return false, d.settleFinalizer(ctx, s)
}

// verdictOf returns why a delivery is ready, or the problem that says why not.
func verdictOf(s deliver.Status) (reason, message string, p *problem.Problem) {
	message = fmt.Sprintf("%d of %d copies are current", s.Current, s.Wanted)
	switch {
	case s.Problem != nil && s.Failed > 1:
		return "", "", &problem.Problem{Class: s.Problem.Class, Reason: s.Problem.Reason,
			Message: fmt.Sprintf("%s (%d targets have problems; see status.problems)", s.Problem.Message, s.Failed)}
	case s.Problem != nil:
		return "", "", s.Problem
	case s.Progressing:
		return "", "", problem.Wait(problem.Progressing, "%s", message)
	case s.Route.Suspended:
		return string(problem.Suspended), message + "; delivery is suspended", nil
	case s.Wanted == 0 && s.Skipped == 0:
		return "NoTargets", "nothing matches", nil
	case s.Wanted == 0 && len(s.Route.Legs) > 0:
		return "NoTargets", "no member that matches allows this delivery", nil
	case s.Wanted == 0:
		return "NoTargets", fmt.Sprintf("no namespace that matches has consented by the annotation %s", v1alpha1.AnnotationAcceptFrom), nil
	}
	return "Delivered", message, nil
}
