package native

import (
	"cmp"
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/index"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/member"
)

var memberAPI = owned.API{Dialect: name, Kind: "MemberCluster"}

// members is the registry of MemberClusters, and knows the deliveries that depend on them.
type members struct {
	host *dialect.Host

	mu sync.Mutex
	// users is by namespace.
	users index.Index[string, owned.Owner]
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
		cluster.Status.Version, cluster.Status.HubID = cmp.Or(health.Version, cluster.Status.Version), health.Hub
		caveat := dialect.WarningSuffix(warningsAboutAllowed(ctx, m.host, cluster.Spec.AllowedNamespaces))
		setReady(&cluster.Status.Status, cluster.Generation, health.Problem, "Reachable", health.Summary()+caveat)
	})
}

// starter sets up the watches by which a change to a member reaches the fleet and the deliveries.
func (m *members) starter() dialect.Starter {
	return dialect.InTurn(
		dialect.ServeMembers(m.host, memberAPI, &v1alpha1.MemberCluster{}, func(owned.Owner) { m.wake(nil) }),
		func(ctx context.Context) error {
			// allowedNamespaces may go by label.
			return dialect.Watch(ctx, m.host, &corev1.Namespace{}, dialect.Handlers[*corev1.Namespace]{Changed: m.wake})
		},
	)
}

// use notes whether a delivery has clusters among its destinations.
func (m *members) use(user owned.Owner, uses bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if uses {
		m.users.Add(user.Namespace, user)
	} else {
		m.users.Remove(user.Namespace, user)
	}
}

// wake refreshes those deliveries in a namespace, or in all if it is nil.
func (m *members) wake(namespace *corev1.Namespace) {
	m.mu.Lock()
	defer m.mu.Unlock()
	concerned := m.users
	if namespace != nil {
		concerned = map[string]sets.Set[owned.Owner]{namespace.Name: m.users[namespace.Name]}
	}
	for _, users := range concerned {
		for user := range users {
			m.host.Deliver.Refresh(user)
		}
	}
}
