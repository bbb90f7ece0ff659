package model

import (
	"fmt"
	"slices"
	"testing"
)

// kindsIn describes each step by its type, and by what else decides which code it reaches.
func kindsIn(steps []Step) set[string] {
	kinds, overlaps := set[string]{}, map[Path]bool{}
	sites := map[Site]string{Hub: "the hub", Member: "the member", Store: "the store"}
	var isAway bool
	for _, step := range steps {
		kinds.add(fmt.Sprintf("%T", step))
		switch step := step.(type) {
		case Generator:
			overlaps[step.Path] = step.Overlap
		case Rotate:
			if overlaps[step.Path] {
				kinds.add("a rotation with an overlap")
			}
		case Delivery:
			kinds.add(step.Path.Namespace + " delivers to " + sites[step.Site()])
			if step.OfConfigMap && step.Site() != Store {
				kinds.add("a ConfigMap is copied")
			}
		case SetKey:
			kinds.add("an edit in " + sites[step.Path.Site])
			if step.Path.IsConfigMap {
				kinds.add("a ConfigMap is edited")
			}
		case MemberLeaves:
			isAway = true
		case MemberReturns:
			isAway = false
		case Compare:
			if isAway {
				kinds.add("a comparison while the member is away")
			}
		}
	}
	return kinds
}

func missingFrom(steps []Step) []string {
	wanted := []string{
		"a rotation with an overlap", "a ConfigMap is copied", "a ConfigMap is edited", "a comparison while the member is away",
		"an edit in the hub", "an edit in the member", "an edit in the store",
	}
	for _, tenant := range Senders {
		wanted = append(wanted, tenant+" delivers to the hub", tenant+" delivers to the member", tenant+" delivers to the store")
	}
	for _, step := range []Step{
		Namespace{}, Export{}, Import{}, Delete{}, CreateSecret{}, DeleteSecret{}, SetOffer{}, DeleteLedger{}, Stop{},
		MemberAccess{}, MemberLeaves{}, MemberReturns{}, StoreAccess{}, Fetcher{},
		Rollback{}, Purge{}, PutSecretBack{}, PutLedgerBack{}, PutNamespaceBack{}, Backup{}, Restore{},
	} {
		wanted = append(wanted, fmt.Sprintf("%T", step))
	}
	return slices.DeleteFunc(wanted, kindsIn(steps).has)
}

func TestTheQuickSeedReachesEveryPart(t *testing.T) {
	if missing := missingFrom(Sequence(QuickSeed, Bursts)); len(missing) > 0 {
		t.Errorf("seed %d lacks %q; choose another", QuickSeed, missing)
	}
}
