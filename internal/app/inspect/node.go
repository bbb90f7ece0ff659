package inspect

import (
	"slices"
	"strings"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/rollout/pods"
	"keyward.dev/keyward/internal/store/pool"
)

// Node is one object of a trace.
type Node struct {
	kube.Ref
	// Relation is what it is to its parent.
	Relation Relation `json:"relation"`
	State    string   `json:"state,omitempty"`
	// By is the object that keeps it.
	By   *owned.Owner `json:"by,omitempty"`
	Note string       `json:"note,omitempty"`
	// Pods is those of a workload's pods that may have a former value of the parent.
	Pods []pods.Holder `json:"pods,omitempty"`
	// Asked marks the object that the trace was asked about.
	Asked    bool    `json:"asked,omitempty"`
	Children []*Node `json:"children,omitempty"`
	// PodsJudged says that each pod which reads the object has been looked at.
	PodsJudged bool `json:"-"`

	// stuck marks a copy that will not catch up by itself.
	stuck bool
	// notRestarted marks a workload that reads its parent, has not opted in to restarts, and has no pod that can be seen.
	notRestarted bool
	// isRestarting marks a workload whose rollout is due or under way.
	isRestarting bool
	// holding describes Pods.
	holding string
	// copyLag is how far a workload's parent is behind the source.
	copyLag lag
	// differing is the keys in which a copy differs from its source, if those are known.
	differing []string
}

// Relation is what a node is to its parent.
type Relation string

// The relations.
const (
	Source  Relation = "source"
	Input   Relation = "input"
	Copy    Relation = "copy"
	Derived Relation = "derived"
	User    Relation = "user"
)

// Title names the node's object.
func (n *Node) Title() string {
	if n.Kind == pool.Kind {
		return n.Name + " in " + n.Namespace
	}
	return n.String()
}

func (n *Node) add(relation Relation, ref kube.Ref, notes ...string) *Node {
	child := &Node{Ref: ref, Relation: relation}
	child.Name = problem.Printable(ref.Name)
	child.note(notes...)
	n.Children = append(n.Children, child)
	return child
}

func (n *Node) note(notes ...string) {
	n.Note = problem.Printable(strings.Join(slices.DeleteFunc(append([]string{n.Note}, notes...), func(text string) bool { return text == "" }), "; "))
}

// Walk visits the node and all below it.
func (n *Node) Walk(visit func(*Node)) {
	visit(n)
	for _, child := range n.Children {
		child.Walk(visit)
	}
}

// HasContent reports whether the node holds the traced content. It is false for a target
// that has no copy, even if another object has that name.
func (n *Node) HasContent() bool {
	return n.Relation != User && n.Relation != Input && n.State != string(deliver.CopyMissing) && n.State != string(deliver.CopySkipped)
}

// Differs reports whether a copy holds something other than its source.
func (n *Node) Differs() bool {
	return n.State == string(deliver.CopyStale) || n.State == string(deliver.CopyDetached) && len(n.differing) > 0
}

func (n *Node) addCopy(c deliver.Copy) {
	child := n.add(Copy, c.Ref)
	child.State = string(c.State)
	child.By = &c.Owner
	child.differing = c.Keys
	child.stuck = c.State == deliver.CopyDetached || c.Cause != nil && c.Cause.Class == problem.Stalled
	switch {
	case c.Collected:
		child.note("a kubeconfig with a member's own token")
	case c.Minted:
		child.note("has a token of its own")
	case len(c.Keys) > 0:
		child.note("differs in " + shortList(c.Keys))
	case c.State == deliver.CopyDetached:
		child.note("has the same values for now")
	}
	if c.Cause != nil && c.Cause.Reason != problem.Progressing {
		child.note(c.Cause.Message)
	}
}
