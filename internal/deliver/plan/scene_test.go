package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

var api = owned.API{Dialect: "test", Kind: "Delivery"}

// scene is one target with all that concerns it. It stands in for the engine and the API server.
type scene struct {
	cluster   Cluster
	target    kube.Ref
	namespace *corev1.Namespace
	// objects has the target, the sources and any ServiceAccount.
	objects map[kube.Ref]*kube.Object
	routes  []*spec.Route
	memory  Memory
	now     time.Time
	version int
	// adjust, unless nil, changes each snapshot before it is decided on.
	adjust func(*Snapshot)
	// inputs has what the last decision asked for.
	inputs []Input
}

// newScene has the Secrets data/db and blog/db, and the route data/d, which wants shop/db.
func newScene() *scene {
	s := &scene{target: kube.SecretRef("shop", "db"), namespace: spec.NewNamespace("shop"), objects: map[kube.Ref]*kube.Object{}, now: time.Unix(1e9, 0)}
	s.put(kube.SecretRef("data", "db"), "password=first")
	s.put(kube.SecretRef("blog", "db"), "password=rival")
	s.addRoute("data")
	return s
}

func (s *scene) addRoute(namespace string) *spec.Route {
	route := &spec.Route{
		Instance: owned.Instance{Owner: api.Owner(namespace, "d")}, Source: kube.SecretRef(namespace, "db"),
		Destinations: []spec.Destination{{Name: "db", Named: []string{"shop"}}}, Consent: granting(spec.Grant{}),
		Policy: spec.Policy{OnOwnerDeleted: spec.Remove, OnRefusal: spec.Remove, OnUnselected: spec.Remove},
		Scope:  spec.Scope{Member: s.cluster.Member},
	}
	s.routes = append(s.routes, route)
	return route
}

// onMember moves the target to the member edge.
func (s *scene) onMember() {
	s.cluster = Cluster{Member: "edge", HubID: "hub"}
	s.target.Member = "edge"
	s.routes[0].Scope.Member = "edge"
}

func granting(grant spec.Grant) spec.Consent {
	return func(spec.Request) (spec.Grant, *problem.Problem) { return grant, nil }
}

func refusing(spec.Request) (spec.Grant, *problem.Problem) {
	return spec.Grant{}, problem.Wait(problem.NoConsent, "no")
}

// put sets key=value entries of an object, which it creates if need be.
func (s *scene) put(ref kube.Ref, entries ...string) *kube.Object {
	object := &kube.Object{Meta: kube.Meta{Ref: ref}, Type: corev1.SecretTypeOpaque}
	if s.objects[ref] != nil {
		object = s.objects[ref]
	}
	edit := kube.Edit{Set: sensitive.Data{}}
	for _, entry := range entries {
		key, value, _ := strings.Cut(entry, "=")
		edit.Set[key] = sensitive.FromString(value)
	}
	return s.store(edit.Applied(*object))
}

func (s *scene) store(object *kube.Object) *kube.Object {
	s.version++
	object.Version = strconv.Itoa(s.version)
	if object.UID == "" {
		object.UID = types.UID(object.Version)
	}
	s.objects[object.Ref] = object
	return object
}

func (s *scene) meta(ref kube.Ref) *kube.Meta {
	if s.objects[ref] == nil {
		return nil
	}
	return &s.objects[ref].Meta
}

func (s *scene) routeOf(owner owned.Owner) *spec.Route {
	for _, route := range s.routes {
		if route.Owner == owner {
			return route
		}
	}
	return nil
}

// decide gathers a snapshot, and makes the reads that Decide asks for.
func (s *scene) decide() (*Snapshot, Decision) {
	snapshot := &Snapshot{Now: s.now, Cluster: s.cluster, Target: s.target, Namespace: s.namespace, Object: s.meta(s.target), Memory: s.memory}
	for _, route := range s.routes {
		namespace := snapshot.NamespaceOrNew()
		if isNamed, isClaimed := route.TargetsIn(namespace)[s.target]; isClaimed {
			claim := Claim{Route: route, Destination: route.DestinationOf(s.target, namespace), IsNamed: isNamed, DialectHasSynced: true, SourceMeta: Got(s.meta(route.Source), nil)}
			snapshot.Claims = append(snapshot.Claims, claim)
		}
	}
	snapshot.Mark = s.cluster.OwnMark(snapshot.Object)
	snapshot.ForeignMark = s.cluster.ForeignMark(snapshot.Object)
	if snapshot.Mark != nil {
		snapshot.Holder = Holder{IsServed: true, DialectHasSynced: true, Route: s.routeOf(snapshot.Mark.Owner)}
		if route := snapshot.Holder.Route; route != nil {
			snapshot.Holder.SourceMeta = Got(s.meta(route.Source), nil)
		}
	}
	if s.adjust != nil {
		s.adjust(snapshot)
	}
	s.inputs = nil
	for {
		decision := Decide(snapshot)
		if decision.Need == nil {
			return snapshot, decision
		}
		s.inputs = append(s.inputs, decision.Need.Input)
		s.read(snapshot, *decision.Need)
	}
}

