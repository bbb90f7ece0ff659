package inspect

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/rollout"
	"keyward.dev/keyward/internal/rollout/plan"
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
			entry, err := v.workloadEntry(ctx, kind, item)
			if err != nil {
				return nil, err
			}
			if entry != nil {
				entries = append(entries, *entry)
			}
		}
	}
	return entries, nil
}

// workloadEntry returns nil for a workload that has not opted in and needs no warning.
func (v *Inventory) workloadEntry(ctx context.Context, kind kube.Kind, item client.Object) (*Entry, error) {
	w := workload.Of(item)
	api := owned.API{Dialect: v.Dialects[0].Name, Kind: string(kind)}
	entry := &Entry{Owner: api.Owner(item.GetNamespace(), item.GetName()), Created: item.GetCreationTimestamp().UTC()}
	warning := joinWarnings(checkWorkload(kind, item, w.Template))

	optedIn, invalid := workload.OptsIn(item.GetAnnotations())
	if !optedIn && invalid == nil {
		if warning == nil {
			return nil, nil
		}
		entry.set(Ready, warning)
		return entry, nil
	}
	state, message, err := v.stateWithCopies(ctx, w)
	if err != nil {
		return nil, err
	}
	entry.State = readinessOf(state)
	entry.Message = message
	if invalid != nil {
		entry.State = NotReady
		entry.Message = fmt.Sprintf(`%s is neither "true" nor "false"`, v1alpha1.AnnotationRestart)
	}
	entry.addWarning(warning)
	return entry, nil
}

func readinessOf(state workload.State) State {
	switch state {
	case workload.Behind, workload.Stuck:
		return NotReady
	case workload.Unknown:
		return Unknown
	default:
		return Ready
	}
}

// statusOfWorkload reads the engine's Decision for a workload that has opted in. Unless only is nil, it is about that one input.
func (v *Inventory) statusOfWorkload(ctx context.Context, w *workload.Workload, only *kube.Ref) plan.Status {
	key, err := rollout.ReadKey(ctx, v.Host.Views.Cached, v.Host.SystemNamespace)
	if err != nil {
		v.Miss("you may not read Secret %s/%s, without which only a workload's rollouts show", v.Host.SystemNamespace, rollout.KeySecret)
	}
	dryRun := rollout.DryRun{Settings: *v.Restarts, Cluster: v.Host.Cluster, Key: key, Now: v.Host.Clock.Now()}
	return dryRun.Decide(ctx, w, only).Status
}
