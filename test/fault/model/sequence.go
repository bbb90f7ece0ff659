package model

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	// Bursts is how many wholly random bursts a run has.
	Bursts = 10
	// QuickSeed is the one that `make test` runs. It reaches the member, the store and each kind of rotation and restore.
	QuickSeed = 10
)

// Sequence returns the steps of a seed: bursts of changes, each ending in a Compare. Somewhere among
// those that are wholly random it has one recovery. It depends on nothing that the cluster does.
func Sequence(seed uint64, bursts int) []Step {
	s := &sequence{random: rand.New(rand.NewPCG(seed, 0)), world: NewWorld(), changing: map[Path]bool{}, reserved: map[Path]bool{}, hasHistory: map[Path]bool{}}
	s.furnish()
	s.compare()
	before := s.random.IntN(bursts)
	for i := range bursts {
		if i == before {
			s.recovery(pick(s, Managed, Managed, Password))
		}
		s.burst()
		s.compare()
	}
	if s.world.objects.memberIsAway {
		s.add(MemberReturns{})
		s.compare()
	}
	return s.steps
}

type sequence struct {
	random *rand.Rand
	steps  []Step
	// world follows all steps but those on the receivers' Secrets, whose effect depends on timing.
	world *World
	// changing has the generators that this burst has changed, and reserved the objects that it must now leave alone.
	changing, reserved map[Path]bool
	// hasHistory has the generators whose ledger is sure to have the former value, if there is one.
	hasHistory map[Path]bool
	// overlap is whether the ManagedSecret keeps its former value.
	overlap bool
}

func pick[T any](s *sequence, choices ...T) T { return choices[s.random.IntN(len(choices))] }

func (s *sequence) oneIn(n int) bool { return s.random.IntN(n) == 0 }

func (s *sequence) add(steps ...Step) {
	s.steps = append(s.steps, steps...)
	s.world.Apply(steps...)
	for _, step := range steps {
		s.noteFor(step)
	}
}

func (s *sequence) compare() {
	s.add(Compare{})
	s.world.carryOn(s.world.settle(s.guess))
	clear(s.changing)
	clear(s.reserved)
}

// guess picks the winner of a race. A wrong guess only makes a later step miss its aim.
func (*sequence) guess(_ Path, allowed set[Secret]) set[Secret] { return setOf(allowed.sorted()[0]) }

// furnish gives the first burst something to damage.
func (s *sequence) furnish() {
	for _, name := range Receivers {
		s.add(Namespace{name, s.tier(), pick(s, Home, "*", "*")})
	}
	for _, p := range editedSources {
		s.add(CreateSecret{p, s.source(p)})
	}
	s.overlap = !s.oneIn(3)
	s.add(s.generator(Managed), s.generator(Password))
	s.furnishStore()
	s.add(MemberAccess{Senders, []string{"*"}})
	for _, p := range slices.Concat(deliveriesTo[Hub], deliveriesTo[Member]) {
		s.add(s.delivery(p))
	}
	for range 3 {
		s.changeSharing()
		s.changeOwnSecret()
	}
	s.add(Start{})
}

func (s *sequence) burst() {
	if s.oneIn(4) {
		s.replaceRemote()
	}
	s.burstAround(func() {})
}

// burstAround has take add its steps among random ones. The controller may be down at that time.
func (s *sequence) burstAround(take func()) {
	switch s.random.IntN(6) {
	case 0: // changes while a settled controller is down
		s.add(Stop{Crash: s.oneIn(2)})
		take()
		s.change(2 + s.random.IntN(6))
		s.add(Start{})
		s.change(s.random.IntN(2))
	case 1: // an end in the middle of its work
		s.change(1 + s.random.IntN(4))
		take()
		s.add(Stop{Crash: !s.oneIn(3)})
		s.change(s.random.IntN(4))
		s.add(Start{})
	default:
		s.change(s.random.IntN(4))
		take()
		s.change(1 + s.random.IntN(4))
	}
}

func (s *sequence) change(times int) {
	for range times {
		pick(s,
			s.changeNamespace, s.changeNamespace, s.changeSource, s.changeSource, s.changeSource, s.changeGenerator, s.changeGenerator,
			s.changeDelivery, s.changeDelivery, s.changeDelivery, s.changeSharing, s.changeOwnSecret, s.changeOwnSecret, s.damageCopy, s.damageCopy,
			s.changeSource, s.changeMember, s.changeMember, s.changeStore, s.changeStore,
		)()
	}
}

// state returns a Secret as the steps that the world follows have left it.
func (s *sequence) state(p Path) Secret {
	return slices.MaxFunc(s.world.secrets[p].sorted(), func(a, b Secret) int { return strings.Compare(a.Type, b.Type) })
}

// value is long enough for the harness to look for it in logs, and never comes twice.
func (s *sequence) value() string { return fmt.Sprintf("value-%08x", s.random.Uint32()) }

func (s *sequence) key() string { return pick(s, "password", "url", "token") }

func (s *sequence) typeOf(p Path) string {
	if p.IsConfigMap {
		return ConfigMapType
	}
	return pick(s, "Opaque", "Opaque", "example.test/custom")
}

func (s *sequence) tier() string { return pick(s, "", "gold", "gold", "tin") }

func (s *sequence) names() []string {
	return pick(s, []string{"team-*"}, []string{"team-*", "shop"}, []string{"team-a", "shop"}, []string{pick(s, Receivers...)})
}

