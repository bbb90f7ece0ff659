package model

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
)

var (
	db, shopDB = at(Home, "db"), at("shop", "db")
	shop       = Scope{Names: []string{"shop"}}
	first      = Delivery{Path: deliveriesTo[Hub][0], Source: "db", To: shop}
	second     = Delivery{Path: deliveriesTo[Hub][1], Source: "api", To: shop, As: "db"}
	generator  = Generator{Path: Managed, Type: "Opaque", Template: Data{"a": Placeholder}, Retain: true}
)

func opaque(data Data) Secret { return Secret{Type: "Opaque", Data: data} }

// after takes steps in a running world that has two sources, and a shop that consents.
func after(steps ...Step) *World {
	s := &sequence{world: NewWorld(), hasHistory: map[Path]bool{}}
	s.add(Namespace{Name: "shop", AcceptFrom: Home}, CreateSecret{db, opaque(Data{"a": "1"})}, CreateSecret{at(Home, "api"), opaque(Data{"b": "2"})}, Start{})
	s.compare()
	for _, step := range steps {
		if _, compares := step.(Compare); compares {
			s.compare()
		} else {
			s.add(step)
		}
	}
	return s.world
}

func TestWhatASecretMayEndAs(t *testing.T) {
	retained, own := first, opaque(Data{"own": "x"})
	retained.Retain, own.Request = true, Request{FillFrom, db}
	deleteFirst := Delete{Object{SecretDeliveryKind, first.Path}}
	deleteAbroad := Delete{Object{SecretDeliveryKind, abroad.Path}}
	puller := at("shop", pulled)
	const absent = "absent"

	for _, test := range []struct {
		name  string
		steps []Step
		path  Path
		want  []string
	}{
		{"an edit is repaired", []Step{first, Compare{}, SetKey{shopDB, "a", "edited"}}, shopDB, []string{"map[a:1]"}},
		{"consent is withdrawn during downtime", []Step{first, Compare{}, Stop{}, Namespace{Name: "shop"}, Start{}}, shopDB, []string{absent}},
		{"another writer's key stays", []Step{first, Compare{}, SetKey{shopDB, "own", "x"}, deleteFirst}, shopDB, []string{"map[own:x]"}},
		{"a missing source leaves the copy", []Step{first, Compare{}, DeleteSecret{db}}, shopDB, []string{"map[a:1]"}},
		{"a foreign Secret is left alone", []Step{CreateSecret{shopDB, opaque(Data{"own": "x"})}, first}, shopDB, []string{"map[own:x]"}},
		{"an invitation merges", []Step{CreateSecret{shopDB, own}, first}, shopDB, []string{"map[a:1 own:x]"}},
		{"the first rival keeps a name", []Step{first, Compare{}, second}, shopDB, []string{"map[a:1]"}},
		{"either rival wins a race", []Step{first, second}, shopDB, []string{"map[a:1]", "map[b:2]"}},
		{"a retained copy stays", []Step{retained, Compare{}, deleteFirst}, shopDB, []string{"map[a:1]"}},
		{"a new namespace has not consented", []Step{first, Compare{}, DeleteNamespace{"shop"}, Namespace{Name: "shop"}}, shopDB, []string{absent}},
		{"an import needs its export", []Step{Export{db, shop}, Import{shopDB}, Compare{}, Delete{Object{SecretExportKind, db}}}, shopDB, []string{absent}},
		{"a push ends with its source", []Step{SetOffer{db, Offer{Push: shop}}, Compare{}, DeleteSecret{db}}, shopDB, []string{absent}},
		{"an automatic mirror has no other keys", []Step{SetOffer{db, Offer{Reflect: shop, AutoReflect: shop}}, Compare{}, SetKey{shopDB, "own", "x"}}, shopDB, []string{"map[a:1]"}},
		{"a pull needs permission", []Step{CreateSecret{puller, Secret{Type: "Opaque", Request: Request{ReplicateFrom, db}}}}, puller, []string{"map[]"}},
		{"a value outlives its Secret", []Step{generator, Compare{}, Stop{Crash: true}, DeleteSecret{Managed}, Start{}}, Managed, []string{"map[a:<managed 1>]"}},
		{"a lost value is not made again", []Step{generator, Compare{}, Stop{}, DeleteLedger{Managed, true}, Start{}}, Managed, []string{absent}},

		{"a ConfigMap is no Secret", []Step{makeConfigMap, ofConfigMap}, shopDB, []string{absent}},
		{"a rival cannot take a name", []Step{Namespace{Name: "shop", AcceptFrom: "*"}, makeRivals, first, Compare{}, rivalsFirst}, shopDB, []string{"map[a:1]"}},
		{"a member that is away keeps its copy", []Step{everyone, abroad, Compare{}, MemberLeaves{}, Compare{}, deleteAbroad}, memberDB, []string{"map[a:1]"}},
		{"a member catches up", []Step{everyone, abroad, Compare{}, MemberLeaves{}, deleteAbroad, Compare{}, MemberReturns{}}, memberDB, []string{absent}},
		{"a remote edit is undone", []Step{homeOnly, published, Compare{}, SetKey{outbox, "own", "x"}}, outbox, []string{"map[a:1]"}},
		{"a pulled value outlives its remote secret", []Step{homeOnly, makeInbox, Fetcher{fetched}, Compare{}, DeleteSecret{inbox}, DeleteSecret{fetched}}, fetched, []string{"map[password:remote]"}},
		{"a rollback overlaps too", []Step{overlapping, Rotate{Managed}, Rollback{Managed}}, Managed, []string{"map[a:<managed 1> previous:<managed 2>]"}},
		{"a purge ends an overlap", []Step{overlapping, Rotate{Managed}, Purge{Managed}}, Managed, []string{"map[a:<managed 3> previous:<managed 3>]"}},
		{"a restored copy is brought up to date", []Step{first, Compare{}, Save{}, SetKey{db, "a", "2"}, Compare{}, Stop{}, PutNamespaceBack{"shop"}, Start{}}, shopDB, []string{"map[a:2]"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			var got []string
			end := after(test.steps...).settle(func(_ Path, allowed set[Secret]) set[Secret] { return allowed })
			for _, s := range contents(end.secrets[test.path]) {
				if s.exists() {
					got = append(got, fmt.Sprint(s.Data))
				} else {
					got = append(got, absent)
				}
			}
			if slices.Sort(got); !slices.Equal(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestCheckFindsEachKindOfDifference(t *testing.T) {
	world, delivery := after(first, generator), Object{SecretDeliveryKind, first.Path}
	holding := func(data Data) Observed { return Observed{Type: "Opaque", Data: data} }
	for _, test := range []struct {
		name  string
		spoil func(Observation)
		want  string
	}{
		{"none", func(Observation) {}, "<nil>"},
		{"a stale copy", func(o Observation) { o.Secrets[shopDB] = holding(Data{"a": "0"}) }, "Secret shop/db"},
		{"a missing copy", func(o Observation) { delete(o.Secrets, shopDB) }, "Secret shop/db"},
		{"another type", func(o Observation) { o.Secrets[shopDB] = Observed{Type: "other", Data: Data{"a": "1"}} }, "Secret shop/db"},
		{"a copy without consent", func(o Observation) { o.Secrets[at("team-a", "db")] = o.Secrets[db] }, "Secret team-a/db"},
		{"a Secret left over", func(o Observation) { o.Secrets[at("shop", "spare")] = o.Secrets[db] }, "shop/spare should not exist"},
		{"a write to a source", func(o Observation) { o.Secrets[db] = Observed{"Opaque", Data{"a": "1"}, true} }, "Secret data/db"},
		{"a changed value", func(o Observation) { o.Secrets[Managed] = holding(Data{"a": "<managed 2>"}) }, "Secret data/managed"},
		{"a missing ledger", func(o Observation) { delete(o.Secrets, Ledger(Managed)) }, "ledger"},
		{"a wrong status", func(o Observation) { o.Ready[delivery] = false }, "is ready: false"},
		{"an old status", func(o Observation) { delete(o.Ready, delivery) }, "no status"},
	} {
		t.Run(test.name, func(t *testing.T) {
			seen := Observation{
				Secrets: map[Path]Observed{
					db: holding(Data{"a": "1"}), at(Home, "api"): holding(Data{"b": "2"}), shopDB: holding(Data{"a": "1"}),
					Managed: holding(Data{"a": "<managed 1>"}), Ledger(Managed): {Type: LedgerType},
				},
				Ready:  map[Object]bool{delivery: true, GeneratorAt(Managed): true, MemberCluster: true},
				Stored: map[Path][]string{Managed: {"<managed 1>"}},
			}
			test.spoil(seen)
			if got := fmt.Sprint(world.Check(seen)); !strings.Contains(got, test.want) {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestASeedGivesOneSequence(t *testing.T) {
	if !reflect.DeepEqual(Sequence(1, 12), Sequence(1, 12)) {
		t.Error("one seed gave two sequences")
	}
	if reflect.DeepEqual(Sequence(1, 2), Sequence(2, 2)) {
		t.Error("two seeds gave one sequence")
	}
}
