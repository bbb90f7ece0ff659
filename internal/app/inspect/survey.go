package inspect

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/rollout/pods"
)

// Survey is the trees of many Secrets. Each kind of consumer is listed once for all of them.
type Survey struct {
	// Roots has a tree for each Secret, unless that is a copy in another's tree. A Secret
	// that is made from a node is a leaf there, since its content is no longer the same.
	Roots []*Node
	// SawEveryKind says that no list of possible consumers was refused.
	SawEveryKind bool
}

// Survey traces Secrets of this cluster. Besides what Trace shows, it counts as consumers
// the Ingresses, the Gateways, and those of the dialects' objects that name a Secret.
func (v *Inventory) Survey(ctx context.Context, secrets []kube.Ref) (*Survey, error) {
	t := v.newTracer()
	t.isSurvey = true
	if err := t.prepare(ctx); err != nil {
		return nil, err
	}
	// Without this, addCopies would go on into the Secrets that are made from a node.
	t.derived = nil
	roots, err := t.growTrees(ctx, secrets)
	if err != nil {
		return nil, err
	}
	if err := t.addUsers(ctx, roots...); err != nil {
		return nil, err
	}
	references, err := v.references(ctx)
	if err != nil {
		return nil, err
	}
	made := v.madeFrom(references)
	for _, root := range roots {
		root.Walk(func(n *Node) {
			if !n.HasContent() || n.Relation == Derived {
				return
			}
			n.addUnlessShown(User, references[n.Ref])
			n.addUnlessShown(Derived, made[n.Ref])
		})
	}
	return &Survey{Roots: roots, SawEveryKind: !v.wasRefused && slices.Equal(v.Scope, v.Watched)}, nil
}

// growTrees takes sources before their copies, so that a copy gets a tree only if it is in none yet.
func (t *tracer) growTrees(ctx context.Context, secrets []kube.Ref) (roots []*Node, err error) {
	depths := map[kube.Ref]int{}
	for _, ref := range secrets {
		depths[ref] = t.depthOf(ref)
	}
	sourcesFirst := slices.SortedFunc(slices.Values(secrets), func(a, b kube.Ref) int { return cmp.Or(cmp.Compare(depths[a], depths[b]), byName(a, b)) })
	for _, ref := range sourcesFirst {
		meta := t.Host.Cluster.Meta(ref)
		// A delivery can fill a Secret that also has generated values of its own.
		if t.seen.Has(ref) && len(owned.Producers(meta)) == 0 {
			continue
		}
		root := &Node{Ref: ref, Relation: Source}
		t.addInputs(root, sets.New(ref))
		if mark := cmp.Or(t.Host.Deliver.Lineage.Delivery(meta), owned.Sent.Read(meta)); mark != nil && len(mark.Sources) == 1 {
			state, why, err := t.stateOfCopy(ctx, ref, mark)
			if err != nil {
				return nil, err
			}
			root.Relation = Copy
			root.State = string(state)
			root.By = &mark.Owner
			root.note(why)
		}
		if err := t.addCopies(ctx, root); err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}
	return roots, nil
}

// depthOf counts the steps from a copy up to its first source.
func (t *tracer) depthOf(ref kube.Ref) int {
	seen := sets.New[kube.Ref]()
	for !seen.Has(ref) {
		seen.Insert(ref)
		if mark := t.Host.Deliver.Lineage.Delivery(t.Host.Cluster.Meta(ref)); isLocalCopy(mark) {
			ref = mark.Sources[0]
		}
	}
	return len(seen) - 1
}

// madeFrom returns, for each source, the objects whose marks name it. It takes their owners out of references, or each would count twice.
func (v *Inventory) madeFrom(references map[kube.Ref][]reference) map[kube.Ref][]reference {
	made := map[kube.Ref][]reference{}
	for meta := range v.Host.Cluster.All() {
		for _, mark := range append(owned.Producers(meta), v.Host.Deliver.Lineage.Delivery(meta)) {
			if mark == nil {
				continue
			}
			for _, source := range mark.Sources {
				made[source] = append(made[source], reference{meta.Ref, "is made from it"})
				references[source] = slices.DeleteFunc(references[source], func(r reference) bool { return r.from == mark.Owner.Self() })
			}
		}
	}
	return made
}

// addUnlessShown adds a child for each object that the node does not have yet, in order.
func (n *Node) addUnlessShown(relation Relation, references []reference) {
	if len(references) == 0 {
		return
	}
	shown := sets.New(n.Ref)
	for _, child := range n.Children {
		shown.Insert(child.Ref)
	}
	slices.SortStableFunc(references, func(a, b reference) int { return byName(a.from, b.from) })
	for _, r := range references {
		if !shown.Has(r.from) {
			shown.Insert(r.from)
			n.add(relation, r.from, r.how)
		}
	}
}

// addUsersByPods adds the workloads whose pods use a node although their template does not, as with an injected sidecar.
func (c *consumers) addUsersByPods(n *Node, groups []pods.Group) {
	var references []reference
	for _, group := range groups {
		references = append(references, reference{group.Workload, "its pods read it"})
	}
	for puller := range c.pullers[n.Ref] {
		references = append(references, reference{puller, pullsImages})
	}
	n.addUnlessShown(User, references)
}

// Declaration is an object of one of the dialects' kinds.
type Declaration struct {
	Object client.Object
	// Entry has what its conditions say.
	Entry Entry
}

// Declarations returns the objects of the dialects' kinds in the whole cluster, as far as the caller may list them.
func (v *Inventory) Declarations(ctx context.Context) (map[owned.Owner]Declaration, error) {
	objects, err := v.objects(ctx, nil, func(owned.API) bool { return true })
	all := map[owned.Owner]Declaration{}
	for _, o := range objects {
		all[o.owner] = Declaration{o.Object, v.reportedEntry(o)}
	}
	return all, err
}
