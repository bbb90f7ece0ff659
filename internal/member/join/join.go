// Package join gives a hub an account on a member and registers that, with the
// caller's own rights on both. Every step can be repeated.
package join

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/kube"
)

// joined marks all that Join makes, on both sides, with the account as namespace/name.
// It is also a label, by which an account's Roles are found.
const joined = kube.Domain + "joined"

// Clusters is the two sides.
type Clusters struct {
	Hub client.Client
	// Member is nil if it is gone for good.
	Member client.Client
	// SystemNamespace is the hub's.
	SystemNamespace string
}

// Request is one member to join.
type Request struct {
	Name string
	// Namespace is where a new account is created on the member.
	Namespace string
	// Config is how the caller reaches the member, and Server, unless empty, how the hub does.
	Config *rest.Config
	Server string
	// CA and TLSServerName, unless empty, are how the hub checks that server.
	CA            []byte
	TLSServerName string
	Labels        map[string]string
	// Amend changes the spec. Fields that it does not set keep their values, since narrowing them would remove copies.
	Amend func(*v1alpha1.MemberClusterSpec)
	// RestartRules is the rights on workloads and pods to grant if the spec allows restarts.
	RestartRules []rbacv1.PolicyRule
}

func credentialName(member string) string { return "member-" + member }

// Join returns the MemberCluster once it exists.
func (c Clusters) Join(ctx context.Context, r Request) (*v1alpha1.MemberCluster, error) {
	cluster, acc, err := c.find(ctx, r.Name, r.Namespace)
	if err != nil {
		return nil, err
	}
	hasAccount, err := acc.exists(ctx)
	if err != nil {
		return nil, err
	}
	endpoint := &v1alpha1.Endpoint{Server: cmp.Or(r.Server, r.Config.Host), TLSServerName: r.TLSServerName}
	endpoint.Secret.Name = v1alpha1.ObjectName(credentialName(r.Name))
	last := cluster.Spec.Endpoint
	keepsServer := last != nil && r.Server == ""
	if keepsServer {
		if !hasAccount && last.Server != endpoint.Server {
			return nil, fmt.Errorf("%s is the name of another cluster, at %s; unjoin that, or choose another name", r.Name, last.Server)
		}
		endpoint = last.DeepCopy()
		endpoint.TLSServerName = cmp.Or(r.TLSServerName, last.TLSServerName)
	}
	r.Amend(&cluster.Spec)
	if cluster.Spec.CreateNamespaces && len(cluster.Spec.WatchNamespaces) > 0 {
		return nil, errors.New("an account with rights in a few namespaces cannot create one; leave out --watch-namespaces, or set --create-namespaces=false")
	}
	cluster.Spec.Endpoint = endpoint
	cluster.Spec.Kubeconfig = nil
	cluster.Labels = merged(cluster.Labels, r.Labels)
	cluster.Annotations = merged(cluster.Annotations, map[string]string{joined: acc.String()})

	// Nothing is made on the member unless the hub will take it.
	dryRun := Clusters{Hub: client.NewDryRunClient(c.Hub), SystemNamespace: c.SystemNamespace}
	tried := cluster.DeepCopy()
	if err := dryRun.register(ctx, tried, acc, nil); err != nil {
		return nil, err
	}
	if cluster.Spec.Restarts && !tried.Spec.Restarts {
		return nil, errors.New("the hub's CRD of MemberCluster is an earlier release's, and has no field restarts; upgrade the CRDs")
	}
	token, err := acc.grant(ctx, cluster.Spec, r.RestartRules)
	if err != nil {
		return nil, fmt.Errorf("on the member: %w", err)
	}
	sources, err := r.trustSources(endpoint.Server, token.Data[corev1.ServiceAccountRootCAKey])
	if err != nil {
		return nil, err
	}
	if keepsServer {
		sources.registered, err = c.registeredTrust(ctx, r.Name, last)
		if err != nil {
			return nil, err
		}
		if sources.registered == nil {
			sources.chosen.name = endpoint.TLSServerName // the MemberCluster still has that
		}
	}
	chosen := choose(ctx, endpoint.Server, sources.candidates())
	endpoint.TLSServerName = chosen.name
	credential := map[string][]byte{corev1.ServiceAccountTokenKey: token.Data[corev1.ServiceAccountTokenKey], corev1.ServiceAccountRootCAKey: chosen.ca}
	return cluster, c.register(ctx, cluster, acc, credential)
}

