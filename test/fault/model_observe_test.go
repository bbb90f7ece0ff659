package fault

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/test/fault/model"
	"keyward.dev/keyward/test/harness"
)

var modelGeneratedValue = regexp.MustCompile(`[a-zA-Z0-9]{24,}`)

// modelReporter is any object that has conditions.
type modelReporter struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		ObservedGeneration int64              `json:"observedGeneration"`
		Conditions         []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// modelContent is one version of a Secret or ConfigMap, with its real values.
type modelContent struct {
	modelVersion
	secretType string
	data       model.Data
}

// modelContentOf returns false for an object that is not of this test's namespaces, or that Kubernetes puts in each.
func modelContentOf(h *harness.Harness, site model.Site, object client.Object) (modelContent, bool) {
	namespace, isOwn := strings.CutPrefix(object.GetNamespace(), h.Name("~"))
	content := modelContent{modelVersion: modelVersion{model.Path{Site: site, Namespace: namespace, Name: object.GetName()}, object.GetResourceVersion()}}
	switch object := object.(type) {
	case *corev1.Secret:
		content.secretType, content.data = string(object.Type), harness.DataOf(object)
	case *corev1.ConfigMap:
		content.path.IsConfigMap = true
		content.secretType, content.data = model.ConfigMapType, object.Data
	}
	return content, isOwn && object.GetName() != "kube-root-ca.crt"
}

// list returns the test's Secrets and ConfigMaps in a cluster.
func (c *modelCluster) list(site model.Site) map[model.Path]client.Object {
	c.T.Helper()
	objects := map[model.Path]client.Object{}
	for _, list := range []client.ObjectList{&corev1.SecretList{}, &corev1.ConfigMapList{}} {
		must(c.T, c.at(site).Client().List(c.T.Context(), list))
		must(c.T, meta.EachListItem(list, func(item runtime.Object) error {
			if content, isOwn := modelContentOf(c.Harness, site, item.(client.Object)); isOwn {
				objects[content.path] = item.(client.Object)
			}
			return nil
		}))
	}
	return objects
}

// observe reads every Secret, ConfigMap and remote secret of the test, and the status of each object that the world has.
func (c *modelCluster) observe(world *model.World) model.Observation {
	c.T.Helper()
	seen := model.Observation{Secrets: map[model.Path]model.Observed{}, Ready: map[model.Object]bool{}, Stored: map[model.Path][]string{}}
	ledgers := map[model.Path]model.Data{}
	for site := range modelNamespaces {
		for p, object := range c.list(site) {
			content, _ := modelContentOf(c.Harness, site, object)
			seen.Secrets[p] = model.Observed{Type: content.secretType, Data: c.named(content, world), Touched: !c.written[content.modelVersion]}
			ledgers[p] = content.data
		}
	}
	for _, p := range model.Remotes {
		if data, exists := c.store.read(p); exists {
			seen.Secrets[p] = model.Observed{Type: model.RemoteType, Data: c.named(modelContent{data: data}, world)}
		}
	}
	for _, p := range model.Generators {
		stored := fmt.Sprint(ledgers[model.Ledger(p)])
		for value, name := range c.names {
			if strings.Contains(stored, value) {
				seen.Stored[p] = append(seen.Stored[p], name)
			}
		}
	}
	for _, d := range c.List(string(model.SecretDeliveryKind)) {
		if d.GetDeletionTimestamp() != nil {
			seen.Finalizing = append(seen.Finalizing, d.GetNamespace()+"/"+d.GetName())
		}
	}
	for _, object := range world.Objects() {
		reporter := harness.Get[modelReporter](c.Harness, string(object.Kind), modelPath(object.Path))
		if reporter != nil && reporter.Status.ObservedGeneration == reporter.Generation {
			seen.Ready[object] = slices.ContainsFunc(reporter.Status.Conditions, func(c metav1.Condition) bool {
				return (c.Type == "Ready" || c.Type == "ReconcileSucceeded") && c.Status == metav1.ConditionTrue
			})
		}
	}
	return seen
}

// named returns the data with each generated value replaced by its name. Of a ledger it returns only what that has pulled.
func (c *modelCluster) named(content modelContent, world *model.World) model.Data {
	data := model.Data{}
	for key, text := range content.data {
		if content.secretType == model.LedgerType {
			if !strings.HasPrefix(key, "pulled.") {
				continue
			}
			key = model.FetchedKey
		}
		data[key] = modelGeneratedValue.ReplaceAllStringFunc(text, func(value string) string { return c.nameOf(value, world) })
	}
	return data
}

// nameOf gives the first new value of a generator the name that the model has
// waiting, for good. A value that nobody asked for gets none, and so fits nowhere.
func (c *modelCluster) nameOf(value string, world *model.World) string {
	if name, known := c.names[value]; known {
		return name
	}
	for generator, length := range modelValueLengths {
		if name := world.Value(generator); len(value) == length && name != "" && !slices.Contains(slices.Collect(maps.Values(c.names)), name) {
			c.names[value] = name
			return name
		}
	}
	return model.Unasked
}
