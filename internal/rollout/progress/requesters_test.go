package progress

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"keyward.dev/keyward/internal/base/spread"
	"keyward.dev/keyward/internal/kube"
)

func TestRequestersAreToldFromTheOwnersConsumers(t *testing.T) {
	own, asked := kube.SecretRef("data", "tls"), kube.SecretRef("bank", "tls")
	teller := kube.Ref{Kind: "Deployment", Namespace: "bank", Name: "teller"}
	c := newChain()
	c.produce.inOverlap = true
	c.produce.downstream = map[kube.Ref][]kube.Ref{source: {own, asked}}
	c.produce.inputs = map[kube.Ref][]kube.Ref{own: {source}, asked: {source}}
	c.produce.lagging = map[kube.Ref]map[kube.Ref]string{source: {own: "lags", asked: "lags"}}
	c.produce.certificates = map[kube.Ref]map[kube.Ref][]spread.Certificate{source: {own: {{Secret: "own"}}, asked: {{Secret: "asked"}}}}
	c.restart.consumers = map[kube.Ref]Consumers{copied: {Holding: map[kube.Ref]string{web: "holds"}}, asked: {Holding: map[kube.Ref]string{teller: "holds"}}}

	report := c.SpreadOf(source)
	if diff := cmp.Diff([]string{"Deployment bank/teller holds", "Secret bank/tls lags"}, report.Requesters); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]spread.Certificate{{Secret: "asked", IsRequesters: true}, {Secret: "own"}}, report.Certificates); diff != "" {
		t.Error(diff)
	}
	if c.Origins(asked).Has(source) || !c.Origins(own).Has(source) || !c.Origins(copied).Has(source) {
		t.Error("a CA must be an origin in its own namespace and of its copies, and not for a requester")
	}
	c.restart.unsureOf = asked
	if report := c.SpreadOf(source); !report.Known || len(report.Requesters) != 3 {
		t.Errorf("with a requester's workload not compared, the report is %+v", report)
	}
	if !c.InOverlap(asked) {
		t.Error("a requester is not in its CA's overlap")
	}
}

func TestASecretThatTheOwnerReachesWithoutARequestIsNoRequesters(t *testing.T) {
	own, asked := kube.SecretRef("data", "bundle"), kube.SecretRef("shop", "tls")
	for _, madeFromSource := range [][]kube.Ref{{own, asked}, {asked, own}} {
		c := newChain()
		c.deliver.downstream = map[kube.Ref][]kube.Ref{own: {copied}}
		c.produce.downstream = map[kube.Ref][]kube.Ref{source: madeFromSource, copied: {derived}, asked: {derived}}
		c.restart.consumers = map[kube.Ref]Consumers{derived: {Holding: map[kube.Ref]string{web: "holds"}}}
		if report := c.SpreadOf(source); len(report.Holders) != 1 || len(report.Requesters) != 0 {
			t.Errorf("with %v, the report is %+v", madeFromSource, report)
		}
	}
}
