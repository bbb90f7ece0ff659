package native

import (
	"cmp"
	"context"
	"slices"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube"
)

const defaultCheckInterval v1alpha1.Duration = "30m"

// publicationsOf returns the remote secrets that a delivery keeps, and then those
// that it is to delete, each beside what its status would say of it.
func (d deliveries) publicationsOf(ctx context.Context, view kube.View, delivery *v1alpha1.SecretDelivery) (publications []deliver.Publication, entries []v1alpha1.PublishedStatus, err error) {
	owner := deliveryAPI.Owner(delivery.Namespace, delivery.Name)
	add := func(entry v1alpha1.PublishedStatus, p deliver.Publication) (added bool, err error) {
		if p.Remote, err = d.stores.resolveFor(ctx, view, owner, entry.StoreKey); err != nil {
			return false, err
		}
		if slices.ContainsFunc(publications, func(other deliver.Publication) bool { return other.Ref() == p.Ref() }) {
			return false, nil
		}
		entry.Version = lastVersion(delivery, entry.StoreKey)
		p.Last, p.Unrecorded = entry.Version, entry.DeletionPolicy == v1alpha1.DeletionPolicyDelete && !owesDeletion(delivery, entry.StoreKey)
		publications, entries = append(publications, p), append(entries, entry)
		return true, nil
	}

	leaving := delivery.DeletionTimestamp != nil
	for i, to := range delivery.Spec.To {
		spec := to.Store
		if spec == nil {
			continue
		}
		p := deliver.Publication{Raw: string(spec.Raw), Adopt: spec.Adopt, Withdraw: leaving && spec.DeletionPolicy == v1alpha1.DeletionPolicyDelete}
		if spec.Retention != nil {
			p.Keep, p.Destroy = int(spec.Retention.Versions), spec.Retention.Destroy
		}
		if p.Interval, err = durationOf("checkInterval", cmp.Or(spec.CheckInterval, defaultCheckInterval)); err != nil {
			return nil, nil, problem.Stall(problem.InvalidSpec, "spec.to[%d]: %v", i, err)
		}
		if added, err := add(v1alpha1.PublishedStatus{StoreKey: spec.StoreKey, DeletionPolicy: spec.DeletionPolicy}, p); err != nil {
			return nil, nil, err
		} else if !added {
			return nil, nil, problem.Stall(problem.InvalidSpec, "spec.to[%d]: an earlier destination has the same store and key", i)
		}
	}
	for _, entry := range delivery.Status.Published {
		// A suspended delivery changes nothing, so the entry waits.
		if entry.DeletionPolicy == v1alpha1.DeletionPolicyDelete && (leaving || !delivery.Spec.Suspend) && !d.stores.isRetained(owner, entry.StoreKey) {
			if _, err := add(entry, deliver.Publication{Withdraw: true}); err != nil {
				return nil, nil, err
			}
		}
	}
	return publications, entries, nil
}

// lastVersion is the version that a delivery's status shows for a key, if any.
func lastVersion(delivery *v1alpha1.SecretDelivery, key v1alpha1.StoreKey) string {
	for _, entry := range delivery.Status.Published {
		if entry.StoreKey == key {
			return entry.Version
		}
	}
	return ""
}

// publishedOf returns a delivery's status.published after a report.
func publishedOf(delivery *v1alpha1.SecretDelivery, entries []v1alpha1.PublishedStatus, s deliver.Status) (published []v1alpha1.PublishedStatus) {
	if s.Route.Invalid != nil {
		return delivery.Status.Published
	}
	for i, entry := range entries {
		state := s.Published[s.Route.Publications[i].Ref()]
		entry.Version = cmp.Or(state.Version, lastVersion(delivery, entry.StoreKey), entry.Version)
		begun := entry.Version != "" || entry.DeletionPolicy == v1alpha1.DeletionPolicyDelete && (state.Imminent || listsDeletion(delivery, entry.StoreKey))
		if begun && !isFinished(s.Route.Publications[i], state) {
			published = append(published, entry)
		}
	}
	for _, entry := range delivery.Status.Published {
		known := slices.ContainsFunc(entries, func(e v1alpha1.PublishedStatus) bool { return e.StoreKey == entry.StoreKey })
		if !known && delivery.Spec.Suspend && entry.DeletionPolicy == v1alpha1.DeletionPolicyDelete {
			published = append(published, entry)
		}
	}
	return published
}

// isFinished reports whether a remote secret that was to be deleted is, or never can be.
func isFinished(p deliver.Publication, state deliver.Published) bool {
	return state.Withdrawn || p.Withdraw && state.Problem != nil && state.Problem.Class != problem.Transient
}

// isOutdated reports whether a delivery's route has a deletion that is over, or waits for a record that is there.
func isOutdated(delivery *v1alpha1.SecretDelivery, entries []v1alpha1.PublishedStatus, s deliver.Status) bool {
	for i, p := range s.Route.Publications {
		if isFinished(p, s.Published[p.Ref()]) || p.Unrecorded && owesDeletion(delivery, entries[i].StoreKey) {
			return delivery.DeletionTimestamp == nil
		}
	}
	return false
}