func (s *sequence) scope() Scope {
	return pick(s, Scope{Names: s.names()}, Scope{Names: s.names()}, Scope{Tier: "gold"}, Scope{s.names(), "gold"})
}

func (s *sequence) changeNamespace() {
	name := pick(s, Receivers...)
	namespace, exists := s.world.objects.namespaces[name]
	fresh := Namespace{name, s.tier(), pick(s, "", Rival, Home, "da*", "*", "*")}
	switch {
	case !exists:
		namespace = fresh
	case s.oneIn(8): // rare, as Kubernetes takes five seconds over it
		if s.add(DeleteNamespace{name}); s.oneIn(2) {
			return
		}
		namespace = fresh
	case s.oneIn(2):
		namespace.Tier = fresh.Tier
	default:
		namespace.AcceptFrom = fresh.AcceptFrom
	}
	s.add(namespace)
}

// missing creates a namespace that has been deleted, in place of the step that needed it.
func (s *sequence) missing(name string) bool {
	if s.world.objects.hasNamespace(name) {
		return false
	}
	s.add(Namespace{name, s.tier(), "*"})
	return true
}

// offer is empty for the rival, who competes only through deliveries.
func (s *sequence) offer(p Path) Offer {
	if p.Namespace == Rival {
		return Offer{}
	}
	return Offer{
		Push:    pick(s, Scope{}, s.scope()),
		Pull:    pick(s, Scope{}, Scope{Names: s.names()}, Scope{Names: Receivers}),
		Reflect: pick(s, Scope{}, s.scope(), Scope{Names: Receivers}), AutoReflect: pick(s, Scope{}, s.scope()),
	}
}

func (s *sequence) source(p Path) Secret {
	return Secret{Type: s.typeOf(p), Data: Data{"password": s.value(), s.key(): s.value()}, Offer: s.offer(p)}
}

func (s *sequence) changeSource() {
	p := pick(s, editedSources...)
	source := s.state(p)
	switch choice := s.random.IntN(8); {
	case !source.exists():
		s.add(CreateSecret{p, s.source(p)})
	case choice == 0:
		s.add(DeleteSecret{p})
	case choice == 1: // the only way to change a type
		next := s.source(p)
		next.Offer = source.Offer
		s.add(DeleteSecret{p}, CreateSecret{p, next})
	case choice <= 3:
		s.add(SetOffer{p, s.offer(p)})
	case choice == 4:
		s.add(SetKey{p, s.key(), ""})
	default:
		s.add(SetKey{p, s.key(), s.value()})
	}
}

// delivery returns a new spec for a delivery to the hub's or the member's namespaces.
func (s *sequence) delivery(p Path) Delivery {
	d := Delivery{Path: p, Source: pick(s, sources...).Name, To: s.scope(), As: pick(s, "", alias), Except: pick(s, "", "", "team-b"), Retain: s.oneIn(3)}
	switch {
	case p == relay:
		d.Source, d.As = pick(s, "db", alias), relayed
	case p.Namespace == Rival:
		d.Source, d.As = "db", pick(s, "", alias, alias, Managed.Name)
	case s.oneIn(3):
		d.Source, d.OfConfigMap = "db", true
	case s.oneIn(5):
		d.Source, d.As = fetched.Name, alias
	}
	if d.Site() == Member {
		d.To = Scope{Names: pick(s, []string{"team-*"}, []string{"team-*", "shop"}, MemberNamespaces, []string{"shop"})}
		d.Except = ""
		if d.As != "" || d.Source != "db" {
			d.As = alias
		}
	}
	if s.oneIn(4) {
		d.Only, d.RenameTo = "password", pick(s, "", "token")
	}
	return d
}

func (s *sequence) changeDelivery() {
	p := pick(s, slices.Concat(deliveriesTo[Hub], deliveriesTo[Member])...)
	if s.missing(p.Namespace) {
		return
	}
	d, exists := s.world.objects.deliveries[p]
	fresh := s.delivery(p)
	switch choice := s.random.IntN(6); {
	case !exists || choice == 0:
		d = fresh
	case choice == 1:
		s.add(Delete{Object{SecretDeliveryKind, p}})
		return
	case choice == 2:
		d.Retain = !d.Retain
	case choice == 3:
		d.Only, d.RenameTo = fresh.Only, fresh.RenameTo
	default:
		d.To, d.Except = fresh.To, fresh.Except
	}
	s.add(d)
}

func (s *sequence) changeSharing() {
	source := pick(s, sources...)
	target := source.in(pick(s, Receivers...))
	if s.missing(target.Namespace) {
		return
	}
	export := Export{source, pick(s, Scope{Names: []string{"*"}}, Scope{Names: []string{target.Namespace}}, Scope{Tier: "gold"})}
	imports := slices.SortedFunc(maps.Keys(s.world.objects.imports), func(a, b Path) int { return strings.Compare(a.String(), b.String()) })
	switch _, exported := s.world.objects.exports[source]; {
	case !exported:
		s.add(export, Import{target})
	case s.oneIn(4):
		s.add(Delete{Object{SecretExportKind, source}})
	case s.oneIn(3) && len(imports) > 0:
		s.add(Delete{Object{SecretImportKind, pick(s, imports...)}})
	default:
		s.add(pick[Step](s, export, Import{target}))
	}
}
