// Package karmada serves Karmada's propagation policies and push-mode Clusters,
// for Secrets, ConfigMaps and ServiceAccounts. Exactly one policy governs a
// template, so the template is the owner of its copies.
package karmada

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/spf13/pflag"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/compat/karmada/cluster"
	api "keyward.dev/keyward/api/compat/karmada/policy"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

const (
	name = "karmada"

	managedLabel       = "karmada.io/managed"
	conflictAnnotation = "work.karmada.io/conflict-resolution"
	claimName          = "propagationpolicy.karmada.io/name"
	claimNamespace     = "propagationpolicy.karmada.io/namespace"
	clusterClaimName   = "clusterpropagationpolicy.karmada.io/name"

	preemptionFlag = "karmada-preemption"
)

var (
	kinds = []kube.Kind{kube.Secret, kube.ConfigMap, kube.ServiceAccount}

	policyAPI        = owned.API{Dialect: name, Kind: "PropagationPolicy"}
	clusterPolicyAPI = owned.API{Dialect: name, Kind: "ClusterPropagationPolicy"}
	clusterAPI       = owned.API{Dialect: name, Kind: "Cluster"}
)

type karmada struct {
	dialect.Annotated
	host       *dialect.Host
	preemption bool
	skipped    expressions

	// templates is nil until the policies and Clusters have synced.
	templates atomic.Pointer[dialect.Askers]
	// upkeep has the policies and Clusters, and told an *event.Announced for each policy.
	upkeep   *queue.Queue[owned.Owner]
	told     sync.Map
	policies policyCache
}

// Dialect describes this dialect.
func Dialect() dialect.Dialect {
	k := &karmada{skipped: expressions{list: []*regexp.Regexp{regexp.MustCompile(`^(?:kube-.*)$`)}}}
	return dialect.Dialect{
		Name: name, Predecessor: "karmada-controller-manager", Signs: signs,
		Groups:             []string{api.GroupVersion.Group, cluster.GroupVersion.Group},
		AddToScheme:        runtime.NewSchemeBuilder(api.AddToScheme, cluster.AddToScheme),
		AnnotationPrefixes: []string{conflictAnnotation, claimName, claimNamespace, clusterClaimName},
		NeverCopied:        glob.List{"karmada.io/*", "*.karmada.io/*"},
		Rules:              rules, Install: k.install,
		Flags: func(flags *pflag.FlagSet) {
			flags.BoolVar(&k.preemption, preemptionFlag, false, "karmada: honour preemption: Always, as the feature gate PolicyPreemption does")
			flags.Var(&k.skipped, "skipped-propagating-namespaces", "karmada: never propagate from namespaces that match these regular expressions")
		},
	}
}

func rules() []rbacv1.PolicyRule {
	return slices.Concat(
		dialect.OwnKinds(cluster.GroupVersion.Group, "clusters"), dialect.Annotates(cluster.GroupVersion.Group, "clusters"),
		[]rbacv1.PolicyRule{{
			APIGroups: []string{api.GroupVersion.Group}, Resources: []string{"propagationpolicies", "clusterpropagationpolicies"},
			Verbs: []string{"get", "list", "watch", "patch"},
		}})
}

func (k *karmada) install(h *dialect.Host) []dialect.Starter {
	k.host, k.upkeep = h, queue.New(queue.Config[owned.Owner]{Name: "karmada", Log: h.Log, Job: k.tend, Workers: 8, Tenant: owned.Owner.Tenant})
	k.templates.Store(nil)
	k.told.Clear()
	k.policies.byOwner.Clear()
	h.Lead(k.upkeep.Run)
	h.DryRuns = append(h.DryRuns, k.dryRun)
	h.Validators[policyAPI] = k.validate
	h.Validators[clusterPolicyAPI] = k.validate
	h.Members.Register(clusterAPI, clusters{h})
	for _, kind := range kinds {
		h.Deliver.Register(dialect.KindAPI(name, kind), k)
	}
	return []dialect.Starter{annotationChecker.Install(h), dialect.InTurn(
		follow(k, policyAPI, &api.PropagationPolicy{}),
		follow(k, clusterPolicyAPI, &api.ClusterPropagationPolicy{}),
		dialect.ServeMembers(h, clusterAPI, &cluster.Cluster{}, k.clusterChanged), k.followTemplates,
	)}
}

func follow[T client.Object](k *karmada, of owned.API, kind T) dialect.Starter {
	changed := func(policy T) {
		owner := of.Owner(policy.GetNamespace(), policy.GetName())
		k.policies.forget(owner)
		k.upkeep.Add(queue.Prompt, owner)
		if templates := k.templates.Load(); templates != nil {
			templates.Reconsider(policy.GetNamespace())
		}
	}
	return func(ctx context.Context) error {
		return dialect.Follow(ctx, k.host, kind, changed)
	}
}

func (k *karmada) clusterChanged(owner owned.Owner) {
	k.upkeep.Add(queue.Prompt, owner)
	if templates := k.templates.Load(); templates != nil {
		templates.RefreshAll()
		k.tendAll()
	}
}

func (k *karmada) followTemplates(ctx context.Context) error {
	h := k.host
	templates := dialect.NewAskers(h, name, kinds, func(meta *kube.Meta) (string, bool) {
		p, err := k.governor(ctx, h.Views.Cached, meta)
		if p == nil {
			return "", err != nil
		}
		return fmt.Sprint(p.UID, p.Generation, requestOf(meta), dialect.Summary(meta, claimName, clusterClaimName)), true
	})
	k.templates.Store(templates)
	templates.Reconsider("") // for a policy that changed just now
	// Copies outlast their policy, and still go with their template.
	h.Cluster.Subscribe(func(ref kube.Ref) {
		owner := dialect.KindAPI(name, ref.Kind).Owner(ref.Namespace, ref.Name)
		if h.Cluster.Meta(ref) != nil {
			return
		}
		if route, copies := h.Deliver.Knows(owner); route || copies {
			h.Deliver.Refresh(owner)
			k.tendOver(ref.Namespace) // a policy may name it
		}
	})
	templates.Open()
	k.tendAll()
	return nil
}

func (k *karmada) tendAll() {
	for policy := range k.told.Range {
		k.upkeep.Add(queue.Bulk, policy.(owned.Owner))
	}
}

// tendOver queues the policies that can select in a namespace.
func (k *karmada) tendOver(namespace string) {
	for policy := range k.told.Range {
		if owner := policy.(owned.Owner); owner.Namespace == "" || owner.Namespace == namespace {
			k.upkeep.Add(queue.Bulk, owner)
		}
	}
}

// signs finds Karmada's own control plane, whose controllers run in another cluster.
func signs(ctx context.Context, view kube.View) []string {
	route := &unstructured.Unstructured{}
	route.SetGroupVersionKind(schema.GroupVersionKind{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"})
	key := client.ObjectKey{Name: cluster.GroupVersion.Version + "." + cluster.GroupVersion.Group}
	if view.Get(ctx, key, route) == nil {
		if service, _, _ := unstructured.NestedMap(route.Object, "spec", "service"); service != nil {
			return []string{"APIService " + key.Name}
		}
	}
	return nil
}
