package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store/pool"
)

// tracer builds the trees of one command.
type tracer struct {
	*Inventory
	// isSurvey says that it builds the trees of a Survey, in which no consumer may be left out.
	isSurvey bool
	seen     sets.Set[kube.Ref]
	// These are by source.
	derived    map[kube.Ref][]derivation
	unwanted   map[kube.Ref][]kube.Ref
	deliveries map[kube.Ref][]*v1alpha1.SecretDelivery
	publishers map[kube.Ref][]object
}

// derivation is a Secret that an owner makes from a source.
type derivation struct {
	secret kube.Ref
	owner  owned.Owner
}

// Trace returns the tree of copies and users that contains start. Its root is the original source.
func (v *Inventory) Trace(ctx context.Context, start kube.Ref) (*Node, error) {
	meta, err := v.Host.Cluster.Known(start)
	if !v.Watches(start.Namespace) {
		return nil, v.Host.Cluster.OutOfReach(start.Namespace)
	}
	if err != nil {
		return nil, fmt.Errorf("you may not list the kind %s in namespace %s", start.Kind, start.Namespace)
	}
	t := v.newTracer()
	if err := t.prepare(ctx); err != nil {
		return nil, err
	}
	if meta == nil && len(t.unwanted[start])+len(v.Host.Deliver.RoutesFrom(start)) == 0 {
		return nil, fmt.Errorf("there is no %s, and nothing is copied from one", start)
	}
	root := &Node{Ref: t.topOf(start), Relation: Source}
	t.addInputs(root, sets.New(root.Ref))
	if err := t.addCopies(ctx, root); err != nil {
		return nil, err
	}
	root.Walk(func(n *Node) { n.Asked = n.Ref == start && n.HasContent() })
	return root, t.addUsers(ctx, root)
}

func (v *Inventory) newTracer() *tracer {
	return &tracer{
		Inventory:  v,
		seen:       sets.New[kube.Ref](),
		derived:    map[kube.Ref][]derivation{},
		deliveries: map[kube.Ref][]*v1alpha1.SecretDelivery{},
		publishers: map[kube.Ref][]object{},
	}
}

func (t *tracer) prepare(ctx context.Context) error {
	objects, err := t.objects(ctx, nil, func(api owned.API) bool {
		return t.Host.Deliver.Serves(api) || t.Traits.Of(api.Kind).Publishes != nil
	})
	if err != nil {
		return err
	}
	owners := t.annotated("")
	for _, o := range objects {
		if publishes := t.Traits.Of(o.owner.Kind).Publishes; publishes != nil {
			source, _ := publishes(o.Object)
			t.publishers[source] = append(t.publishers[source], o)
			continue
		}
		owners = append(owners, o.owner)
		if delivery, ok := o.Object.(*v1alpha1.SecretDelivery); ok {
			source := kube.Ref{Kind: cmp.Or(kube.Kind(delivery.Spec.Source.Kind), kube.Secret), Namespace: delivery.Namespace, Name: string(delivery.Spec.Source.Name)}
			t.deliveries[source] = append(t.deliveries[source], delivery)
		}
	}
	if err := t.load(ctx, owners); err != nil {
		return err
	}
	// Any member may have a copy that nothing wants there any more.
	for _, d := range t.Dialects {
		if err := t.connect(ctx, d.Name); err != nil {
			return err
		}
	}
	for meta := range t.Host.Cluster.All() {
		for _, mark := range owned.Producers(meta) {
			for _, input := range mark.Sources {
				t.derived[input] = append(t.derived[input], derivation{meta.Ref, mark.Owner})
			}
		}
	}
	t.unwanted = t.Host.Deliver.Unwanted()
	return nil
}

// topOf follows marks up to the first object that is not a plain copy.
func (t *tracer) topOf(ref kube.Ref) kube.Ref {
	for seen := sets.New[kube.Ref](); !seen.Has(ref); {
		seen.Insert(ref)
		mark := t.Host.Deliver.Lineage.Delivery(t.Host.Cluster.Meta(ref))
		if isLocalCopy(mark) {
			ref = mark.Sources[0]
		}
	}
	return ref
}

// addInputs says where a node's content comes from.
func (t *tracer) addInputs(n *Node, above sets.Set[kube.Ref]) {
	if n.Kind == pool.Kind || n.Member != "" {
		return
	}
	meta, err := t.Host.Cluster.Known(n.Ref)
	var inputs []kube.Ref
	switch {
	case err != nil:
		n.State = string(deliver.CopyUnknown)
	case meta == nil:
		n.State = string(deliver.CopyMissing)
	}
	for _, mark := range append(owned.Producers(meta), t.Host.Deliver.Lineage.Delivery(meta)) {
		if mark != nil {
			n.By = cmp.Or(n.By, &mark.Owner)
			inputs = append(inputs, mark.Sources...)
			if mark.Owner != *n.By && meta.Annotations[string(owned.Merged(mark.Owner))] != "" {
				n.note("also has keys of " + mark.Owner.String())
			}
			if len(mark.Values) > 0 {
				n.note("generates " + shortList(slices.Sorted(slices.Values(mark.Values))))
			}
		}
	}
	if sent := owned.Sent.Read(meta); sent != nil && len(sent.Sources) > 0 {
		n.note(fmt.Sprintf("a copy of %s of hub %s, where this cluster is %s; trace it there", sent.Sources[0], sent.Hub, sent.Member))
	}
	for owner, route := range t.routes {
		if route.Combiner != nil && owner.Namespace == n.Namespace && owner.Name == n.Name {
			n.By = &owner
			inputs = append(inputs, route.Combiner.Sources()...)
		}
	}
	for _, input := range inputs {
		if !above.Has(input) {
			t.addInputs(n.add(Input, input), above.Insert(input))
		}
	}
}

