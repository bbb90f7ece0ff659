package native

import (
	"context"
	"fmt"
	"slices"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
)

func (d deliveries) Report(ctx context.Context, s deliver.Status) (bool, error) {
	if s.Refused == nil {
		if err := d.retryFinalizer(ctx, s); err != nil {
			return false, err
		}
	}
	entries, _ := s.Route.Note.([]v1alpha1.PublishedStatus)
	var reported *v1alpha1.SecretDelivery
	changed, err := dialect.UpdateStatus(ctx, d.host, s.Route.Instance, func(delivery *v1alpha1.SecretDelivery) {
		reported = delivery
		status := &delivery.Status
		status.Targets = &v1alpha1.TargetCounts{Wanted: int32(s.Wanted), Current: int32(s.Current), Skipped: int32(s.Skipped)}
		status.Published = publishedOf(delivery, entries, s)
		status.Problems = nil
		for _, f := range s.Failures {
			status.Problems = append(status.Problems, v1alpha1.TargetProblem{Target: f.Target.Location(), Reason: string(f.Problem.Reason), Message: f.Problem.Message})
		}
		reason, message, p := verdictOf(s)
		caveat := dialect.WarningSuffix(s.Warnings)
		if p != nil {
			p = &problem.Problem{Class: p.Class, Reason: p.Reason, Message: p.Message + caveat}
		}
		setReady(&status.Status, delivery.Generation, p, reason, message+caveat)
	})
	// A write of status causes another report, so the finalizer can usually be left to that one. During
	// a fan-out every report writes, though, and a remote secret that needs the finalizer would wait too long.
	canWait := changed && s.Refused == nil && !anyImminent(s)
	if reported == nil || err != nil || canWait {
		return changed, err
	}
	if isOutdated(reported, entries, s) {
		d.host.Deliver.Refresh(s.Route.Owner)
	}
	return changed, d.settleFinalizer(ctx, reported, s)
}

func anyImminent(s deliver.Status) bool {
	return slices.ContainsFunc(s.Route.Publications, func(p deliver.Publication) bool { return s.Published[p.Ref()].Imminent })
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
	case s.Wanted == 0 && len(s.Route.Members) > 0:
		return "NoTargets", "no member that matches allows this delivery", nil
	case s.Wanted == 0:
		return "NoTargets", fmt.Sprintf("no namespace that matches has consented by the annotation %s", v1alpha1.AnnotationAcceptFrom), nil
	}
	return "Delivered", message, nil
}
