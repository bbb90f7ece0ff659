package secretgen

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/api/compat/secretgen/sharing"
)

func TestAnExportAffectsTheNamespacesThatItPermittedOrPermits(t *testing.T) {
	to := func(namespaces ...string) *sharing.SecretExport {
		export := &sharing.SecretExport{ObjectMeta: metav1.ObjectMeta{Namespace: "registry", Name: "login"}}
		export.Spec.ToNamespaces = namespaces
		return export
	}
	selecting := to()
	selecting.Spec.ToNamespacesSelector = []sharing.Requirement{{Key: "metadata.labels.team", Operator: metav1.LabelSelectorOpExists}}
	single := to("b")
	single.Spec.ToNamespace = "c"
	another := to("c")
	another.Name = "another"

	var reach exportReach
	for _, step := range []struct {
		name     string
		apply    func(*sharing.SecretExport) sets.Set[string]
		export   *sharing.SecretExport
		affected string
	}{
		{"a new export", reach.update, to("a"), "a"},
		{"another export", reach.update, another, "c"},
		{"a new weight", reach.update, to("a"), "a"},
		{"another namespace", reach.update, to("b"), "a b"},
		{"toNamespace", reach.update, single, "b c"},
		{"a wildcard", reach.update, to("*"), "* b c"},
		{"the end of the wildcard", reach.update, to("a"), "* a"},
		{"an invalid spec", reach.update, to("b", ""), "a"},
		{"a selector", reach.update, selecting, "*"},
		{"the end of the selector", reach.update, to("b"), "* b"},
		{"a deletion whose last edit was missed", reach.remove, to("a"), "b"},
		{"the export again", reach.update, to("c"), "c"},
	} {
		if got := strings.Join(sets.List(step.apply(step.export)), " "); got != step.affected {
			t.Errorf("%s affects %q, want %q", step.name, got, step.affected)
		}
	}
}
