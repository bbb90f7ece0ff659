package model

import "slices"

// The rules here follow docs/guides/members.md.

// MemberAccess edits the MemberCluster: the hub's namespaces that may deliver, and the globs of those that they may deliver to.
type MemberAccess struct{ Senders, Targets []string }

func (m MemberAccess) apply(w *World) { w.objects.memberAccess = m }

func (m MemberAccess) allows(sender, target string) bool {
	return slices.Contains(m.Senders, sender) && Scope{Names: m.Targets}.has(Namespace{Name: target})
}

// MemberLeaves cuts the controller off from the member. People can still edit what is there.
type MemberLeaves struct{}

func (MemberLeaves) apply(w *World) { w.objects.memberIsAway = true }

// MemberReturns ends that.
type MemberReturns struct{}

func (MemberReturns) apply(w *World) { w.objects.memberIsAway = false }

// claimsWhileAway change no data. The hub only remembers each delivery's last deletion policy.
func (o objects) claimsWhileAway() (claims []claim) {
	for _, p := range deliveriesTo[Member] {
		if d, exists := o.deliveries[p]; exists {
			claims = append(claims, claim{owner: Object{SecretDeliveryKind, p}, stance: remember, retain: d.Retain})
		}
	}
	return claims
}