func (r Request) trustSources(server string, membersCA []byte) (trustSources, error) {
	config := rest.CopyConfig(r.Config)
	if err := rest.LoadTLSFiles(config); err != nil {
		return trustSources{}, err
	}
	if config.Insecure {
		config.CAData = membersCA
	}
	return trustSources{
		context: trust{config.CAData, config.ServerName}, sameServer: server == config.Host,
		membersCA: membersCA, chosen: trust{r.CA, r.TLSServerName},
	}, nil
}

// registeredTrust is nil if the credential has gone from the hub.
func (c Clusters) registeredTrust(ctx context.Context, member string, endpoint *v1alpha1.Endpoint) (*trust, error) {
	credential, err := kube.Find[corev1.Secret](ctx, c.Hub, c.SystemNamespace, credentialName(member))
	if err != nil {
		return nil, fmt.Errorf("on the hub: %w", err)
	}
	if credential == nil {
		return nil, nil
	}
	return &trust{credential.Data[corev1.ServiceAccountRootCAKey], endpoint.TLSServerName}, nil
}

// find returns the MemberCluster, which is new if there is none, and the account that goes with it.
func (c Clusters) find(ctx context.Context, name, namespace string) (*v1alpha1.MemberCluster, account, error) {
	acc := account{client: c.Member}
	cluster, err := kube.Find[v1alpha1.MemberCluster](ctx, c.Hub, "", name)
	switch {
	case meta.IsNoMatchError(err):
		return nil, acc, errors.New("the hub has no MemberCluster CRD; apply `keyward manifests` there")
	case err != nil:
		return nil, acc, fmt.Errorf("on the hub: %w", err)
	case cluster != nil && cluster.Annotations[joined] == "":
		return nil, acc, fmt.Errorf("MemberCluster %s was not made by `keyward join`; edit or delete it with kubectl", name)
	case cluster != nil:
		acc.Namespace, acc.Name, _ = strings.Cut(cluster.Annotations[joined], "/")
		return cluster, acc, nil
	}
	var system corev1.Namespace
	if err := c.Hub.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system); err != nil {
		return nil, acc, fmt.Errorf("on the hub: %w", err)
	}
	acc.Namespace, acc.Name = namespace, accountName(system.UID, name)
	return &v1alpha1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Name: name}}, acc, nil
}

func (c Clusters) register(ctx context.Context, cluster *v1alpha1.MemberCluster, acc account, credential map[string][]byte) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: c.SystemNamespace, Name: credentialName(cluster.Name)}}
	err := acc.put(ctx, c.Hub, secret, func() { secret.Data = credential })
	if err == nil && cluster.ResourceVersion == "" {
		err = c.Hub.Create(ctx, cluster)
	} else if err == nil {
		// Only our fields are patched, since the controller may be writing the status.
		now := &v1alpha1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Name: cluster.Name}}
		_, err = controllerutil.CreateOrPatch(ctx, c.Hub, now, func() error {
			now.Spec, now.Labels = cluster.Spec, cluster.Labels
			return nil
		})
		*cluster = *now
	}
	if err != nil {
		return fmt.Errorf("on the hub: %w", err)
	}
	return nil
}

// Unjoin removes what Join made, except for the account's namespace. If removalTimeout is not
// zero, it first has the copies on the member removed, and waits that long. Otherwise they stay.
func (c Clusters) Unjoin(ctx context.Context, name, namespace string, removalTimeout time.Duration) error {
	cluster, acc, err := c.find(ctx, name, namespace)
	if err != nil {
		return err
	}
	hasAccount := false
	if c.Member != nil {
		hasAccount, err = acc.exists(ctx)
		if err != nil {
			return err
		}
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: c.SystemNamespace, Name: credentialName(name)}}
	switch registered := cluster.UID != ""; {
	case !registered && !hasAccount:
		return fmt.Errorf("there is no member %s", name)
	case c.Member != nil && !hasAccount:
		return fmt.Errorf("that cluster has no account %s, so it may not be %s; check --member-context, or use --hub-only", acc, name)
	}
	if removalTimeout > 0 {
		if err := c.removeCopies(ctx, cluster, removalTimeout); err != nil {
			return err
		}
	}
	// The member is removed from the hub first, so that the controller never sees its rights vanish.
	if err := errors.Join(acc.remove(ctx, c.Hub, cluster), acc.remove(ctx, c.Hub, secret)); err != nil {
		return fmt.Errorf("on the hub: %w", err)
	}
	if c.Member == nil {
		return nil
	}
	if err := acc.revoke(ctx); err != nil {
		return fmt.Errorf("on the member: %w", err)
	}
	return nil
}

func merged(entries, more map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, entries)
	maps.Copy(all, more)
	return all
}
