package manifests

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/app/controller"
	"keyward.dev/keyward/internal/produce/account/job"
	restartable "keyward.dev/keyward/internal/rollout/workload"
)

func allow(group string, resources []string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: resources, Verbs: verbs}
}

func named(rule rbacv1.PolicyRule, names ...string) rbacv1.PolicyRule {
	rule.ResourceNames = names
	return rule
}

// rulesOf returns the rights that are needed in the whole cluster, and those needed in each watched namespace.
func rulesOf(options Options, crds []CRD) (global, local []rbacv1.PolicyRule) {
	var names []string
	clusterScoped := []string{"namespaces"}
	for _, crd := range crds {
		names = append(names, crd.Plural+"."+crd.Group)
		if !crd.Namespaced {
			clusterScoped = append(clusterScoped, crd.Plural, crd.Plural+"/status", crd.Plural+"/finalizers")
		}
	}
	global = []rbacv1.PolicyRule{
		allow("", []string{"namespaces"}, "get", "list", "watch"),
		// Events about cluster-scoped kinds go in the namespace default.
		allow("", []string{"events"}, "get", "create"),
		named(allow("apiextensions.k8s.io", []string{"customresourcedefinitions"}, "get"), names...),
	}
	local = []rbacv1.PolicyRule{
		allow("", []string{"secrets", "configmaps"}, "get", "list", "watch", "create", "patch", "delete"),
		allow("", []string{"serviceaccounts"}, "get", "list", "watch", "patch"),
		allow("", []string{"serviceaccounts/token"}, "create"),
		allow("", []string{"resourcequotas"}, "list", "watch"),
	}
	if options.Restarts {
		local = append(local, restartable.Rules()...)
	}
	if options.AccountJobs {
		local = append(local, job.Rules()...)
	}
	for _, d := range options.Dialects {
		if d.Rules == nil {
			continue
		}
		for _, rule := range d.Rules() {
			wide, narrow := rule, rule
			wide.Resources = slices.DeleteFunc(slices.Clone(rule.Resources), func(r string) bool { return !slices.Contains(clusterScoped, r) })
			narrow.Resources = slices.DeleteFunc(slices.Clone(rule.Resources), func(r string) bool { return slices.Contains(clusterScoped, r) })
			global = append(global, wide)
			local = append(local, narrow)
		}
	}
	empty := func(rule rbacv1.PolicyRule) bool { return len(rule.Resources) == 0 }
	return slices.DeleteFunc(global, empty), slices.DeleteFunc(local, empty)
}

// access returns the controller's namespace, its account and its rights.
func access(options Options, crds []CRD) []any {
	system := options.SystemNamespace
	objects := []any{
		corev1.Namespace{TypeMeta: typeOf("v1", "Namespace"), ObjectMeta: metav1.ObjectMeta{Name: system}},
		corev1.ServiceAccount{TypeMeta: typeOf("v1", "ServiceAccount"), ObjectMeta: metaOf(system, Name)},
	}
	grant := func(namespace, name string, rules []rbacv1.PolicyRule) {
		kind := "Role"
		if namespace == "" {
			kind = "ClusterRole"
		}
		// A ClusterRole has the fields of a Role, and so has its binding, so one pair of types serves for both.
		objects = append(objects, rbacv1.Role{TypeMeta: rbacType(kind), ObjectMeta: metaOf(namespace, name), Rules: rules}, rbacv1.RoleBinding{
			TypeMeta: rbacType(kind + "Binding"), ObjectMeta: metaOf(namespace, name),
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: Name, Namespace: system}},
			RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name},
		})
	}
	global, local := rulesOf(options, crds)
	if len(options.WatchNamespaces) == 0 {
		global = append(global, local...)
	}
	grant("", Name, global)
	grant(system, Name, []rbacv1.PolicyRule{
		allow("coordination.k8s.io", []string{"leases"}, "get", "create", "update"),
		named(allow("", []string{"configmaps"}, "update"), controller.SettingsName),
	})
	for _, namespace := range options.WatchNamespaces {
		grant(namespace, Name+"-watch", local)
	}
	return objects
}

// usersRoles lets a namespace's editors and viewers use the namespaced native kinds.
func usersRoles(crds []CRD) []any {
	var plurals []string
	for _, crd := range crds {
		if crd.Group == v1alpha1.GroupVersion.Group && crd.Namespaced {
			plurals = append(plurals, crd.Plural)
		}
	}
	role := func(into string, verbs ...string) rbacv1.ClusterRole {
		meta := metaOf("", Name+"-"+into)
		meta.Labels["rbac.authorization.k8s.io/aggregate-to-"+into] = "true"
		return rbacv1.ClusterRole{TypeMeta: rbacType("ClusterRole"), ObjectMeta: meta, Rules: []rbacv1.PolicyRule{allow(v1alpha1.GroupVersion.Group, plurals, verbs...)}}
	}
	return []any{role("view", "get", "list", "watch"), role("edit", "create", "update", "patch", "delete", "deletecollection")}
}

func typeOf(apiVersion, kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}
}

func rbacType(kind string) metav1.TypeMeta { return typeOf(rbacv1.SchemeGroupVersion.String(), kind) }

func metaOf(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"app.kubernetes.io/name": Name}}
}
