package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// This file describes what depends on a store or an issuer, which a plan never calls.

// describeOutside returns the objects whose content may change once those have answered.
func (c *comparison) describeOutside(plan *Plan) sets.Set[kube.Ref] {
	// A ClusterExternalSecret, for one, has the controller edit other owners.
	edited := c.edited()
	for _, change := range c.written {
		if c.isShown(change) && change.Group != "" {
			edited.Insert(c.refOf(change))
		}
	}
	uncertain := sets.New[kube.Ref]()
	for owner, after := range c.after.Remainders {
		before, isEdited := c.before.Remainders[owner], edited.Has(owner.Self())
		change := Change{Step: Objects, Action: Write, Object: after.Secret, Owner: owner.Self(), Uncertain: true}
		switch {
		case after.AwaitsIssuer && (isEdited || !before.AwaitsIssuer):
			change.Detail = "it waits for the issuer of a credential, which a plan does not call"
		case after.AwaitsStore && (isEdited || !before.AwaitsStore):
			change.Detail = "it depends on what a store holds, which a plan does not read"
		default:
			continue
		}
		if change.Object.Name == "" {
			change.Object = owner.Self()
		}
		plan.add(change)
		uncertain.Insert(change.Object)
	}
	c.describeUncertainCopies(plan, uncertain)
	c.describeRemoteSecrets(plan, edited, uncertain.Union(c.withOtherData()))
	return uncertain
}

func (c *comparison) describeUncertainCopies(plan *Plan, uncertain sets.Set[kube.Ref]) {
	for known := 0; known < uncertain.Len(); {
		known = uncertain.Len()
		for _, link := range c.after.Links {
			if uncertain.HasAny(link.Sources...) && !uncertain.Has(link.Target) && !spec.IsRemote(link.Target) {
				uncertain.Insert(link.Target)
				plan.add(Change{Step: Objects, Action: Write, Object: link.Target, Owner: link.Owner.Self(), Uncertain: true, Detail: "if its source changes"})
			}
		}
	}
}

// remoteLink identifies a Link to a remote secret.
type remoteLink struct {
	owner   owned.Owner
	target  kube.Ref
	deletes bool
}

func remoteLinks(links []deliver.Link) map[remoteLink]deliver.Link {
	remote := map[remoteLink]deliver.Link{}
	for _, link := range links {
		if spec.IsRemote(link.Target) {
			remote[remoteLink{link.Owner, link.Target, link.Deletes}] = link
		}
	}
	return remote
}

func (c *comparison) describeRemoteSecrets(plan *Plan, edited, changed sets.Set[kube.Ref]) {
	before, after := remoteLinks(c.before.Links), remoteLinks(c.after.Links)
	stillNamed := sets.New[kube.Ref]()
	for id, link := range after {
		stillNamed.Insert(link.Target)
		_, wasThere := before[id]
		change := Change{Step: Objects, Object: link.Target, Owner: link.Owner.Self(), Uncertain: true}
		switch {
		case link.Deletes && !wasThere:
			change.Action, change.Destructive, change.Detail = Delete, true, "unless it is someone else's"
		case !link.Deletes && (!wasThere || edited.Has(change.Owner) || changed.HasAny(link.Sources...)):
			change.Action, change.Detail = Write, "unless the store has this content already"
		default:
			continue
		}
		plan.add(change)
	}
	// An overlay deletes at once. In a cluster, the finalizer of a delivery first has its remote secrets deleted.
	for _, link := range before {
		if !stillNamed.Has(link.Target) && c.isFinalized(link.Owner.Self()) {
			plan.add(Change{Step: Objects, Action: Delete, Object: link.Target, Owner: link.Owner.Self(), Destructive: true, Uncertain: true, Detail: "unless its deletion policy retains it"})
		}
	}
	c.describeDialectJobs(plan)
}

// isFinalized reports whether an object would be deleted, and has a finalizer.
func (c *comparison) isFinalized(ref kube.Ref) bool {
	for _, change := range c.net {
		if change.After == nil && c.refOf(change) == ref {
			return len(change.Before.GetFinalizers()) > 0
		}
	}
	return false
}

// describeDialectJobs has what dialects do in stores by jobs of their own, as Config Connector's does.
func (c *comparison) describeDialectJobs(plan *Plan) {
	actions := map[owned.Verdict]Action{owned.WouldCreate: Write, owned.WouldRepair: Write, owned.WouldDelete: Delete}
	for _, finding := range newFindings(c.before.Findings, c.after.Findings) {
		isDescribed := slices.ContainsFunc(plan.Changes, func(other Change) bool { return other.Step == Objects && other.Object == finding.Object })
		if action := actions[finding.Verdict]; action != "" && !isDescribed {
			plan.add(Change{Step: Objects, Action: action, Object: finding.Object, Owner: finding.Owner.Self(), Destructive: action == Delete, Uncertain: true, Detail: finding.Note})
		}
	}
}
