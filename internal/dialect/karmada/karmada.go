// Package karmada serves Karmada's propagation policies and push-mode Clusters,
// for Secrets, ConfigMaps and ServiceAccounts. Exactly one policy governs a
// template, so the template is the owner of its copies.
package karmada

import (
	"context"
	"regexp"
	"slices"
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

	policies policyCache
	// templates is nil until the policies and Clusters have synced.
	templates atomic.Pointer[dialect.AnnotatedOwners]
	// rematches has the namespaces whose policies have changed. The empty name stands for all.
	rematches *queue.Queue[string]

	// reconciles has the policies and Clusters whose finalizer or Events may be out of date.
	reconciles *queue.Queue[owned.Owner]
	announced  *announcements
}

// Dialect describes this dialect.
func Dialect() dialect.Dialect {
	k := &karmada{skipped: expressions{list: []*regexp.Regexp{regexp.MustCompile(`^(?:kube-.*)$`)}}}
	return dialect.Dialect{
		Name:               name,
		Predecessor:        "karmada-controller-manager",
		Signs:              signs,
		Groups:             []string{api.GroupVersion.Group, cluster.GroupVersion.Group},
		AddToScheme:        runtime.NewSchemeBuilder(api.AddToScheme, cluster.AddToScheme),
		AnnotationPrefixes: []string{conflictAnnotation, claimName, claimNamespace, clusterClaimName},
		NeverCopied:        glob.List{"karmada.io/*", "*.karmada.io/*"},
		Rules:              rules,
		Install:            k.install,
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
	// Each term as leader installs the dialect again, and keeps nothing from the last.
	k.host = h
	k.reconciles = queue.New(queue.Config[owned.Owner]{
		Name:    "karmada",
		Log:     h.Log,
		Job:     k.reconcile,
		Workers: 8,
		Tenant:  owned.Owner.Tenant,
	})
	k.rematches = queue.New(queue.Config[string]{
		Log:     h.Log,
		Job:     k.rematch,
		Workers: 4,
		Tenant:  func(namespace string) string { return namespace },
	})
	k.templates.Store(nil)
	k.announced = &announcements{}
	k.policies.byOwner.Clear()
	h.Lead(k.reconciles.Run)
	h.Lead(k.rematches.Run)
	h.DryRuns = append(h.DryRuns, k.dryRun)
	h.Validators[policyAPI] = k.validate
	h.Validators[clusterPolicyAPI] = k.validate
	k.installChecks(h)
	h.Members.Register(clusterAPI, clusters{h})
	for _, kind := range kinds {
		h.Deliver.Register(dialect.KindAPI(name, kind), k)
	}
	return []dialect.Starter{annotationChecker.Install(h), dialect.InTurn(
		followPolicies(k, policyAPI, &api.PropagationPolicy{}),
		followPolicies(k, clusterPolicyAPI, &api.ClusterPropagationPolicy{}),
		dialect.ServeMembers(h, clusterAPI, &cluster.Cluster{}, k.clusterChanged),
		k.followTemplates,
	)}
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