func (s *scene) read(snapshot *Snapshot, need Need) {
	switch need.Input {
	case Digest:
		snapshot.Digest = Got(s.objects[s.target].Digest(), nil)
	case Whole:
		snapshot.Whole = Got(s.objects[s.target], nil)
	case Account:
		snapshot.Account = Got(s.meta(need.Ref), nil)
	case Sources:
		var sources []*kube.Object
		for _, ref := range snapshot.Claims[need.Claim].Route.Sources() {
			sources = append(sources, s.objects[ref])
		}
		snapshot.Claims[need.Claim].Sources = Got(sources, nil)
	case NameRefusal:
		snapshot.Claims[need.Claim].NameRefusal.IsMade = true
	case SourceMayReturn:
		snapshot.Removal.SourceMayReturn = Got(false, nil)
	case OwnRoute:
		snapshot.Removal.OwnRoute.IsMade = true
	case OwnerWasDeleted:
		snapshot.Removal.OwnerWasDeleted = Got(true, nil)
	case LiveRoute:
		snapshot.Removal.Route = Got(s.routeOf(need.Mark.Owner), nil)
	case LiveNamespace:
		snapshot.Removal.Namespace = Got(s.namespace, nil)
	case LiveSourceMeta:
		snapshot.Removal.SourceMeta = Got(s.meta(need.Ref), nil)
	}
}

// apply carries a decision out, and reports whether there is anything left to decide.
func (s *scene) apply(decision Decision) (hasChanged bool) {
	s.memory.SourceMissingSince = decision.SourceMissingSince
	s.now = s.now.Add(decision.RecheckAfter)
	if decision.SetRetain != nil {
		mark := s.cluster.OwnMark(s.meta(s.target))
		mark.Retain = *decision.SetRetain
		text, _ := mark.Encode(s.target)
		s.store(kube.Edit{Annotations: map[string]*string{string(s.cluster.Slot()): &text}}.Applied(*s.objects[s.target]))
		return true
	}
	var plan owned.Plan
	switch action := decision.Action.(type) {
	case Write:
		if action.IsSuspended || action.WaitsFor != nil {
			return false
		}
		plan = action.Plan
		s.memory.Delivered = action.Revision
	case Withdraw:
		plan = action.Plan
	case DeleteToken:
		plan = action.Plan
	}
	switch plan.Action {
	case owned.None:
		return decision.RecheckAfter > 0
	case owned.Delete:
		delete(s.objects, s.target)
	case owned.Create:
		s.store(plan.Edit.Applied(kube.Object{Meta: kube.Meta{Ref: s.target}, Type: plan.Type}))
	default:
		s.store(plan.Edit.Applied(*s.objects[s.target])).Type = plan.Type
	}
	return true
}

// settle decides and applies until nothing is left to do. It returns the number of steps that did something.
func (s *scene) settle() (steps int) {
	for ; steps < 10; steps++ {
		if _, decision := s.decide(); !s.apply(decision) {
			break
		}
	}
	return steps
}

// data returns the target's entries as put takes them, or "absent".
func (s *scene) data() string {
	object := s.objects[s.target]
	if object == nil {
		return "absent"
	}
	var entries []string
	for _, key := range slices.Sorted(maps.Keys(object.Data)) {
		entries = append(entries, key+"="+string(object.Data[key].Reveal()))
	}
	return strings.Join(entries, " ")
}

// told returns what each route would now be told, by its namespace.
func (s *scene) told() string {
	snapshot, decision := s.decide()
	if errors.Is(decision.Err, kube.ErrStale) {
		return "" // The engine reports nothing, and tries again.
	}
	var waitsFor error
	if write, writes := decision.Action.(Write); writes && write.WaitsFor != nil {
		waitsFor = write.WaitsFor
	}
	return describe(Conclude(snapshot, decision, waitsFor).Reported(snapshot))
}

func describe(outcomes Outcomes) string {
	var lines []string
	for owner, outcome := range outcomes {
		text := map[State]string{Current: "current", Skipped: "skipped"}[outcome.State]
		if text == "" {
			text = string(outcome.Problem.Reason)
		}
		lines = append(lines, fmt.Sprint(owner.Namespace, ":", text))
	}
	slices.Sort(lines)
	return strings.Join(lines, " ")
}
