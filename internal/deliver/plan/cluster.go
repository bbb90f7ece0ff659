package plan

import (
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Cluster says which cluster a target is in. The zero value is the hub.
type Cluster struct {
	Member string
	// HubID is our name in the marks on that member.
	HubID string
}

// IsHub reports whether it is the cluster that we run in.
func (c Cluster) IsHub() bool { return c.Member == "" }

// Slot is the annotation that holds our marks there.
func (c Cluster) Slot() owned.Slot {
	if c.IsHub() {
		return owned.Delivered
	}
	return owned.Sent
}

// OwnMark returns the mark that we wrote on an object, or nil. One cluster can be
// registered twice, so the member's name counts too.
func (c Cluster) OwnMark(object *kube.Meta) *owned.Mark {
	mark := c.Slot().Read(object)
	if mark == nil || mark.Hub != c.HubID || mark.Member != c.Member {
		return nil
	}
	return mark
}

// ForeignMark returns the mark of a copy that another Keyward keeps, or nil.
func (c Cluster) ForeignMark(object *kube.Meta) *owned.Mark {
	mark := owned.Sent.Read(object)
	if mark == nil && !c.IsHub() {
		mark = owned.Delivered.Read(object)
	}
	if mark == nil || c.OwnMark(object) != nil {
		return nil
	}
	return mark
}

// foreignConflict is the problem of a route that wants such a copy.
func (c Cluster) foreignConflict(target kube.Ref, mark *owned.Mark) *problem.Problem {
	switch mark.Hub {
	case "":
		return problem.Stall(problem.Conflict, "%s is a copy that the member's own Keyward keeps; choose another name", target)
	case c.HubID:
		// It is retried, because removing the other registration causes no event here.
		return problem.Retry(problem.Conflict, "%s was delivered to the same cluster as member %s; remove that registration, or choose another name", target, mark.Member)
	}
	return problem.Stall(problem.Conflict, "%s is a copy that hub %s keeps; choose another name, or if this cluster replaces that hub, set --hub-id to its id", target, mark.Hub)
}
