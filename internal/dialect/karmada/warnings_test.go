package karmada

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/compat/karmada/cluster"
	api "keyward.dev/keyward/api/compat/karmada/policy"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

func TestAPlacementThatChoosesNothingIsReported(t *testing.T) {
	clusters := parse[[]cluster.Cluster](t, `[{metadata: {name: a, labels: {env: prod}}, spec: {syncMode: Push}}]`)
	for more, want := range map[string]string{
		"": "",
		"placement: {clusterAffinity: {labelSelector: {matchLabels: {env: prod}}}}": "",
		"placement: {clusterAffinity: {labelSelector: {matchLabels: {env: prd}}}}":  "chooses no Cluster",
		"placement: {clusterAffinity: {exclude: [b]}}":                              "exclude has b",
		"suspension: {dispatchingOnClusters: {clusterNames: [b]}}":                  "suspension has b",
	} {
		got := policyOf(t, "data/a ;"+more).idlePlacement(clusters)
		if len(got) != min(len(want), 1) || !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%s: got %v, want %q", more, got, want)
		}
	}
}

// policyWithTerms has a label selector of so many terms, each of which holds for any template.
func policyWithTerms(terms int) *policy {
	selector := &metav1.LabelSelector{}
	for i := range terms {
		selector.MatchExpressions = append(selector.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: fmt.Sprint("k", i), Operator: metav1.LabelSelectorOpNotIn, Values: []string{"a", "b", "c", "d"}})
	}
	return newPolicy(owned.Instance{Owner: policyAPI.Owner("data", "a")},
		api.Spec{ResourceSelectors: []api.ResourceSelector{{APIVersion: "v1", Kind: "Secret", LabelSelector: selector}}})
}

func TestALargeSelectorSendsNothingAndHoldsItsTemplatesBack(t *testing.T) {
	p := policyWithTerms(1025)
	if refusal := p.refusal(); refusal == nil || refusal.Reason != problem.TooLarge {
		t.Errorf("got %v", refusal)
	}
	if got := choose([]*policy{policyOf(t, "/wide"), p}, &kube.Meta{Ref: kube.SecretRef("data", "db")}, false); got != p {
		t.Errorf("%s governs the template", got.Name)
	}
}

// BenchmarkWorstPolicy is the work for each change to a Secret in the policy's namespace.
func BenchmarkWorstPolicy(b *testing.B) {
	p, template := policyWithTerms(1024), &kube.Meta{Ref: kube.SecretRef("data", "db")}
	if p.refusal() != nil {
		b.Fatal(p.refusal())
	}
	for b.Loop() {
		choose([]*policy{p}, template, false)
	}
}
