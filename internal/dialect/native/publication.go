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
		p.Remote, err = d.stores.resolveFor(ctx, view, owner, entry.StoreKey)
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(publications, func(other deliver.Publication) bool { return other.Ref() == p.Ref() }) {
			return false, nil
		}
		entry.Version = lastVersion(delivery, entry.StoreKey)
		p.Last = entry.Version
		p.Unrecorded = entry.DeletionPolicy == v1alpha1.DeletionPolicyDelete && !owesDeletion(delivery, entry.StoreKey)
		publications = append(publications, p)
		entries = append(entries, entry)
		return true, nil
	}

	isTerminating := delivery.DeletionTimestamp != nil
	for i, to := range delivery.Spec.To {
		spec := to.Store
		if spec == nil {
			continue
		}
		p := deliver.Publication{Raw: string(spec.Raw), Adopt: spec.Adopt, Withdraw: isTerminating && spec.DeletionPolicy == v1alpha1.DeletionPolicyDelete}
		p.Properties = propertiesOf(spec)
		p.RemovesFormer = spec.DeletionPolicy == v1alpha1.DeletionPolicyDelete
		if spec.Retention != nil {
			p.Keep = int(spec.Retention.Versions)
			p.Destroy = spec.Retention.Destroy
		}
		p.Interval, err = durationOf("checkInterval", cmp.Or(spec.CheckInterval, defaultCheckInterval))
		if err != nil {
			return nil, nil, problem.Stall(problem.InvalidSpec, "spec.to[%d]: %v", i, err)
		}
		added, err := add(v1alpha1.PublishedStatus{StoreKey: spec.StoreKey, DeletionPolicy: spec.DeletionPolicy}, p)
		if err != nil {
			return nil, nil, err
		}
		if !added {
			return nil, nil, problem.Stall(problem.InvalidSpec, "spec.to[%d]: an earlier destination has the same store and key", i)
		}
	}
	// A suspended delivery deletes nothing until it is resumed, or is itself deleted.
	mayDelete := isTerminating || !delivery.Spec.Suspend
	for _, entry := range delivery.Status.Published {
		if mayDelete && entry.DeletionPolicy == v1alpha1.DeletionPolicyDelete && !d.stores.isRetained(owner, entry.StoreKey) {
			if _, err := add(entry, deliver.Publication{Withdraw: true}); err != nil {
				return nil, nil, err
			}
		}
	}
	return publications, entries, nil
}

func propertiesOf(spec *v1alpha1.StoreDestination) map[string]string {
	properties := map[string]string{}
	for property, key := range spec.Properties {
		properties[property] = string(key)
	}
	return properties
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
		// A remote secret that must be deleted one day is listed before its first write, so that no crash can orphan it.
		mayBeWritten := state.Imminent || listsDeletion(delivery, entry.StoreKey)
		begun := entry.Version != "" || entry.DeletionPolicy == v1alpha1.DeletionPolicyDelete && mayBeWritten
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

// isOutdated reports whether a delivery must be translated again. That is so if its route still has
// a deletion that has finished, or still waits for a status entry and finalizer that exist by now.
func isOutdated(delivery *v1alpha1.SecretDelivery, entries []v1alpha1.PublishedStatus, s deliver.Status) bool {
	for i, p := range s.Route.Publications {
		if isFinished(p, s.Published[p.Ref()]) || p.Unrecorded && owesDeletion(delivery, entries[i].StoreKey) {
			return delivery.DeletionTimestamp == nil
		}
	}
	return false
}
