package owned

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
)

// Apply carries the plan out, and returns the object as it then is: nil after
// Delete. The error is kube.ErrStale if the object has changed since planning.
func (p Plan) Apply(ctx context.Context, cluster *kube.Cluster, now time.Time) (written *kube.Digest, err error) {
	if p.Action == Patch || p.Action == Replace {
		p.Edit, err = p.withKeyTimes(now)
	}
	if err != nil {
		return nil, err
	}
	switch p.Action {
	case Create:
		if err := cluster.CheckVacant(p.Ref); err != nil {
			return nil, err
		}
		return cluster.Create(ctx, p.Edit.Applied(kube.Object{Meta: kube.Meta{Ref: p.Ref}, Type: p.Type}))
	case Patch:
		return cluster.Patch(ctx, p.Current.Meta, p.Edit)
	case Replace:
		whole, err := cluster.Read(ctx, p.Ref)
		if err != nil {
			return nil, err
		}
		if whole == nil || whole.Version != p.Current.Version {
			return nil, fmt.Errorf("replacing %s: %w", p.Ref, kube.ErrStale)
		}
		whole.Finalizers = nil // They are those of the object that goes.
		next := p.Edit.Applied(*whole)
		next.Type = p.Type
		return cluster.Replace(ctx, p.Current.Meta, next, now)
	case Delete:
		return nil, cluster.Remove(ctx, p.Current.Meta)
	default:
		return p.Current, nil
	}
}

// Verify checks that what a write returned has reached goal. Admission can
// change an object on its way in, and writing again would then never end.
func Verify(goal Goal, written *kube.Digest) error {
	mark := cmp.Or(goal.Slot.Read(written.Meta), &Mark{})
	if again, err := Converge(goal, written, *mark); err == nil && again.Action == None {
		return nil
	}
	return problem.Wait(problem.WriteAltered, "the API server stored something other than what was written to %s; exempt it from the admission webhook or policy that changes it", goal.Ref)
}

// Retain records, in the mark that meta has in slot, that what we wrote
// outlives its owner. It does nothing if the mark says so already.
func Retain(ctx context.Context, cluster *kube.Cluster, slot Slot, meta *kube.Meta) error {
	return SetRetain(ctx, cluster, slot, meta, true)
}

// SetRetain sets or clears the field that Retain sets.
func SetRetain(ctx context.Context, cluster *kube.Cluster, slot Slot, meta *kube.Meta, retain bool) error {
	mark := slot.Read(meta)
	if mark == nil || mark.Retain == retain {
		return nil
	}
	mark.Retain = retain
	text, err := mark.Encode(meta.Ref)
	if err != nil {
		return err
	}
	_, err = cluster.Patch(ctx, meta, kube.Edit{Annotations: map[string]*string{string(slot): &text}})
	return err
}
