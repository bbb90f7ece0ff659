package externalsecrets

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	generatorsapi "keyward.dev/keyward/api/compat/externalsecrets/generators"
	"keyward.dev/keyward/internal/dialect"
)

var (
	servedKinds    = []string{"externalsecrets", "clusterexternalsecrets", "secretstores", "clustersecretstores", "pushsecrets", "clusterpushsecrets"}
	generatorKinds = []string{
		"passwords", "uuids", "sshkeys", "ecrauthorizationtokens", "stssessiontokens", "gcraccesstokens",
		"acraccesstokens", "githubaccesstokens", "vaultdynamicsecrets", "clustergenerators",
	}
)

func rules() []rbacv1.PolicyRule {
	group := api.GroupVersion.Group
	return slices.Concat(
		dialect.OwnKinds(group, servedKinds...),
		dialect.Annotates(group, servedKinds...),
		dialect.Controls(group, "externalsecrets", "clusterexternalsecrets", "clusterpushsecrets"),
		[]rbacv1.PolicyRule{
			// A ClusterExternalSecret and a ClusterPushSecret keep one of these in each namespace.
			{APIGroups: []string{group}, Resources: []string{"externalsecrets", "pushsecrets"}, Verbs: []string{"create", "update", "delete"}},
			{APIGroups: []string{generatorsapi.GroupVersion.Group}, Resources: generatorKinds, Verbs: []string{"get", "list", "watch"}},
			// The operator leaves finalizers on these two.
			{APIGroups: []string{generatorsapi.GroupVersion.Group}, Resources: []string{"generatorstates"}, Verbs: []string{"list", "watch", "patch"}},
			{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: []string{"patch"}},
		},
	)
}
