package deliver

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// memberWorkers serve each member, and no other, so one that hangs delays nothing else.
const memberWorkers = 8

// Member is a connection to another cluster, whose caches have synced.
type Member interface {
	Cluster() *kube.Cluster
	// FollowNamespaces calls changed for each namespace, now and as it changes,
	// with nil for one that has gone. One that may not be read has nil labels.
	FollowNamespaces(changed func(name string, namespace *corev1.Namespace))
	// Namespace reads one from the API server. It is nil if there is none.
	Namespace(ctx context.Context, name string) (*corev1.Namespace, error)
	CreateNamespace(ctx context.Context, name string) error
	// Kubeconfig returns a file with which others reach the member.
	Kubeconfig(namespace string, token sensitive.Value) (sensitive.Value, error)
}

// site is a cluster that has targets: our own, or a member for as long as one
// connection to it, or one outage, lasts.
type site struct {
	name string
	// hub is our name in the marks there. It and member are zero at home.
	hub    string
	member Member
	slot   owned.Slot
	// trouble is why a member has no cluster and no queue.
	trouble *problem.Problem
	cluster *kube.Cluster
	targets *queue.Queue[kube.Ref]

	// The board's lock guards these. Routes have targets here once it is open.
	namespaces map[string]*corev1.Namespace
	open       bool
}

// Connect starts following a member. It returns the job that serves the member's
// targets until its context ends, after which the caller must Disconnect.
func (e *Engine) Connect(name string, member Member) (serve func(context.Context)) {
	s := &site{
		name: name, hub: e.Hub(), member: member, slot: owned.Sent,
		cluster: member.Cluster(), namespaces: map[string]*corev1.Namespace{},
	}
	// A queue with no name has no metrics, which would outlive it.
	s.targets = queue.New(queue.Config[kube.Ref]{Name: "", Log: e.Log.WithValues("member", name), Job: func(ctx context.Context, ref kube.Ref) error { return e.serve(ctx, s, ref) }, Workers: memberWorkers, Tenant: kube.Ref.Tenant})
	e.schedule(e.board.setSite(name, s))
	member.FollowNamespaces(func(name string, namespace *corev1.Namespace) { e.schedule(e.board.setNamespace(s, name, namespace)) })
	s.cluster.Subscribe(func(ref kube.Ref) { e.objectChanged(s, ref) })
	e.schedule(e.board.openSite(s))
	e.policies.recheck()
	return s.targets.Run
}

// Hub is this cluster's name in the marks on members.
func (e *Engine) Hub() string { return cmp.Or(e.HubID, string(e.board.clusterID())) }

// clusterID tells this cluster from others, by the UID of a namespace that every cluster has.
func (b *board) clusterID() types.UID {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.home.namespaces[metav1.NamespaceSystem].GetUID()
}

// Disconnect says that a member cannot be seen, and why. With no trouble, its
// routes wait for what the next attempt brings.
func (e *Engine) Disconnect(name string, trouble *problem.Problem) {
	e.schedule(e.board.setSite(name, &site{name: name, trouble: trouble}))
}

// Forget says that a member is no longer registered. Its copies stay as they are.
func (e *Engine) Forget(name string) { e.schedule(e.board.setSite(name, nil)) }

// setSite ends all work on the member of that name, and puts s in its place.
func (b *board) setSite(name string, s *site) (todo agenda) {
	b.mu.Lock()
	defer b.mu.Unlock()

	for ref := range b.targetsOn[name] {
		t := b.targets[ref]
		b.setDeposit(&todo, t, deposit{})
		for _, owner := range append(append(t.waiting, t.claimants...), t.holder) {
			if p := b.routes[owner]; p != nil {
				delete(p.claims, ref)
				delete(p.outcomes, ref)
				p.pending.Delete(ref)
				todo.reports = append(todo.reports, owner)
			}
		}
		// Whose copy it was is remembered through an outage, for a repair or a Retain.
		if t.claimants, t.waiting = nil, nil; s == nil || t.uid == "" {
			b.dropHolder(ref, t)
			b.dropTarget(ref)
		}
	}
	if b.sites[name] = s; s == nil {
		delete(b.sites, name)
	}
	todo.reports = append(todo.reports, b.routesTo[name].UnsortedList()...)
	return todo
}

func (b *board) openSite(s *site) (todo agenda) {
	b.mu.Lock()
	defer b.mu.Unlock()

	s.open = true
	for owner := range b.routesTo[s.name] {
		b.claimOn(b.routes[owner], s)
		todo.reports = append(todo.reports, owner)
	}
	for ref := range b.targetsOn[s.name] {
		b.touch(&todo, ref)
	}
	return todo
}

// markOf returns the mark of a copy that is ours to judge, or nil.
func (b *board) markOf(s *site, meta *kube.Meta) *owned.Mark {
	if s.member == nil {
		return b.lineage.Delivery(meta)
	}
	return s.ownMark(meta)
}

// ownMark returns the mark that we wrote, or nil. One cluster can be registered
// twice, so the member's name counts too.
func (s *site) ownMark(meta *kube.Meta) *owned.Mark {
	if mark := s.slot.Read(meta); mark != nil && mark.Hub == s.hub && mark.Member == s.name {
		return mark
	}
	return nil
}

// othersMark returns the mark of a copy that another Keyward keeps, or nil.
func (s *site) othersMark(meta *kube.Meta) *owned.Mark {
	mark := owned.Sent.Read(meta)
	if mark == nil && s.member != nil {
		mark = owned.Delivered.Read(meta)
	}
	if mark == nil || s.ownMark(meta) != nil {
		return nil
	}
	return mark
}

// keptElsewhere is the conflict with such a copy.
func (s *site) keptElsewhere(ref kube.Ref, mark *owned.Mark) *problem.Problem {
	switch mark.Hub {
	case "":
		return problem.Stall(problem.Conflict, "%s is a copy that the member's own Keyward keeps; choose another name", ref)
	case s.hub:
		// Transient, because removing the other registration changes nothing here.
		return problem.Retry(problem.Conflict, "%s was delivered to the same cluster as member %s; remove that registration, or choose another name", ref, mark.Member)
	}
	return problem.Stall(problem.Conflict, "%s is a copy that hub %s keeps; choose another name, or if this cluster replaces that hub, set --hub-id to its id", ref, mark.Hub)
}
