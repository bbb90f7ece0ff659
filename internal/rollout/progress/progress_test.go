package progress

import (
	"maps"
	"slices"
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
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
	starting, unsure, partlyBlind bool
	downstream                    map[kube.Ref][]kube.Ref
	lagging                       map[kube.Ref]map[kube.Ref]string
	afterOverlap                  map[kube.Ref]sensitive.Successors
	reconciled                    []kube.Ref
}

func (e *engine) CaughtUp() bool                                  { return !e.starting }
func (e *engine) Lagging(of kube.Ref) (map[kube.Ref]string, bool) { return e.lagging[of], !e.unsure }
func (e *engine) MadeFrom(ref kube.Ref) []kube.Ref                { return e.downstream[ref] }
func (e *engine) LocalCopies(ref kube.Ref) []kube.Ref             { return e.downstream[ref] }
func (e *engine) AfterOverlap(ref kube.Ref) sensitive.Successors  { return e.afterOverlap[ref] }
func (e *engine) SeesAllWorkloads() bool                          { return !e.partlyBlind }
func (e *engine) ReconcileReaders(ref kube.Ref)                   { e.reconciled = append(e.reconciled, ref) }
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
	marks := map[kube.Ref]*owned.Mark{copied: {Sources: []kube.Ref{source}}}
	c.Tracer = Tracer{
		Produce: &c.produce, Deliver: &c.deliver, Restart: &c.restart,
		MarkOf:  func(ref kube.Ref) *owned.Mark { return marks[ref] },
		Started: func() bool { return true },
	}
	return c
}

func TestWhatLags(t *testing.T) {
	rolling := map[kube.Ref]map[kube.Ref]string{derived: {web: "is rolling"}}
	for name, test := range map[string]struct {
		arrange func(*chain)
		want    []string
		unknown bool
	}{
		"nothing":                    {arrange: func(*chain) {}},
		"a workload far downstream":  {arrange: func(c *chain) { c.restart.lagging = rolling }, want: []string{"Deployment shop/web is rolling"}},
		"restarts are off":           {arrange: func(c *chain) { c.restart.lagging, c.Restart = rolling, nil }},
		"workloads cannot be listed": {arrange: func(c *chain) { c.restart.partlyBlind = true }, want: []string{"workloads that Keyward may not list"}},
		"a dialect is starting":      {arrange: func(c *chain) { c.Started = func() bool { return false } }, unknown: true},
		"an engine is starting":      {arrange: func(c *chain) { c.restart.starting = true }, unknown: true},
		"a copy is not yet compared": {arrange: func(c *chain) { c.deliver.unsure = true }, unknown: true},
	} {
		c := newChain()
		test.arrange(c)
		if got, known := c.WaitingFor(source); !slices.Equal(got, test.want) || known == test.unknown {
			t.Errorf("%s: got %q, and known is %v", name, got, known)
		}
	}
}

func TestTheEndOfAnOverlapReachesCopiesUnderTheirOwnKeys(t *testing.T) {
	c := newChain()
	c.produce.afterOverlap = map[kube.Ref]sensitive.Successors{source: {"previous": {}, "private": {}}}
	if got := slices.Collect(maps.Keys(c.AfterOverlap(copied))); !slices.Equal(got, []string{"copied-previous"}) {
		t.Errorf("the afterOverlap keys of the copy are %q", got)
	}
	c.ForecastChanged(source)
	if want := []kube.Ref{source, copied, derived}; !slices.Equal(c.restart.reconciled, want) {
		t.Errorf("the readers of %v were reconciled, want those of %v", c.restart.reconciled, want)
	}
}
