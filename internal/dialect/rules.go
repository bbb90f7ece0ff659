package dialect

import rbacv1 "k8s.io/api/rbac/v1"

// OwnKinds returns the rules for serving kinds of one group, by their plurals.
func OwnKinds(group string, plurals ...string) []rbacv1.PolicyRule {
	return append(allow(group, plurals, "", "get", "list", "watch"), allow(group, plurals, "/status", "update")...)
}

// Controls returns the rules for naming objects of these kinds as a Secret's
// controller, where the cluster enforces ownerReference permissions.
func Controls(group string, plurals ...string) []rbacv1.PolicyRule {
	return allow(group, plurals, "/finalizers", "update")
}

// Annotates returns the rules for setting annotations and finalizers on objects of these kinds.
func Annotates(group string, plurals ...string) []rbacv1.PolicyRule {
	return allow(group, plurals, "", "patch")
}

func allow(group string, plurals []string, subresource string, verbs ...string) []rbacv1.PolicyRule {
	rule := rbacv1.PolicyRule{APIGroups: []string{group}, Verbs: verbs}
	for _, plural := range plurals {
		rule.Resources = append(rule.Resources, plural+subresource)
	}
	return []rbacv1.PolicyRule{rule}
}
