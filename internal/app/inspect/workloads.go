package inspect

import (
	"cmp"
	"context"
	"fmt"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/rollout"
	"keyward.dev/keyward/internal/rollout/workload"
)

func (v *Inventory) workloadEntries(ctx context.Context, namespaces []string) (entries []Entry, err error) {
	if v.Restarts == nil {
		return nil, nil
	}
	for _, kind := range []kube.Kind{workload.Deployment, workload.StatefulSet, workload.DaemonSet} {
		items, err := v.list(ctx, workload.Resources[kind].GroupVersion().WithKind(string(kind)), namespaces)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			in, invalid := rollout.OptsIn(item.GetAnnotations())
			warning := together(checkWorkload(kind, item, workload.Of(item).Template))
			if !in && invalid == nil && warning == nil {
				continue
			}
			e := Entry{Owner: owned.API{Dialect: v.Dialects[0].Name, Kind: string(kind)}.Owner(item.GetNamespace(), item.GetName()), Created: item.GetCreationTimestamp().UTC()}
			if !in && invalid == nil {
				e.set(Ready, warning)
				entries = append(entries, e)
				continue
			}
			standing, note, err := v.standingWithCopies(ctx, workload.Of(item))
			if err != nil {
				return nil, err
			}
			e.State, e.Message = map[rollout.Standing]State{rollout.Behind: NotReady, rollout.Stuck: NotReady, rollout.Unknown: Unknown}[standing], note
			if e.State = cmp.Or(e.State, Ready); invalid != nil {
				e.State, e.Message = NotReady, fmt.Sprintf(`%s is neither "true" nor "false"`, v1alpha1.AnnotationRestart)
			}
			e.addWarning(warning)
			entries = append(entries, e)
		}
	}
	return entries, nil
}

// standingOf judges a workload that has opted in, as to one object or, if that is nil, all.
func (v *Inventory) standingOf(ctx context.Context, w *workload.Workload, object *kube.Ref) (rollout.Standing, string) {
	key, err := rollout.ReadKey(ctx, v.Host.Views.Cached, v.Host.SystemNamespace)
	if err != nil {
		v.Miss("you may not read Secret %s/%s, without which only a workload's rollouts show", v.Host.SystemNamespace, rollout.KeySecret)
	}
	return v.Restarts.Judge(ctx, v.Host.Cluster, key, w, object, v.Host.Clock.Now())
}
