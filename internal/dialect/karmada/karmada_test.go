package karmada

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"keyward.dev/keyward/api/compat/karmada/cluster"
	api "keyward.dev/keyward/api/compat/karmada/policy"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// policyOf reads "namespace/name selector; more".
func policyOf(t *testing.T, text string) *policy {
	t.Helper()
	path, rest, _ := strings.Cut(text, " ")
	namespace, name, _ := strings.Cut(path, "/")
	selector, more, _ := strings.Cut(rest, ";")
	return newPolicy(
		owned.Instance{Owner: policyAPI.Owner(namespace, name)},
		parse[api.Spec](t, fmt.Sprintf("{resourceSelectors: [{apiVersion: v1, kind: Secret, %s}], %s}", selector, more)),
	)
}

func TestWhichPolicyWins(t *testing.T) {
	const labelled, preempts = "labelSelector: {matchLabels: {app: shop}}", "; priority: 1, preemption: Always"
	for name, test := range map[string]struct {
		policies   []string
		claim      map[string]string
		preemption bool
		want       string
	}{
		"none matches":                  {policies: []string{"data/a name: other", "data/b labelSelector: {matchLabels: {app: x}}", "/c namespace: other"}},
		"never outside its namespace":   {policies: []string{"other/a namespace: data", "data/b namespace: other"}},
		"namespaced before priority":    {policies: []string{"/a name: db; priority: 9", "data/b"}, want: "b"},
		"priority before precision":     {policies: []string{"data/a name: db", "data/b ; priority: 1"}, want: "b"},
		"name before label":             {policies: []string{"data/a " + labelled, "data/b name: db"}, want: "b"},
		"label before kind":             {policies: []string{"data/a", "data/b " + labelled}, want: "b"},
		"then the alphabet":             {policies: []string{"data/b", "data/a"}, want: "a"},
		"a name ignores the selector":   {policies: []string{"data/a name: db, labelSelector: {matchLabels: {app: x}}"}, want: "a"},
		"a bad selector holds back":     {policies: []string{"/a", "data/b labelSelector: {matchExpressions: [{key: a, operator: Near}]}"}, want: "b"},
		"a claim stands":                {policies: []string{"/a", "data/b name: db" + preempts}, claim: map[string]string{clusterClaimName: "a"}, want: "a"},
		"unless it no longer matches":   {policies: []string{"/a name: other", "data/b"}, claim: map[string]string{clusterClaimName: "a"}, want: "b"},
		"or is preempted":               {policies: []string{"data/a", "data/b name: db" + preempts}, claim: map[string]string{claimName: "a"}, preemption: true, want: "b"},
		"which takes a name":            {policies: []string{"data/a", "data/b " + preempts}, claim: map[string]string{claimName: "a"}, preemption: true, want: "a"},
		"and a higher rank":             {policies: []string{"data/a", "/b name: db" + preempts}, claim: map[string]string{claimName: "a"}, preemption: true, want: "a"},
		"a claim is for one kind alone": {policies: []string{"data/a", "data/b"}, claim: map[string]string{clusterClaimName: "b"}, want: "a"},
	} {
		var policies []*policy
		for _, text := range test.policies {
			policies = append(policies, policyOf(t, text))
		}
		got, template := "", &kube.Meta{Ref: kube.SecretRef("data", "db"), Labels: map[string]string{"app": "shop"}, Annotations: test.claim}
		if p := choose(policies, template, test.preemption); p != nil {
			got = p.Name
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestPlacement(t *testing.T) {
	clusters := parse[[]cluster.Cluster](t, `
- {metadata: {name: a, labels: {env: prod}}, spec: {syncMode: Push, provider: aws, zones: [z1, z2]}}
- {metadata: {name: b}, spec: {syncMode: Push, zone: z2, taints: [{key: cluster.karmada.io/not-ready, effect: NoSchedule}, {key: x, effect: PreferNoSchedule}]}}
- {metadata: {name: c}, spec: {syncMode: Push, taints: [{key: gpu, value: "yes", effect: NoExecute}]}}`)
	field := func(test string) string {
		return "clusterAffinity: {fieldSelector: {matchExpressions: [{" + test + "}]}}"
	}
	for placement, want := range map[string]string{
		"":                                    "[a b] [c]",
		"clusterAffinity: {clusterNames: []}": "[a b] [c]",
		"clusterAffinity: {clusterNames: [a, b], exclude: [a]}":                                                           "[b] []",
		"clusterAffinity: {clusterNames: [b], labelSelector: {matchLabels: {env: prod}}}":                                 "[] []",
		"clusterTolerations: [{key: gpu, value: 'yes'}]":                                                                  "[a b c] []",
		"clusterTolerations: [{key: gpu, value: 'no'}]":                                                                   "[a b] [c]",
		field("key: zone, operator: In, values: [z2]"):                                                                    "[a b] []",
		field("key: zone, operator: NotIn, values: [z1]"):                                                                 "[b] [c]",
		field("key: provider, operator: In, values: [aws, '']"):                                                           "[a] []",
		"clusterAffinities: [{affinityName: x, clusterNames: [a]}, {affinityName: z}]":                                    "[a] []",
		"clusterAffinities: [{affinityName: x, clusterNames: [c, d]}, {affinityName: z, clusterNames: [b], exclude: []}]": "[b] [c]",
	} {
		if got := fmt.Sprint(selectClusters(parse[api.Placement](t, "{"+placement+"}"), clusters)); got != want {
			t.Errorf("%s: got %s, want %s", placement, got, want)
		}
	}
}

func TestFieldsThatCouldNarrowAPlacementStopThePolicy(t *testing.T) {
	for more, want := range map[string]string{
		"placement: {spreadConstraints: [{maxGroups: 1}]}": "spreadConstraints",
		"placement: {workloadAffinity: {affinity: {}}}":    "workloadAffinity",
		"dependentOverrides: [redact]":                     "dependentOverrides",
		"activationPreference: Lazy":                       "activationPreference",
		"schedulerName: mine":                              "schedulerName",
		"placement: {clusterAffinity: {fieldSelector: {matchExpressions: [{key: rack, operator: NotIn}]}}}": "rack",
		"placement: {clusterAffinity: {labelSelector: {matchExpressions: [{key: a, operator: Near}]}}}":     "labelSelector",
		"schedulerName: default-scheduler, propagateDeps: true, placement: {replicaScheduling: {}}":         "",
	} {
		if got := policyOf(t, "data/a ;"+more).refusal(); (got == nil) != (want == "") || got != nil && !strings.Contains(got.Message, want) {
			t.Errorf("%s: got %v, want %q", more, got, want)
		}
	}
}
