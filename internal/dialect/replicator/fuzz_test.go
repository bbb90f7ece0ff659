package replicator

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/kube"
)

func FuzzAnnotations(f *testing.F) {
	f.Add("true", "shop,team-[0-9]+", "env=prod")
	f.Add(" T", "sho", "!env")
	f.Add("yes", ".*", "env in (")
	f.Add("true", "(,,", ",")
	f.Fuzz(func(t *testing.T, isAllowed, namespaces, selector string) {
		source := &kube.Meta{Ref: kube.SecretRef("data", "db"), Annotations: map[string]string{
			allowed: isAllowed, allowedNamespaces: namespaces, replicateTo: namespaces, replicateToMatching: selector,
		}}
		r := &replicator{}
		isListed := listed(patternsOf(source, replicateTo), "shop")
		if isListed && strings.Trim(namespaces, ", ") == "" {
			t.Errorf("the empty list %q has a namespace", namespaces)
		}
		if r.permits(source, "shop") && (!isListed || !strings.ContainsAny(isAllowed, "1tT")) {
			t.Errorf("%q and %q let a namespace pull", isAllowed, namespaces)
		}
		to := r.reachOf(source)
		_, unreadable := pattern.ParseSelector(selector)
		// A reach that is not partial has the copies outside it deleted.
		if unreadable != nil && (!to.partial || to.has(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}) != isListed) {
			t.Errorf("the selector %q cannot be read, and counts", selector)
		}
	})
}
