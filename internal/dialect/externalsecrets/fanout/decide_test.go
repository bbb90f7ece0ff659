package fanout

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
)

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	object := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func parentWith(t *testing.T, annotations, spec string) *parent {
	t.Helper()
	object := parse[api.ClusterExternalSecret](t, fmt.Sprintf(
		"{metadata: {name: app, uid: now, annotations: {%s}}, spec: {externalSecretSpec: {refreshInterval: 1h}, %s}}", annotations, spec))
	return newParent(externalSecrets{}, operator.ClusterExternalSecret.Instance(api.GroupVersion.String(), object), object)
}

func controlledBy(apiVersion, name, uid string) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: ClusterExternalSecret, name: %s, uid: %s, controller: true}]", apiVersion, name, uid)
}

func TestDecide(t *testing.T) {
	const shop, leaving = "labels: {team: a}", `deletionTimestamp: "2026-01-01T00:00:00Z"`
	ours := controlledBy("external-secrets.io/v1", "app", "now")
	for name, c := range map[string]struct {
		spec, namespace string
		// child is the existing one's metadata, if there is one.
		child, interval string
		want            action
	}{
		"a named namespace":           {spec: "namespaces: [shop]", want: create},
		"the single selector":         {spec: "namespaceSelector: {matchLabels: {team: a}}", namespace: shop, want: create},
		"the second of two selectors": {spec: "namespaceSelectors: [{matchLabels: {team: b}}, {matchLabels: {team: a}}]", namespace: shop, want: create},
		"an empty selector":           {spec: "namespaceSelectors: [{}]", want: create},
		"no choice at all":            {want: ignore},
		"a namespace that is leaving": {spec: "namespaces: [shop]", namespace: leaving, want: ignore},

		"a child that is right":         {spec: "namespaces: [shop]", child: ours, want: keep},
		"a reference of an old version": {spec: "namespaces: [shop]", child: controlledBy("external-secrets.io/v1beta1", "app", "now"), want: keep},
		"a request on the child":        {spec: "namespaces: [shop]", child: ours + ", annotations: {force-sync: '1', keyward.dev/rotate: a}", want: keep},
		"another annotation":            {spec: "namespaces: [shop]", child: ours + ", annotations: {a: b}", want: update},
		"an edited spec":                {spec: "namespaces: [shop]", child: ours, interval: "2h", want: update},
		"a restored parent":             {spec: "namespaces: [shop]", child: controlledBy("external-secrets.io/v1", "app", "before"), want: update},

		"a child of nobody":         {spec: "namespaces: [shop]", child: "labels: {}", want: refuse},
		"a child of another parent": {spec: "namespaces: [shop]", child: controlledBy("external-secrets.io/v1", "other", "now"), want: refuse},
		"a parent of another group": {spec: "namespaces: [shop]", child: controlledBy("example.test/v1", "app", "now"), want: refuse},
		"a child that is leaving":   {spec: "namespaces: [shop]", child: ours + ", " + leaving, want: refuse},

		"a namespace that is no longer chosen": {spec: "namespaces: [blog]", child: ours, want: remove},
		"a former name":                        {spec: "namespaces: [shop], externalSecretName: new", child: ours, want: remove},
		"someone else's, and not wanted":       {spec: "namespaces: [blog]", child: "labels: {}", want: ignore},
		"an invalid selector":                  {spec: "namespaceSelectors: [{matchExpressions: [{key: a, operator: Near}]}]", child: ours, want: ignore},
		"an invalid name":                      {spec: "namespaces: [shop], externalSecretName: Not_A_Name", child: ours, want: ignore},
	} {
		t.Run(name, func(t *testing.T) {
			var existing client.Object
			if c.child != "" {
				child := parse[api.ExternalSecret](t, "{metadata: {namespace: shop, name: app, "+c.child+"}, spec: {refreshInterval: 1h}}")
				if c.interval != "" {
					child.Spec.RefreshInterval = api.Duration(c.interval)
				}
				existing = child
			}
			p, namespace := parentWith(t, "", c.spec), parse[corev1.Namespace](t, "metadata: {name: shop, "+c.namespace+"}")
			d := p.decide(namespace, "app", existing)
			if d.action != c.want {
				t.Fatalf("the action is %d, want %d", d.action, c.want)
			}
			if d.action == create || d.action == update {
				if again := p.decide(namespace, "app", d.child); again.action != keep {
					t.Errorf("after the write the action is %d, want keep", again.action)
				}
			}
		})
	}
}

func TestAChildGetsItsMetadataAndOneOfItsParentsAnnotations(t *testing.T) {
	p := parentWith(t, "external-secrets.io/force-sync: '7', other: x", "namespaces: [shop], externalSecretMetadata: {labels: {l: v}, annotations: {a: v}}")
	child := p.decide(parse[corev1.Namespace](t, "metadata: {name: shop}"), "app", nil).child
	want := parse[api.ExternalSecret](t, `
metadata:
  namespace: shop
  name: app
  labels: {l: v}
  annotations: {a: v, external-secrets.io/force-sync: "7"}
  ownerReferences: [{apiVersion: external-secrets.io/v1, kind: ClusterExternalSecret, name: app, uid: now, controller: true, blockOwnerDeletion: true}]
spec: {refreshInterval: 1h}`)
	if diff := cmp.Diff(client.Object(want), child); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestReadyMeansThatEveryChildIs(t *testing.T) {
	kept := func(conditions string) decision {
		return decision{action: keep, child: parse[api.ExternalSecret](t, "status: {conditions: ["+conditions+"]}")}
	}
	for name, c := range map[string]struct {
		second      decision
		failure     *problem.Problem
		message     string
		provisioned int
	}{
		"both are ready":   {second: kept("{type: Ready, status: 'True'}"), provisioned: 2},
		"one fails":        {second: kept("{type: Ready, status: 'False', message: no store}"), provisioned: 2, message: someFailed + ": 1 in all; the first is b: no store"},
		"one has no state": {second: kept(""), provisioned: 2, message: "waiting for the first sync in b"},
		"one is to come":   {second: decision{action: create}, provisioned: 1, message: "waiting for the first sync in b"},
		"one was refused":  {second: decision{action: create}, failure: problem.Retry(problem.APIError, "quota"), provisioned: 1, message: someFailed + ": 1 in all; the first is b: quota"},
	} {
		t.Run(name, func(t *testing.T) {
			var sum tally
			sum.add(externalSecrets{}, "a", kept("{type: Ready, status: 'True'}"), nil)
			sum.add(externalSecrets{}, "b", c.second, c.failure)
			status := sum.status()
			ready := operator.ReadyIn(status.Conditions)
			if ready.Message != c.message || (ready.Status == corev1.ConditionTrue) != (c.message == "") || len(status.ProvisionedNamespaces) != c.provisioned {
				t.Errorf("the status is %+v, want the message %q and %d namespaces", status, c.message, c.provisioned)
			}
		})
	}
}

func TestStatusStaysSmallWhenEveryNamespaceFails(t *testing.T) {
	var sum tally
	for i := range 10_000 {
		sum.fail(fmt.Sprintf("namespace-%d", i), strings.Repeat("x", 1000))
	}
	text, err := yaml.Marshal(sum.status())
	if err != nil || len(text) > 512<<10 {
		t.Errorf("the status has %d bytes, %v", len(text), err)
	}
}
