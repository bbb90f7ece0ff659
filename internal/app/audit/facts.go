package audit

import (
	"cmp"
	"slices"

	"keyward.dev/keyward/internal/app/inspect"
	"keyward.dev/keyward/internal/base/moment"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store/pool"
)

// facts is a credential before it is judged, with what else the judgement needs.
type facts struct {
	Credential
	// formerOwner made or copied it, and no longer does. ownerIsHidden says that ManagedBy could not be looked up.
	formerOwner   *owned.Owner
	ownerIsHidden bool
	// ownerIsFailing says that a renewal cannot be relied on.
	ownerIsFailing bool
	// rotates says that `keyward rotate` can replace it.
	rotates bool
	// isMissing says that its Secret does not exist.
	isMissing bool
	// isCopy says that its source is outside the audit.
	isCopy bool
	// staleCopies has the locations of the copies that differ from their source.
	staleCopies []string
	// These say what could not be looked at.
	hasUnreadExpiry, hasUnseenCopies, hasUnseenPods, hasUnseenConsumers bool
}

func (a *auditor) factsOf(root *inspect.Node) *facts {
	s := a.secrets[root.Ref]
	f := &facts{Credential: Credential{
		Namespace: root.Namespace, Name: root.Name, Type: s.secretType, Copies: []Copy{}, Consumers: []Consumer{},
	}}
	f.isMissing = s.missingOf != nil
	f.isCopy = root.Relation == inspect.Copy && len(s.producers) == 0
	f.hasUnseenConsumers = !a.sawEveryKind
	// A refused list may have been that of the deliveries.
	f.hasUnseenCopies = !slices.Equal(a.Scope, a.Watched)
	f.addSpread(root)
	a.addOwner(f, root, s)
	a.addValues(f, s)
	f.Backup = NotNeeded
	if f.isMissing && len(f.Values) == 0 {
		f.Backup = UnknownBackup
	}
	for _, value := range f.Values {
		f.Since = moment.Earlier(f.Since, value.Since)
		f.NextRotation = moment.Earlier(f.NextRotation, value.NextRotation)
		f.Expiry = moment.Earlier(f.Expiry, value.Expiry)
		f.Backup = worseBackup(f.Backup, value.Backup)
	}
	if f.Backup == a.backup && a.backupNote != "" {
		f.Notes = append(f.Notes, a.backupNote)
	}
	for _, key := range s.damaged {
		f.hasUnreadExpiry = true
		f.Notes = append(f.Notes, "key "+key+" has no certificate that can be read, or a damaged one, so its expiry is not known")
	}
	return f
}

// addSpread adds a node that has the credential's content, and all below it.
func (f *facts) addSpread(n *inspect.Node) {
	switch {
	case n.Differs():
		f.staleCopies = append(f.staleCopies, n.Location())
	case n.State == string(deliver.CopyUnknown):
		f.hasUnseenCopies = true
	}
	switch {
	case !n.HasContent():
	case n.Kind == pool.Kind:
		// Anything may read a secret manager.
		f.hasUnseenConsumers = true
	default:
		f.hasUnseenPods = f.hasUnseenPods || !n.PodsJudged
		// Only the workloads of a member are looked at, and not its Ingresses or ServiceAccounts.
		f.hasUnseenConsumers = f.hasUnseenConsumers || n.Member != "" || n.Kind != kube.Secret
	}
	for _, child := range n.Children {
		switch {
		case child.Relation == inspect.Input:
			f.Inputs = append(f.Inputs, child.Ref)
		case child.Relation != inspect.Copy:
			f.Consumers = append(f.Consumers, Consumer{Ref: child.Ref, Of: n.Ref, State: child.State, Note: child.Note, Pods: child.Pods})
		case child.State != string(deliver.CopySkipped):
			f.Copies = append(f.Copies, Copy{Ref: child.Ref, Of: n.Ref, State: child.State, Note: child.Note})
			f.addSpread(child)
		}
	}
}

func (a *auditor) addOwner(f *facts, root *inspect.Node, s *secret) {
	owner := cmp.Or(s.missingOf, root.By)
	for _, mark := range s.producers {
		// Of several owners that merge their keys, one that is left still manages the Secret.
		if _, exists := a.declarations[mark.Owner]; exists {
			owner = &mark.Owner
			break
		}
	}
	if owner == nil {
		f.ManagedBy = s.otherTool
		return
	}
	f.ManagedBy = owner
	if f.isMissing {
		f.Notes = append(f.Notes, "its Secret does not exist")
	}
	if f.isCopy && root.Note != "" {
		f.Notes = append(f.Notes, root.Note)
	}
	declaration, exists := a.declarations[*owner]
	switch {
	case f.isCopy && root.State == string(deliver.CopyDetached):
		f.formerOwner = owner
		f.ManagedBy = nil
	case f.isCopy, !exists && len(s.producers) == 0:
		// An annotated object is an owner too, and is in no list.
	case exists:
		f.rotates = a.Traits.Of(owner.Kind).Rotates
		f.ownerIsFailing = declaration.Entry.State == inspect.NotReady
		if f.ownerIsFailing {
			f.Notes = append(f.Notes, owner.String()+" is not ready: "+declaration.Entry.Message)
		}
	case a.HasListed(*owner):
		f.formerOwner = owner
		f.ManagedBy = nil
	default:
		f.ownerIsHidden = true
		f.Notes = append(f.Notes, owner.String()+" could not be read, or its dialect is off")
	}
}
