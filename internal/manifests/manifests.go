// Package manifests builds what has to be applied to a cluster for Keyward to run there.
package manifests

import (
	"embed"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"keyward.dev/keyward/internal/controller"
	"keyward.dev/keyward/internal/dialect"
)

// Name is the name of the account, and of its roles.
const Name = "keyward"

// crds has a file for each CRD, called group_plural.yaml.
//
//go:embed crds/*.yaml
var crds embed.FS

//go:embed guard.yaml
var guard string

// Options say what to print.
type Options struct {
	Dialects        []dialect.Dialect
	SystemNamespace string
	CRDsOnly        bool
	// Restarts adds the rights on workloads.
	Restarts bool
	// Guard adds the admission policy that keeps delivered keys through a sync.
	Guard bool
}

// Write prints the manifests as a YAML stream.
func Write(w io.Writer, options Options) error {
	var crdNames []string
	for _, d := range options.Dialects {
		for _, group := range d.Groups {
			files, err := fs.Glob(crds, "crds/"+group+"_*.yaml")
			if err != nil {
				return err
			}
			for _, file := range files {
				if err := copyFile(w, file); err != nil {
					return err
				}
				_, plural, _ := strings.Cut(strings.TrimSuffix(file, ".yaml"), "_")
				crdNames = append(crdNames, plural+"."+group)
			}
		}
	}
	if options.Guard {
		// Those placeholders have no mark of ours, so the guard could undo secretgen-controller's own writes.
		serves := slices.ContainsFunc(options.Dialects, func(d dialect.Dialect) bool { return d.Name == "secretgen" })
		if _, err := io.WriteString(w, strings.Replace(guard, "SERVES_SECRETGEN", strconv.FormatBool(serves), 1)); err != nil {
			return err
		}
	}
	if options.CRDsOnly {
		return nil
	}
	for _, object := range access(options, crdNames) {
		text, err := yaml.Marshal(object)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "---\n%s", text); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(w io.Writer, name string) error {
	text, err := crds.ReadFile(name)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

// access returns the controller's account and its rights.
func access(options Options, crdNames []string) []any {
	rules := []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"secrets", "configmaps"}, Verbs: []string{"get", "list", "watch", "create", "patch", "delete"}},
		{APIGroups: []string{""}, Resources: []string{"namespaces", "serviceaccounts"}, Verbs: []string{"get", "list", "watch"}},
		{APIGroups: []string{""}, Resources: []string{"serviceaccounts"}, Verbs: []string{"patch"}},
		{APIGroups: []string{""}, Resources: []string{"serviceaccounts/token"}, Verbs: []string{"create"}},
		{APIGroups: []string{""}, Resources: []string{"resourcequotas"}, Verbs: []string{"list", "watch"}},
		{APIGroups: []string{""}, Resources: []string{"events"}, Verbs: []string{"get", "create"}},
		{APIGroups: []string{"apiextensions.k8s.io"}, Resources: []string{"customresourcedefinitions"}, ResourceNames: crdNames, Verbs: []string{"get"}},
	}
	if options.Restarts {
		rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{"apps"}, Resources: []string{"deployments", "statefulsets", "daemonsets"}, Verbs: []string{"get", "list", "watch", "patch"}})
	}
	for _, d := range options.Dialects {
		if d.Rules != nil {
			rules = append(rules, d.Rules()...)
		}
	}
	lease := []rbacv1.PolicyRule{{APIGroups: []string{"coordination.k8s.io"}, Resources: []string{"leases"}, Verbs: []string{"get", "create", "update"}},
		{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{controller.SettingsName}, Verbs: []string{"update"}}}

	core := func(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }
	rbac := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
	}
	global, local := metav1.ObjectMeta{Name: Name}, metav1.ObjectMeta{Name: Name, Namespace: options.SystemNamespace}
	account := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: Name, Namespace: options.SystemNamespace}}
	return []any{
		corev1.Namespace{TypeMeta: core("Namespace"), ObjectMeta: metav1.ObjectMeta{Name: options.SystemNamespace}},
		corev1.ServiceAccount{TypeMeta: core("ServiceAccount"), ObjectMeta: local},
		rbacv1.ClusterRole{TypeMeta: rbac("ClusterRole"), ObjectMeta: global, Rules: rules},
		rbacv1.ClusterRoleBinding{TypeMeta: rbac("ClusterRoleBinding"), ObjectMeta: global, Subjects: account,
			RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: Name}},
		rbacv1.Role{TypeMeta: rbac("Role"), ObjectMeta: local, Rules: lease},
		rbacv1.RoleBinding{TypeMeta: rbac("RoleBinding"), ObjectMeta: local, Subjects: account,
			RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: Name}},
	}
}
