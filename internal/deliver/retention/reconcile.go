package retention

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// reconcile stores an owner's record for as long as it is needed, and then deletes it.
func (r *Records) reconcile(ctx context.Context, owner owned.Owner) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	recorded := r.find(owner)
	isNeeded := recorded != nil && !r.marksAgreeWith(recorded)
	var err error
	if isNeeded {
		err = r.store(ctx, recorded)
	} else {
		err = r.delete(ctx, owner)
	}
	if err != nil {
		if !errors.Is(err, kube.ErrStale) {
			r.Log.Error(err, "Could not keep the record of a deletion policy, which therefore would not outlast a restart", "owner", owner.String())
		}
		return err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unstored[owner] == recorded {
		delete(r.unstored, owner)
	}
	if !isNeeded && r.unstored[owner] == nil {
		r.owners.Remove(owner.Namespace, owner)
	}
	return nil
}

// marksAgreeWith reports whether every copy on the record's members is known to have its policy.
func (r *Records) marksAgreeWith(recorded *record) bool {
	if r.anyUnseen(recorded.Members) {
		return false
	}
	for _, ref := range r.Index.Copies(recorded.Owner) {
		if ref.Member == "" {
			continue
		}
		member := r.Index.OpenCluster(ref.Member)
		if member == nil {
			return false
		}
		if mark := member.Mark(ref); mark != nil && mark.Retain != recorded.Retain {
			return false
		}
	}
	return true
}

// anyUnseen reports whether one of members has objects that we cannot see now.
func (r *Records) anyUnseen(members []string) bool {
	return slices.ContainsFunc(members, func(name string) bool {
		member := r.Index.OpenCluster(name)
		return member == nil || !member.ListsSecrets()
	})
}

func (r *Records) store(ctx context.Context, recorded *record) error {
	text, err := recorded.encode()
	if err != nil {
		return err
	}
	ref := refOf(r.SystemNamespace, recorded.Owner)
	switch stored := r.Hub.Meta(ref); {
	case stored == nil:
		_, err = r.Hub.Create(ctx, &kube.Object{Meta: kube.Meta{Ref: ref, Annotations: map[string]string{annotation: text}}})
	case recordIn(stored) == nil:
		err = fmt.Errorf("%s is damaged or from a later release, and is left as it is", ref)
	case stored.Annotations[annotation] != text:
		_, err = r.Hub.Patch(ctx, stored, kube.Edit{Annotations: map[string]*string{annotation: &text}})
	}
	return err
}

func (r *Records) delete(ctx context.Context, owner owned.Owner) error {
	stored := r.Hub.Meta(refOf(r.SystemNamespace, owner))
	if recordIn(stored) == nil {
		return nil
	}
	return r.Hub.Delete(ctx, stored)
}
