package owned

import (
	"maps"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
)

// Verdict is what starting Keyward would do to an object.
type Verdict string

// The verdicts.
const (
	WouldDelete Verdict = "delete"
	WouldRepair Verdict = "repair"
	WouldRefuse Verdict = "refuse"
	WouldWarn   Verdict = "warn"
	WouldOrphan Verdict = "orphan"
	WouldCreate Verdict = "create"
	WouldAdopt  Verdict = "adopt"
	WouldKeep   Verdict = "keep"
)

// Verdicts lists them all, with those that need a look first.
var Verdicts = []Verdict{WouldDelete, WouldRepair, WouldRefuse, WouldWarn, WouldOrphan, WouldCreate, WouldAdopt, WouldKeep}

// Finding is one line of a dry run's report. It names keys, and holds no value.
type Finding struct {
	Verdict Verdict  `json:"verdict"`
	Object  kube.Ref `json:"object"`
	Owner   Owner    `json:"owner"`
	// Keys is those that would be written or removed.
	Keys []string `json:"keys,omitempty"`
	Note string   `json:"note,omitempty"`
}

// Finding describes a plan that was made for owner.
func (p Plan) Finding(owner Owner) Finding {
	f := Finding{Verdict: WouldKeep, Object: p.Ref, Owner: owner}
	f.Keys = slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(p.Edit.Remove), maps.Keys(p.Edit.Set))))
	switch {
	case p.Action == Create:
		f.Verdict = WouldCreate
	case p.Action == Delete:
		f.Verdict = WouldDelete
	case p.Action == Replace:
		f.Verdict, f.Note = WouldRepair, "by deleting and re-creating it"
	case p.Edit.ChangesData():
		f.Verdict = WouldRepair
	case !hasAnyMark(p.Current.Meta):
		f.Verdict = WouldAdopt
	}
	return f
}

func hasAnyMark(meta *kube.Meta) bool {
	return len(Producers(meta)) > 0 || Delivered.Read(meta) != nil || Sent.Read(meta) != nil
}

// Refusal describes a problem that owner would have with an object.
func Refusal(owner Owner, object kube.Ref, p *problem.Problem) Finding {
	return Finding{Verdict: WouldRefuse, Object: object, Owner: owner, Note: p.Message}
}

// Warning describes a problem that would hold nothing up.
func Warning(owner Owner, object kube.Ref, p *problem.Problem) Finding {
	f := Finding{Verdict: WouldWarn, Object: object, Owner: owner, Note: p.Message}
	if p.Reason == problem.Orphaned {
		f.Verdict = WouldOrphan
	}
	return f
}
