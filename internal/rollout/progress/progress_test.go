package progress

import (
	"maps"
	"slices"
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/base/spread"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

var (
	source  = kube.SecretRef("data", "db")
	copied  = kube.SecretRef("shop", "db")
	derived = kube.SecretRef("shop", "url")
	web     = kube.Ref{Kind: "Deployment", Namespace: "shop", Name: "web"}
)

// engine stands for any of the three.
type engine struct {
	starting, unsure, inOverlap bool
	consumers                   map[kube.Ref]Consumers
	marks                       map[kube.Ref]*owned.Mark
	downstream, inputs          map[kube.Ref][]kube.Ref
	lagging                     map[kube.Ref]map[kube.Ref]string
	afterOverlap                map[kube.Ref]sensitive.Successors
	certificates                map[kube.Ref]map[kube.Ref][]spread.Certificate
	unsureOf                    kube.Ref
	reconciled                  []kube.Ref
}

func (e *engine) CaughtUp() bool                                  { return !e.starting }
func (e *engine) Lagging(of kube.Ref) (map[kube.Ref]string, bool) { return e.lagging[of], !e.unsure }
func (e *engine) MadeFrom(ref kube.Ref) []kube.Ref                { return e.downstream[ref] }
func (e *engine) CopiesOf(ref kube.Ref) []kube.Ref                { return e.downstream[ref] }
func (e *engine) AfterOverlap(ref kube.Ref) sensitive.Successors  { return e.afterOverlap[ref] }
func (e *engine) InputsOf(ref kube.Ref) []kube.Ref                { return e.inputs[ref] }
func (e *engine) InOverlap(ref kube.Ref) bool                     { return e.inOverlap && ref == source }
func (e *engine) MarkOf(ref kube.Ref) *owned.Mark                 { return e.marks[ref] }
func (e *engine) Delivers(from, to kube.Ref) bool                 { return slices.Contains(e.downstream[from], to) }
func (e *engine) ConsumersOf(ref kube.Ref) Consumers {
	consumers := e.consumers[ref]
	consumers.Known = !e.unsure && e.unsureOf != ref
	return consumers
}
func (e *engine) CertificatesFrom(ref kube.Ref) map[kube.Ref][]spread.Certificate {
	return e.certificates[ref]
}
func (e *engine) ReconcileReaders(ref kube.Ref) { e.reconciled = append(e.reconciled, ref) }
func (e *engine) KeyInCopies(_ owned.Owner, key string) (string, bool) {
	return "copied-" + key, key != "private"
}

// chain has a source, its copy and a Secret that is made from the copy, which leads back to the source.
type chain struct {
	Tracer
	produce, deliver, restart engine
}

func newChain() *chain {
	c := &chain{}
	c.deliver.downstream = map[kube.Ref][]kube.Ref{source: {copied}}
	c.produce.downstream = map[kube.Ref][]kube.Ref{copied: {derived}, derived: {source}}
	c.deliver.marks = map[kube.Ref]*owned.Mark{copied: {Sources: []kube.Ref{source}}}
	c.Tracer = Tracer{
		Produce: &c.produce, Deliver: &c.deliver, Restart: &c.restart,
		Started: func() bool { return true },
	}
	return c
}

func TestWhatLags(t *testing.T) {
	far := func(consumers Consumers) func(*chain) {
		return func(c *chain) { c.restart.consumers = map[kube.Ref]Consumers{derived: consumers} }
	}
	type reasons = map[kube.Ref]string
	for name, test := range map[string]struct {
		arrange func(*chain)
		want    spread.Report
	}{
		"nothing":                        {func(*chain) {}, spread.Report{Known: true}},
		"a workload far downstream":      {far(Consumers{Lagging: reasons{web: "is rolling"}}), spread.Report{Known: true, WaitingFor: []string{"Deployment shop/web is rolling"}}},
		"pods that nothing restarts":     {far(Consumers{Holding: reasons{web: "has it"}}), spread.Report{Known: true, Holders: []string{"Deployment shop/web has it"}}},
		"workloads cannot be listed":     {far(Consumers{Obstacle: "hidden"}), spread.Report{Known: true, WaitingFor: []string{"hidden"}}},
		"pods cannot be seen":            {far(Consumers{Unchecked: "hidden"}), spread.Report{Known: true, Unchecked: []string{"hidden"}}},
		"restarts are off":               {func(c *chain) { c.Restart = nil }, spread.Report{Known: true, Unchecked: []string{"workloads and pods were not checked, as Keyward runs with --restarts=false"}}},
		"a dialect is starting":          {func(c *chain) { c.Started = func() bool { return false } }, spread.Report{}},
		"an engine is starting":          {func(c *chain) { c.restart.starting = true }, spread.Report{}},
		"a copy is not yet compared":     {func(c *chain) { c.deliver.unsure = true }, spread.Report{}},
		"a workload is not yet compared": {func(c *chain) { c.restart.unsure = true }, spread.Report{}},
	} {
		c := newChain()
		test.arrange(c)
		if got := c.SpreadOf(source); !got.Equal(test.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestACopyKnowsWhatGoesOnUpstream(t *testing.T) {
	c := newChain()
	if c.InOverlap(copied) || c.AwaitsChange(copied) {
		t.Error("a settled copy has something ahead of it")
	}
	c.produce.inOverlap = true
	c.deliver.lagging = map[kube.Ref]map[kube.Ref]string{source: {copied: "is being written"}}
	if !c.InOverlap(copied) || !c.AwaitsChange(copied) {
		t.Error("the copy does not know of its source's rotation")
	}
	forged := kube.SecretRef("other", "db")
	c.deliver.marks[forged] = c.deliver.marks[copied]
	if c.Origins(forged).Has(source) || !c.Origins(copied).Has(source) {
		t.Error("a mark must count exactly where a route bears it out")
	}
}

func TestTheEndOfAnOverlapReachesCopiesUnderTheirOwnKeys(t *testing.T) {
	c := newChain()
	c.produce.afterOverlap = map[kube.Ref]sensitive.Successors{source: {"previous": {}, "private": {}}}
	if got := slices.Collect(maps.Keys(c.AfterOverlap(copied))); !slices.Equal(got, []string{"copied-previous"}) {
		t.Errorf("the afterOverlap keys of the copy are %q", got)
	}
	c.OverlapChanged(source)
	if want := []kube.Ref{source, copied, derived}; !slices.Equal(c.restart.reconciled, want) {
		t.Errorf("the readers of %v were reconciled, want those of %v", c.restart.reconciled, want)
	}
}
