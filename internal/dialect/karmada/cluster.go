package karmada

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/compat/karmada/cluster"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/member"
)

// watchAnnotation, on a Cluster, is a MemberCluster's watchNamespaces.
const watchAnnotation = kube.Domain + "watch-namespaces"

// memberName keeps a Cluster apart from a MemberCluster of the same name.
func memberName(clusterName string) string { return name + "/" + clusterName }

// clusters is the registry of Clusters.
type clusters struct{ host *dialect.Host }

func clustersIn(ctx context.Context, view kube.View) ([]cluster.Cluster, error) {
	var list cluster.ClusterList
	err := view.List(ctx, &list, client.UnsafeDisableDeepCopy)
	return slices.DeleteFunc(list.Items, func(c cluster.Cluster) bool { return c.DeletionTimestamp != nil }), err
}

func credentialsOf(spec cluster.Spec) (secrets []kube.Ref) {
	for _, ref := range []*cluster.SecretRef{spec.SecretRef, spec.ImpersonatorSecretRef} {
		if ref != nil {
			secrets = append(secrets, kube.SecretRef(ref.Namespace, ref.Name))
		}
	}
	return secrets
}

func (r clusters) Find(ctx context.Context, owner owned.Owner) (*member.Registration, error) {
	c, err := kube.Find[cluster.Cluster](ctx, r.host.Views.Cached, "", owner.Name)
	if c == nil || c.DeletionTimestamp != nil {
		return nil, err
	}
	registration := &member.Registration{Instance: clusterAPI.Instance(cluster.GroupVersion.String(), c), Member: memberName(c.Name)}
	watched := slices.Compact(slices.Sorted(slices.Values(glob.Parse(c.Annotations[watchAnnotation]))))
	switch {
	case c.Spec.SyncMode != "Push":
		registration.Invalid = problem.Stall(problem.Unsupported, "Keyward does not serve pull mode; set syncMode: Push, apiEndpoint and secretRef")
	case c.Spec.APIEndpoint == "" || c.Spec.SecretRef == nil:
		registration.Invalid = problem.Stall(problem.InvalidMember, "push mode needs apiEndpoint and secretRef; set them")
	case len(watched) > 64 || slices.ContainsFunc(watched, func(namespace string) bool { return !dialect.IsNamespaceName(namespace) }):
		registration.Invalid = problem.Stall(problem.InvalidMember, "%s must list at most 64 namespaces, by name", watchAnnotation)
	default:
		registration.Credential = credentialsOf(c.Spec)[0]
		registration.Access = func(secret *kube.Object) (access member.Access, err error) {
			access = member.Access{
				Server: c.Spec.APIEndpoint, Insecure: c.Spec.InsecureSkipTLSVerification,
				ProxyURL: c.Spec.ProxyURL, ProxyHeader: c.Spec.ProxyHeader, Namespaces: watched,
			}
			access.Token, err = member.Required(secret, "token")
			if err == nil && !access.Insecure {
				access.CA, err = member.Required(secret, "caBundle")
			}
			return access, err
		}
	}
	return registration, nil
}

func (r clusters) Report(ctx context.Context, instance owned.Instance, health member.Health) (bool, error) {
	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "ClusterReady", Message: health.Summary(), ObservedGeneration: instance.Generation}
	if p := health.Problem; p != nil {
		ready.Status = metav1.ConditionFalse
		ready.Reason = "ClusterNotReady"
		ready.Message = p.Message
		if p.Reason == problem.MemberUnreachable {
			ready.Reason = "ClusterNotReachable"
		}
	}
	return dialect.UpdateStatus(ctx, r.host, instance, func(c *cluster.Cluster) {
		c.Status.KubernetesVersion = cmp.Or(health.Version, c.Status.KubernetesVersion)
		meta.SetStatusCondition(&c.Status.Conditions, ready)
	})
}
