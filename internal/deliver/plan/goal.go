package plan

import (
	"maps"
	"slices"

	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// previousMark says which parts of the target are the winner's to change.
func (d *decider) previousMark(c candidate, current *kube.Digest) owned.Mark {
	switch {
	case d.ownership == held, d.ownership.isRemoval(), d.replacesImpliedAccount(c):
		return d.inheritedMark(c, current)
	case current != nil && !c.grant.IsInvited():
		return owned.Mark{Seized: true, Keys: slices.Collect(maps.Keys(current.Data))}
	}
	return owned.Mark{Keys: c.grant.Inherited}
}

func (d *decider) inheritedMark(c candidate, current *kube.Digest) owned.Mark {
	mark := *d.Mark
	if mark.Owner != c.Route.Owner {
		// The type was the former owner's choice, and so is not kept for the user's sake.
		mark.Type = current.Type
		if mark.Whole {
			mark.Keys = slices.Collect(maps.Keys(current.Data))
		}
	}
	if c.Route.Merger != nil {
		mark.Keys = append(slices.Clone(mark.Keys), c.Route.Merger.Key())
	}
	return mark
}

// entriesToReplace adjusts the previous mark to list just what the write may change or remove.
func (d *decider) entriesToReplace(c candidate, previous owned.Mark) owned.Mark {
	if c.isMinted() {
		// The member's own Kubernetes writes the keys of a token, also of one that was seized.
		previous.Keys = nil
	}
	if previous.Owner != c.Route.Owner {
		previous.Annotations = slices.Concat(previous.Annotations, previous.Stamps)
		// A route that leaves no mark does not overwrite the former owner's, which would give that owner the copy back.
		previous.Annotations = append(previous.Annotations, string(d.Cluster.Slot()))
	}
	return previous
}

// goalOf returns the state that the target should reach.
func (d *decider) goalOf(c candidate, current *kube.Digest, previous owned.Mark) (owned.Goal, error) {
	route := c.Route
	goal := owned.Goal{
		Ref: d.Target, Slot: d.Cluster.Slot(), Reserved: d.ProducedMark,
		Mark: owned.Mark{
			Owner: route.Owner, Since: route.Created, Sources: c.MadeFrom(), Hub: d.Cluster.HubID, Member: d.Cluster.Member,
			Invitation: c.grant.Invitation, Retain: route.Policy.OnOwnerDeleted == spec.Keep,
			Minted: c.isMinted(), Seized: previous.Seized,
		},
	}
	fillsAnothersObject := c.grant.IsInvited() && route.Owner != d.asOwner(route.API)
	if fillsAnothersObject && route.Stamper != nil {
		goal.Mark.Stamps = route.Stamper.Bookkeeping()
	}
	if route.Policy.Unmarked {
		goal.Slot = owned.Unmarked
	}
	content := *c.supply.Content
	goal.Content = &content
	if d.keepsFormerData(c, current) {
		content.Data = c.supply.former
	}
	if route.Merger == nil || current == nil {
		return goal, nil
	}
	return goal, d.merge(route.Merger, &content, current)
}

// keepsFormerData reports whether the target holds what the tool before us wrote, and no source has changed since we began.
func (d *decider) keepsFormerData(c candidate, current *kube.Digest) bool {
	if c.supply.former == nil || current == nil {
		return false
	}
	delivered := d.Memory.Delivered
	isUnchanged := delivered.Route == nil || delivered.SourceVersion == c.supply.Version
	return isUnchanged && maps.Equal(current.Data, c.supply.former.Digests())
}

// merge gives content what other writers have put in the key that it shares with them.
func (d *decider) merge(merger spec.Merger, content *owned.Content, current *kube.Digest) error {
	key := merger.Key()
	present, isPresent := current.Data[key]
	if !isPresent || present == content.Data[key].Digest() {
		return nil
	}
	whole, err := d.Whole.or(Need{Input: Whole})
	if err != nil {
		return err
	}
	if whole == nil || whole.Version != current.Version {
		return kube.ErrStale
	}
	content.Data = maps.Clone(content.Data)
	content.Data[key], err = merger.Merge(whole.Data[key], content.Data[key])
	return err
}
