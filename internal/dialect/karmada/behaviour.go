package karmada

import (
	"context"
	"errors"
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/deliver/attach"
	"keyward.dev/keyward/internal/kube"
)

// claimAnnotations say on a template which policy governs it. One that is nil is to be removed.
type claimAnnotations map[string]*string

var _ deliver.RouteRecorder = (*karmada)(nil)

// RecordRoute annotates a template with its policy, which then keeps it against policies that come later.
func (k *karmada) RecordRoute(ctx context.Context, route *deliver.Route) error {
	claim, _ := route.Note.(claimAnnotations)
	template := k.host.Cluster.Meta(route.Source)
	if template == nil {
		return nil
	}
	changes := maps.Clone(claim)
	maps.DeleteFunc(changes, func(name string, text *string) bool { return template.Annotations[name] == ptr.Deref(text, "") })
	if len(changes) == 0 {
		return nil
	}
	_, err := k.host.Cluster.Patch(ctx, template, kube.Edit{Annotations: changes})
	return err
}

// pullSecretMerger adds to the imagePullSecrets of a ServiceAccount on a member, and never takes one away.
type pullSecretMerger struct{}

func (pullSecretMerger) Key() string { return kube.PullSecretsKey }

func (pullSecretMerger) Merge(present, wanted sensitive.Value) (sensitive.Value, error) {
	merged, presentErr := attach.Parse(present)
	additions, wantedErr := attach.Parse(wanted)
	for _, entry := range additions {
		if !slices.Contains(merged, entry) {
			merged = append(merged, entry)
		}
	}
	return merged.Value(), errors.Join(presentErr, wantedErr)
}
