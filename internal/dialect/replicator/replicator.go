// Package replicator is the dialect of mittwald's kubernetes-replicator.
package replicator

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/pflag"
	rbacv1 "k8s.io/api/rbac/v1"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

const (
	name   = "replicator"
	prefix = "replicator.v1.mittwald.de/"

	replicateFrom     = prefix + "replicate-from"
	allowed           = prefix + "replication-allowed"
	allowedNamespaces = prefix + "replication-allowed-namespaces"

	replicateTo         = prefix + "replicate-to"
	replicateToMatching = prefix + "replicate-to-matching"
	stripLabels         = prefix + "strip-labels"
	keepOwners          = prefix + "keep-owner-references"

	replicatedAt      = prefix + "replicated-at"
	replicatedVersion = prefix + "replicated-from-version"
	replicatedKeys    = prefix + "replicated-keys"
)

var kindFlags = map[kube.Kind]string{
	kube.Secret: "replicate-secrets", kube.ConfigMap: "replicate-configmaps", kube.ServiceAccount: "replicate-service-accounts",
	kube.Role: "replicate-roles", kube.RoleBinding: "replicate-role-bindings",
}

// replicator translates the objects that carry its annotations.
type replicator struct {
	dialect.Annotated
	host   *dialect.Host
	owners *dialect.AnnotatedOwners

	enabled              map[kube.Kind]*bool
	allowAll, permissive bool
	exclusions           string
	excluded             []*regexp.Regexp
	grantRoles           bool
}

// Dialect describes this dialect.
func Dialect() dialect.Dialect {
	r := &replicator{enabled: map[kube.Kind]*bool{}}
	for kind := range kindFlags {
		r.enabled[kind] = new(true)
	}
	return dialect.Dialect{
		Name:               name,
		Predecessor:        "kubernetes-replicator",
		AnnotationPrefixes: []string{annotations.Stem()},
		NeverCopied:        glob.List{prefix + "*"},
		FieldManager:       "replicator",
		Flags:              r.bind,
		Kinds:              r.kinds,
		Rules:              r.rules,
		Install:            r.install,
		Args: func() []string {
			if r.grantRoles {
				return nil
			}
			return []string{"--" + kindFlags[kube.Role] + "=false", "--" + kindFlags[kube.RoleBinding] + "=false"}
		},
		ManifestFlags: func(flags *pflag.FlagSet) {
			flags.BoolVar(&r.grantRoles, "replicator-roles", false, "grant the rights to replicate Roles and RoleBindings, which include escalate and bind")
		},
	}
}

func (r *replicator) bind(flags *pflag.FlagSet) {
	for kind, flag := range kindFlags {
		flags.BoolVar(r.enabled[kind], flag, true, fmt.Sprintf("replicator: serve %ss", kind))
	}
	flags.BoolVar(&r.allowAll, "allow-all", false, "replicator: let any object be pulled, whatever its annotations say")
	flags.StringVar(&r.exclusions, "exclude-namespaces", "", "replicator: never push into namespaces that contain a match of these regular expressions")
	flags.BoolVar(&r.permissive, "replicator-permissive", false, "replicator: push over foreign objects, pull any ConfigMap, and push Roles and RoleBindings from any namespace")
	flags.Duration("resync-period", 0, "replicator: has no effect, as every change is watched")
	flags.Bool("sync-by-content", true, "replicator: has no effect, as content is always compared")
}

func (r *replicator) kinds() (kinds []kube.Kind) {
	for kind, enabled := range r.enabled {
		if *enabled {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func (r *replicator) rules() []rbacv1.PolicyRule {
	rules := []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"serviceaccounts"}, Verbs: []string{"create", "delete"}}}
	if r.grantRoles {
		group := []string{rbacv1.GroupName}
		rules = append(rules,
			rbacv1.PolicyRule{APIGroups: group, Resources: []string{"roles", "rolebindings"}, Verbs: []string{"get", "list", "watch", "create", "patch", "delete"}},
			rbacv1.PolicyRule{APIGroups: group, Resources: []string{"roles"}, Verbs: []string{"escalate", "bind"}},
			rbacv1.PolicyRule{APIGroups: group, Resources: []string{"clusterroles"}, Verbs: []string{"bind"}})
	}
	return rules
}

func (r *replicator) install(h *dialect.Host) []dialect.Starter {
	r.host = h
	r.excluded = nil
	for item := range strings.SplitSeq(r.exclusions, ",") {
		if expression, err := regexp.Compile(strings.TrimSpace(item)); err != nil {
			h.Log.Error(err, "An item of --exclude-namespaces is invalid, and excludes nothing")
		} else if expression.String() != "" {
			r.excluded = append(r.excluded, expression)
		}
	}
	for _, kind := range r.kinds() {
		h.Deliver.Register(dialect.KindAPI(name, kind), r)
	}
	dialect.CheckAnnotatedManifests(h, name, r.kinds(), r)
	r.owners = dialect.NewAnnotatedOwners(h, name, r.kinds(), func(meta *kube.Meta) (string, bool) {
		request := requestOf(meta)
		return fmt.Sprint(request, isUnclaimedCopy(meta)), request != "" || isUnclaimedCopy(meta)
	})
	open := func(context.Context) error {
		r.owners.Open()
		return nil
	}
	checker := dialect.Checker{Dialect: name, Kinds: r.kinds(), Concerns: annotations.Concerns, Check: r.check}
	return []dialect.Starter{open, checker.Install(h)}
}

func requestOf(meta *kube.Meta) string {
	return dialect.Summary(meta, replicateFrom, allowed, allowedNamespaces, replicateTo, replicateToMatching, stripLabels, keepOwners)
}

func pushes(meta *kube.Meta) bool {
	return dialect.Has(meta, replicateTo, replicateToMatching) && !dialect.Has(meta, replicateFrom)
}

// isUnclaimedCopy reports whether replicator pushed the object, and we have not taken it over.
func isUnclaimedCopy(meta *kube.Meta) bool {
	return dialect.Has(meta, replicatedVersion) && !dialect.Has(meta, replicateFrom, replicateTo, replicateToMatching, string(owned.Delivered))
}
