package kube

import (
	"bytes"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// otherManagers returns the entries of the field managers that are neither Keyward
// nor one of its predecessors. It returns nil if Keyward has no entry to give up.
func (c *Cluster) otherManagers(entries []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
	isKeyward := func(e metav1.ManagedFieldsEntry) bool { return e.Manager == FieldManager }
	if len(entries) < 2 || !slices.ContainsFunc(entries, isKeyward) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e metav1.ManagedFieldsEntry) bool {
		return isKeyward(e) || slices.Contains(c.predecessors, e.Manager)
	})
}

// ReleaseFields takes our entry out of the managedFields of someone else's
// object. Otherwise their next server-side apply, as by Helm 4, is refused as a
// conflict. It needs a write of its own, since every other one adds the entry.
func (c *Cluster) ReleaseFields(ctx context.Context, current *Digest) error {
	if len(current.otherManagers) == 0 {
		return nil
	}
	_, err := c.Patch(ctx, current.Meta, Edit{managers: current.otherManagers})
	return err
}

// LastWriter names the field manager that is likeliest to have undone edit: one
// that has a key of it, or else whichever wrote last. It is empty if there is none.
func (c *Cluster) LastWriter(ctx context.Context, ref Ref, edit Edit) string {
	object, _ := c.Read(ctx, ref) // this only improves a message
	if object == nil {
		return ""
	}
	var last metav1.ManagedFieldsEntry
	for _, entry := range object.managers {
		if entry.Manager == FieldManager || entry.FieldsV1 == nil {
			continue
		}
		fields, _ := entry.FieldsV1.MarshalJSON()
		for key := range edit.Set {
			if bytes.Contains(fields, []byte(`"f:`+key+`"`)) {
				return entry.Manager
			}
		}
		if last.Time == nil || !entry.Time.Before(last.Time) {
			last = entry
		}
	}
	return last.Manager
}
