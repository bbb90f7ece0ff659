package plan

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
)

// Plan is what would happen. It names values and keys, and holds none of their content.
type Plan struct {
	// Changes is empty if the manifests change nothing that Keyward reads.
	Changes []Change `json:"changes"`
	// Unseen says what the plan could not read or cannot know.
	Unseen []string `json:"unseen,omitempty"`
	// Skipped counts the objects of kinds that Keyward does not read.
	Skipped int `json:"skipped,omitempty"`
}

// Change is one thing that would happen to one object.
type Change struct {
	Step   Step     `json:"step"`
	Action Action   `json:"action"`
	Object kube.Ref `json:"object"`
	// Value names the generated value of Object that this is about.
	Value string `json:"value,omitempty"`
	// Owner is the object that asks for the change.
	Owner kube.Ref `json:"owner,omitzero"`
	Keys  Keys     `json:"keys,omitzero"`
	// Destructive says that something would be gone which is there now.
	Destructive bool `json:"destructive,omitempty"`
	// Uncertain says that it depends on the answer of a store or an issuer, or on objects that the caller may not list.
	Uncertain bool   `json:"uncertain,omitempty"`
	Detail    string `json:"detail,omitempty"`
}

// Keys names those of a Secret or ConfigMap.
type Keys struct {
	Added   []string `json:"added,omitempty"`
	Changed []string `json:"changed,omitempty"`
	Removed []string `json:"removed,omitempty"`
}

// Step is the part of the plan to which a change belongs.
type Step string

// The steps.
const (
	// Manifests is what applying does by itself.
	Manifests Step = "manifests"
	Values    Step = "values"
	// Objects is the Secrets, copies and remote secrets that follow.
	Objects   Step = "objects"
	Workloads Step = "workloads"
	// Problems is what Keyward would newly report.
	Problems Step = "problems"
)

// Steps lists them in the order in which they happen.
var Steps = []Step{Manifests, Values, Objects, Workloads, Problems}

// Action is what would be done.
type Action string

// The actions on objects.
const (
	Create Action = "create"
	Update Action = "update"
	Delete Action = "delete"
	// Write creates or updates an object whose present or future content the plan cannot know.
	Write Action = "write"
)

// The actions on values.
const (
	Generate Action = "generate"
	Rotate   Action = "rotate"
	// Keep carries a value on that had another name or owner, or was in an existing Secret.
	Keep Action = "keep"
	// Retire takes a value out of its Secret, or an account's former login off its server. Lose takes a value out of its ledger too.
	Retire Action = "retire"
	Lose   Action = "lose"
)

// The actions on workloads, and the kinds of problems.
const (
	Restart Action = "restart"
	// Hold is a restart that would be due, and would have to wait.
	Hold   Action = "hold"
	Refuse Action = "refuse"
	Warn   Action = "warn"
)

func (p *Plan) add(change Change) { p.Changes = append(p.Changes, change) }

func (p *Plan) notSeen(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(p.Unseen, text) {
		p.Unseen = append(p.Unseen, text)
	}
}

func (p *Plan) skip(kind schema.GroupKind, registered []dialect.Dialect) {
	p.Skipped++
	if name := dialectOf(kind, registered); name != "" {
		p.notSeen("the dialect %s is off, so Keyward would do nothing for the kind %s; switch it on with `keyward run --compat`", name, kind.Kind)
	}
}

func (p *Plan) sort() {
	slices.SortFunc(p.Changes, func(a, b Change) int {
		return cmp.Or(slices.Index(Steps, a.Step)-slices.Index(Steps, b.Step),
			cmp.Compare(a.Object.String(), b.Object.String()), cmp.Compare(a.Value, b.Value), cmp.Compare(a.Detail, b.Detail))
	})
	p.Changes = slices.CompactFunc(p.Changes, func(a, b Change) bool {
		return a.Step == Problems && b.Step == Problems && a.Object == b.Object && a.Detail == b.Detail
	})
	slices.Sort(p.Unseen)
}
