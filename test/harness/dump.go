package harness

import (
	"context"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Load recreates what a dump of another cluster holds, with status, field
// managers and owners as they were. Each name that starts with stem gets a ~.
func (h *Harness) Load(file, stem string) {
	h.T.Helper()
	text, err := os.ReadFile(file)
	must(h.T, err)
	h.LoadText(strings.ReplaceAll(string(text), stem, h.Name("~"+stem)))
}

// LoadText is Load for a dump that keeps its names. An owner must come before what it owns.
func (h *Harness) LoadText(dump string) {
	h.T.Helper()
	lists, err := Decode(dump)
	must(h.T, err)
	list, err := lists[0].ToList()
	must(h.T, err)

	ctx, uids := context.Background(), map[types.UID]types.UID{}
	// Owners first, since their UIDs are new.
	for _, owned := range []bool{false, true} {
		for _, object := range list.Items {
			owners := object.GetOwnerReferences()
			if len(owners) > 0 != owned {
				continue
			}
			for i := range owners {
				owners[i].UID = uids[owners[i].UID]
			}
			object, old := object.DeepCopy(), object.GetUID()
			status, hasStatus, _ := unstructured.NestedMap(object.Object, "status")
			object.SetOwnerReferences(owners)
			object.SetResourceVersion("")
			must(h.T, h.Client().Create(ctx, object))
			uids[old] = object.GetUID()
			if hasStatus && object.GetKind() != "Namespace" {
				object.Object["status"] = status
				must(h.T, h.Client().Status().Update(ctx, object))
			}
		}
	}
}

// Secrets returns the Secrets of namespaces by path, with ~ for the test's prefix.
func (h *Harness) Secrets(namespaces ...string) map[string]*corev1.Secret {
	h.T.Helper()
	secrets := map[string]*corev1.Secret{}
	for _, namespace := range namespaces {
		var list corev1.SecretList
		must(h.T, h.Client().List(context.Background(), &list, client.InNamespace(h.Name(namespace))))
		for _, secret := range list.Items {
			secrets[namespace+"/"+secret.Name] = &secret
		}
	}
	return secrets
}
