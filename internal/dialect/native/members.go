package native

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/tracker"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/member"
)

var memberAPI = owned.API{Dialect: name, Kind: "MemberCluster"}

// members is the registry of MemberClusters, and knows the deliveries that depend on them.
type members struct {
	host *dialect.Host
	// users links each delivery that has clusters among its destinations to its own namespace, and to metav1.NamespaceAll.
	users tracker.Tracker[owned.Owner, string]
}

func (m *members) Find(ctx context.Context, owner owned.Owner) (*member.Registration, error) {
	cluster, err := kube.Find[v1alpha1.MemberCluster](ctx, m.host.Views.Cached, "", owner.Name)
	if cluster == nil || cluster.DeletionTimestamp != nil {
		return nil, err
	}
	spec := cluster.Spec
	r := &member.Registration{Instance: memberAPI.Instance(v1alpha1.GroupVersion.String(), cluster), Member: cluster.Name}
	if spec.Kubeconfig != nil {
		r.Credential = kube.SecretRef(m.host.SystemNamespace, string(spec.Kubeconfig.Name))
	} else {
		r.Credential = kube.SecretRef(m.host.SystemNamespace, string(spec.Endpoint.Secret.Name))
	}
	r.Access = func(secret *kube.Object) (member.Access, error) {
		access, err := accessOf(spec, secret)
		access.Namespaces = slices.Sorted(slices.Values(glob.Of(spec.WatchNamespaces)))
		access.Restarts = spec.Restarts
		return access, err
	}
	r.Invalid = problem.From(checkAllowed(spec.AllowedNamespaces))
	return r, nil
}

func accessOf(spec v1alpha1.MemberClusterSpec, secret *kube.Object) (member.Access, error) {
	if spec.Endpoint != nil {
		token, err := member.Required(secret, corev1.ServiceAccountTokenKey)
		return member.Access{Server: spec.Endpoint.Server, ServerName: spec.Endpoint.TLSServerName, Token: token, CA: secret.Data[corev1.ServiceAccountRootCAKey]}, err
	}
	keys := []string{"kubeconfig", "value"}
	if spec.Kubeconfig.Key != "" {
		keys = []string{string(spec.Kubeconfig.Key)}
	}
	text, err := member.Required(secret, keys...)
	if err != nil {
		return member.Access{}, err
	}
	return member.FromKubeconfig(text, spec.Kubeconfig.Context)
}

func (m *members) Report(ctx context.Context, instance owned.Instance, health member.Health) (bool, error) {
	return dialect.UpdateStatus(ctx, m.host, instance, func(cluster *v1alpha1.MemberCluster) {
		cluster.Status.Version = cmp.Or(health.Version, cluster.Status.Version)
		cluster.Status.HubID = health.Hub
		caveat := dialect.WarningSuffix(warningsAboutAllowed(ctx, m.host, cluster.Spec.AllowedNamespaces))
		setReady(&cluster.Status.Status, cluster.Generation, health.Problem, "Reachable", health.Summary()+caveat)
	})
}

// starter sets up the watches by which a change to a member reaches the fleet and the deliveries.
func (m *members) starter() dialect.Starter {
	return dialect.InTurn(
		dialect.ServeMembers(m.host, memberAPI, &v1alpha1.MemberCluster{}, func(owned.Owner) { m.refreshUsers(metav1.NamespaceAll) }),
		func(ctx context.Context) error {
			// allowedNamespaces may select by label.
			return dialect.Watch(ctx, m.host, &corev1.Namespace{}, dialect.Handlers[*corev1.Namespace]{
				Changed: func(namespace *corev1.Namespace) { m.refreshUsers(namespace.Name) },
			})
		},
	)
}

// setUser notes whether a delivery has clusters among its destinations.
func (m *members) setUser(delivery owned.Owner, usesMembers bool) {
	if usesMembers {
		m.users.Set(delivery, delivery.Namespace, metav1.NamespaceAll)
	} else {
		m.users.Forget(delivery)
	}
}

// refreshUsers refreshes those deliveries in a namespace, or in all if it is empty.
func (m *members) refreshUsers(namespace string) {
	for _, delivery := range m.users.Dependents(namespace) {
		m.host.Deliver.Refresh(delivery)
	}
}
