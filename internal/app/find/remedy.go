package find

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// urgency orders the remedies: first where the value is made, and then what no change there reaches.
type urgency int

const (
	atSource urgency = iota
	byHand
)

func (e explainer) advise(when urgency, of, advice, command string) {
	e.remedies[Remedy{of, advice, command}] = when
}

var plainWord = regexp.MustCompile(`^[-_./=a-zA-Z0-9]+$`)

// commandFor quotes the words for a shell, because anyone who can write a Secret can put any name in its mark.
func commandFor(ref kube.Ref, words ...string) string {
	words = append(words, "-n", ref.Namespace)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	if ref.Member != "" {
		words = append(words, "--context", "MEMBER")
	}
	return strings.Join(words, " ")
}

func kindName(ref kube.Ref) string { return strings.ToLower(string(ref.Kind)) + "/" + ref.Name }

// ownerOf returns the owner that makes a Secret or keeps a ledger. It is in the same cluster.
func ownerOf(o *object) kube.Ref {
	owner := o.producers[0].owner.Self()
	owner.Member = o.Member
	return owner
}

func (e explainer) adviseOnEntry(ctx context.Context, record *object, found entry) {
	owner := ownerOf(record)
	rotate := commandFor(owner, "keyward", "rotate", kindName(owner), "--value", found.value, "--purge")
	var advice, command string
	live, isGone := e.readOwner(ctx, owner)
	switch {
	case isGone:
		advice = "That object is gone, and its ledger still has the value. Revoke the value where it is accepted, and delete the ledger."
		command = commandFor(record.Ref, "kubectl", "delete", kindName(record.Ref))
	case !e.Traits.Of(string(owner.Kind)).Rotates:
		advice = "Its ledger has the value, and keyward rotate does not take that kind. Ask it for a new value as its own page describes."
	case found.kind == pulled:
		advice = "It reads the value from a store. Change the value there, and then have it read again."
		command = commandFor(owner, "keyward", "refresh", kindName(owner))
	case found.kind == retired:
		advice = fmt.Sprintf("It was its value %s, which has left the spec. Only a purge of all values forgets it, so try that with --dry-run first.", found.value)
		command = commandFor(owner, "keyward", "rotate", kindName(owner), "--purge")
	case found.state == Current:
		advice, command = fmt.Sprintf("It generates the value, which is its current %s.", found.value), rotate
	case found.isInUse:
		advice, command = fmt.Sprintf("It generated the value, which is its former %s and is still in use. A purge ends that, and replaces the current one too.", found.value), rotate
	default:
		advice, command = fmt.Sprintf("It generated the value, which is a former %s that a rollback can bring back. A purge forgets it, and replaces the current one too.", found.value), rotate
	}
	if command == rotate && found.state == Former && !found.isInUse && record.hasInUse(found.value) {
		return
	}
	if command == rotate {
		advice += warningOnPurge(live, found.value)
	}
	e.advise(atSource, owner.String(), advice, command)
}

// warningOnPurge is needed because the command names the value, and so gets past its protection. owner is nil if it was not read.
func warningOnPurge(owner *unstructured.Unstructured, value string) string {
	if owner == nil {
		return ""
	}
	if isProtected, _, _ := unstructured.NestedBool(owner.Object, "spec", "values", value, "protected"); !isProtected {
		return ""
	}
	return " That value is protected: after a purge, what it has encrypted can no longer be read, so move such data first."
}

// hasInUse reports whether the ledger also has the value in a revision that matters more than a former one, as after a rollback.
func (o *object) hasInUse(name string) bool {
	for _, other := range o.entries {
		if other.value == name && (other.state == Current || other.isInUse) {
			return true
		}
	}
	return false
}

// readOwner returns nil if the owner was not read. isGone is true only if a read has shown that it does not exist.
func (e explainer) readOwner(ctx context.Context, owner kube.Ref) (item *unstructured.Unstructured, isGone bool) {
	traits := e.Traits.Of(string(owner.Kind))
	if !traits.Rotates {
		return nil, false
	}
	resource := traits.GroupVersion().WithResource(strings.ToLower(traits.Kind) + "s")
	r := e.readers[owner.Member]
	item, err := r.get(ctx, resource, owner.Namespace, owner.Name)
	// A cluster that serves only another version of the kind also answers that it is not found.
	return item, item == nil && err == nil && r.mayServe(ctx, resource)
}

func (e explainer) adviseOnProduced(o *object, isInDoubt bool) {
	owner := ownerOf(o)
	if isInDoubt {
		e.advise(atSource, owner.String(), "It makes that Secret, and its ledger could not be read. See which values it generates.",
			commandFor(owner, "keyward", "rotate", kindName(owner), "--dry-run"))
		return
	}
	e.advise(atSource, owner.String(), "It makes that Secret, and its ledger does not list this among its values. Look for the value in its spec and its sources, and in edits of the Secret.",
		commandFor(o.Ref, "keyward", "trace", kindName(o.Ref)))
}

func (e explainer) adviseOnStaleCopy(o *object) {
	source := o.copier.sources[0]
	e.advise(byHand, source.String(), "It no longer has the value, and some of its copies have not followed. See why, and mend or delete them.",
		commandFor(source, "keyward", "trace", kindName(source)))
}

func (e explainer) adviseOnOrphan(o *object) {
	e.advise(byHand, o.String(), "It is a copy whose source is gone, or is in a cluster that was not searched. If nothing needs it, delete it.",
		commandFor(o.Ref, "kubectl", "delete", kindName(o.Ref)))
}

func (e explainer) adviseOnToken(owner owned.Owner) {
	e.advise(atSource, owner.String(), "It has a member mint this token. Delete the token's ServiceAccount on that member, which revokes it.", "")
}

func (e explainer) adviseOnRelease(o *object) {
	if o.release.isDeployed {
		e.advise(byHand, o.maker(), "Its chart or its values have the value. Run helm upgrade with another.", "")
		return
	}
	e.advise(byHand, o.String(), "It is a former revision of a Helm release, which helm rollback can bring back.", commandFor(o.Ref, "kubectl", "delete", kindName(o.Ref)))
}

func (e explainer) adviseOnUnmanaged(o *object) {
	if o.controller != "" && o.Kind != kube.Secret && o.Kind != kube.ConfigMap {
		return // Its controller's own template is the place to change.
	}
	e.advise(byHand, o.String(), "Keyward does not write the value there, so no rotation reaches it. Replace it there, and in whatever applies that object.",
		commandFor(o.Ref, "kubectl", "edit", kindName(o.Ref)))
}
