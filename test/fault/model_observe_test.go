package fault

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/test/fault/model"
	"keyward.dev/keyward/test/harness"
)

const modelUnasked = "<a value that nobody asked for>"

var modelGeneratedValue = regexp.MustCompile(`[a-zA-Z0-9]{24,}`)

// modelReporter is any object that has conditions.
type modelReporter struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		ObservedGeneration int64              `json:"observedGeneration"`
		Conditions         []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

// observe reads every Secret of the test's namespaces, and the status of each object that the world has.
func (c *modelCluster) observe(world *model.World) model.Observation {
	c.T.Helper()
	c.checkValues(world)
	seen := model.Observation{Secrets: map[model.Path]model.Observed{}, Ready: map[model.Object]bool{}}
	for path, secret := range c.Secrets(modelOwnAll(modelNamespaces)...) {
		namespace, name, _ := strings.Cut(strings.TrimPrefix(path, "~"), "/")
		p, data := model.Path{Namespace: namespace, Name: name}, harness.DataOf(secret)
		if secret.Type == model.LedgerType {
			data = nil
		}
		for key, text := range data {
			data[key] = modelGeneratedValue.ReplaceAllStringFunc(text, func(value string) string { return c.nameOf(value, world) })
		}
		seen.Secrets[p] = model.Observed{Type: string(secret.Type), Data: data, Touched: secret.ResourceVersion != c.written[p]}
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

// checkValues looks at every version of the generated Secrets, so that a value
// which changed for only a moment fails the test too.
func (c *modelCluster) checkValues(world *model.World) {
	c.T.Helper()
	for generator := range modelValueLengths {
		for _, version := range c.History(modelPath(generator)) {
			for key, text := range harness.DataOf(version) {
				if value := modelGeneratedValue.FindString(text); value != "" && c.nameOf(value, world) == modelUnasked {
					c.T.Fatalf("key %s of %s held %s, at version %s", key, generator, modelUnasked, version.ResourceVersion)
				}
			}
		}
	}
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
	return modelUnasked
}
