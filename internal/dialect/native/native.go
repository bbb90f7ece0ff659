// Package native is the dialect of Keyward's own API.
package native

import (
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube/owned"
)

const name = "native"

var (
	managedSecretAPI = owned.API{Dialect: name, Kind: "ManagedSecret"}
	deliveryAPI      = owned.API{Dialect: name, Kind: "SecretDelivery"}
)

// Dialect describes this dialect, which is always on.
func Dialect() dialect.Dialect {
	group := v1alpha1.GroupVersion.Group
	return dialect.Dialect{
		Name:        name,
		Groups:      []string{group},
		AddToScheme: runtime.NewSchemeBuilder(v1alpha1.AddToScheme),
		Rules: func() []rbacv1.PolicyRule {
			return append(dialect.OwnKinds(group, "managedsecrets", "secretdeliveries", "stores", "clusterstores", "memberclusters"),
				dialect.Annotates(group, "managedsecrets", "secretdeliveries")...)
		},
		AnnotationPrefixes: []string{dialect.KeywardAnnotations.Stem()},
		Install:            install,
		Traits:             dialect.Traits{{GroupVersionKind: v1alpha1.GroupVersion.WithKind(managedSecretAPI.Kind), Rotates: true, Renders: true}},
	}
}

func install(h *dialect.Host) []dialect.Starter {
	group := v1alpha1.GroupVersion.Group
	stores := installStores(h)
	members := &members{host: h}
	h.Members.Register(memberAPI, members)
	h.ReserveCredentials(stores.isCredential)
	moves := installMoves(h)
	authorities := &authorities{host: h}
	crd := h.CRD(group, "managedsecrets")
	managed := managedSecrets{h, crd, stores, installIssuers(h), moves, authorities, &columns{hasStatusField: crd.HasStatusField}}
	h.Produce.Register(managedSecretAPI, checkedManagedSecrets{managed})
	excluded := &exclusions{host: h, byOwner: map[owned.Owner]glob.List{}}
	delivered := deliveries{h, h.CRD(group, "secretdeliveries"), stores, members, excluded}
	h.Deliver.Register(deliveryAPI, delivered)
	installChecks(h, managed, delivered)
	// Stores and members come first: until they have synced, one that is not found may well exist.
	return []dialect.Starter{annotationChecker(h).Install(h), excluded.follow, dialect.InTurn(
		stores.follow, members.starter(), stores.followExcluded, moves.follow, authorities.follow,
		dialect.Serve(h, h.Produce, managedSecretAPI, &v1alpha1.ManagedSecret{}, retainsSecret),
		dialect.Serve(h, h.Deliver, deliveryAPI, &v1alpha1.SecretDelivery{}, retainsCopies),
	)}
}