func (t *tracer) addCopies(ctx context.Context, n *Node) error {
	if n.Member != "" || n.Kind == pool.Kind || t.seen.Has(n.Ref) {
		return nil
	}
	t.seen.Insert(n.Ref)
	first := len(n.Children)
	for _, route := range t.Host.Deliver.RoutesFrom(n.Ref) {
		copies, err := t.inspect(ctx, route)
		if err != nil {
			return err
		}
		for _, c := range copies {
			n.addCopy(c)
		}
		if err := t.addPrepared(ctx, n, route); err != nil {
			return err
		}
	}
	for _, c := range t.Host.Deliver.Compare(ctx, n.Ref, t.unwanted[n.Ref]) {
		if t.unreadable[c.Owner] != nil || t.mayNotRead(ctx, c.Owner) {
			c.State = deliver.CopyUnknown
		}
		t.allowForRights(&c, n.Ref)
		n.addCopy(c)
	}
	for _, delivery := range t.deliveries[n.Ref] {
		t.addReported(ctx, n, delivery)
	}
	for _, o := range t.publishers[n.Ref] {
		entry := t.entryOf(ctx, o)
		_, remote := t.Traits.Of(o.owner.Kind).Publishes(o.Object)
		child := n.add(Copy, remote, entry.Message)
		child.By = &o.owner
		child.State = string(deliver.CopyUnknown)
		if entry.State == Ready {
			child.State = string(deliver.CopyCurrent)
		}
	}
	for _, made := range t.derived[n.Ref] {
		n.add(Derived, made.secret, "made from it").By = &made.owner
	}
	slices.SortStableFunc(n.Children[first:], func(a, b *Node) int {
		return cmp.Or(cmp.Compare(a.Relation, b.Relation), cmp.Compare(a.Member, b.Member), cmp.Compare(a.String(), b.String()))
	})
	for _, child := range n.Children[first:] {
		if child.HasContent() {
			if err := t.addCopies(ctx, child); err != nil {
				return err
			}
		}
	}
	return nil
}

// addReported adds what only the controller can see, from a delivery's status.
func (t *tracer) addReported(ctx context.Context, n *Node, delivery *v1alpha1.SecretDelivery) {
	entry := t.entryOf(ctx, object{Object: delivery})
	owner := owned.API{Dialect: t.Dialects[0].Name, Kind: "SecretDelivery"}.Owner(delivery.Namespace, delivery.Name)
	if t.unreadable[owner] != nil {
		t.Miss("%s cannot be followed with your rights; it reports: %s", owner, entry.Message)
	}
	for _, to := range delivery.Spec.To {
		if to.Store == nil {
			continue
		}
		remote := pool.RemoteSecret{Store: pool.Store{Namespace: delivery.Namespace, Name: string(to.Store.Name)}, Key: to.Store.Key}
		if to.Store.Kind == "ClusterStore" {
			remote.Store.Namespace = ""
		}
		child := n.add(Copy, remote.Ref())
		child.State = string(deliver.CopyMissing)
		child.By = &owner
		for _, published := range delivery.Status.Published {
			if published.StoreKey == to.Store.StoreKey && published.Version != "" {
				child.State = string(deliver.CopyCurrent)
				child.note("version " + published.Version + ", as the controller last saw")
			}
		}
		i := slices.IndexFunc(delivery.Status.Problems, func(p v1alpha1.TargetProblem) bool {
			// Status has the key after any prefix, and in its canonical spelling.
			hasKey := strings.HasSuffix(p.Target, strings.TrimPrefix(remote.Key, "/")) || strings.HasSuffix(p.Target, strings.ToLower(remote.Key))
			return strings.HasPrefix(p.Target, remote.Store.String()+"/") && hasKey
		})
		counts := cmp.Or(entry.Copies, &Copies{})
		switch explained := counts.Wanted-counts.Current <= len(delivery.Status.Problems); {
		case i >= 0 && child.State == string(deliver.CopyCurrent):
			child.State = string(deliver.CopyStale)
			fallthrough
		case i >= 0:
			child.note(delivery.Status.Problems[i].Message)
		case entry.State == Pending || entry.State == NotReady && !explained:
			child.State = string(deliver.CopyUnknown)
		}
	}
}
