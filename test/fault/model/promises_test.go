package model

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

var (
	everyone    = MemberAccess{Senders, []string{"*"}}
	abroad      = Delivery{Path: deliveriesTo[Member][0], Source: "db", To: shop}
	rivalsFirst = Delivery{Path: at(Rival, "first"), Source: "db", To: shop}
	published   = Delivery{Path: deliveriesTo[Store][0], Source: "db", As: outbox.Name}
	ofConfigMap = Delivery{Path: first.Path, Source: "db", OfConfigMap: true, To: shop}
	overlapping = Generator{Path: Managed, Type: "Opaque", Template: Data{"a": Placeholder}, Overlap: true}

	memberDB      = Path{Site: Member, Namespace: "shop", Name: "db"}
	shopConfigMap = configMap.in("shop")

	makeConfigMap = CreateSecret{configMap, Secret{Type: ConfigMapType, Data: Data{"a": "plain"}}}
	makeRivals    = CreateSecret{rivalSource, opaque(Data{"a": "theirs"})}
	makeInbox     = CreateSecret{inbox, Secret{Type: RemoteType, Data: Data{FetchedKey: "remote"}}}
	homeOnly      = StoreAccess{[]string{Home}}
)

const noFault = "<nil>"

func wantFault(t *testing.T, err error, want string) {
	t.Helper()
	if got := fmt.Sprint(err); !strings.Contains(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestCheckWritesFindsWhatWasWrongForAMoment(t *testing.T) {
	const leak, unasked = "without consent", "changed unasked"
	writing := func(p Path, text string) []Write { return []Write{{Path: p, Data: Data{"a": text}}} }
	// changing has the generated Secret go from the first of names through the others.
	changing := func(names ...string) (writes []Write) {
		for i, name := range names[1:] {
			writes = append(writes, Write{Managed, Data{"a": names[i]}, Data{"a": name}})
		}
		return writes
	}
	const one, two = "<managed 1>", "<managed 2>"
	withdrawn := []Step{first, Compare{}, Namespace{Name: "shop"}}
	publishing := []Step{SetKey{db, FetchedKey, "shared"}, published, Fetcher{rivalFetched}}

	for _, test := range []struct {
		name   string
		steps  []Step
		writes []Write
		want   string
	}{
		{"a copy with consent", []Step{first}, writing(shopDB, "1"), noFault},
		{"a copy that nobody sent", nil, writing(shopDB, "1"), leak},
		{"a namespace that has not agreed", []Step{Delivery{Path: first.Path, Source: "db", To: Scope{Names: Receivers}}}, writing(at("team-a", "db"), "1"), leak},
		{"a late watch", append(withdrawn, SetKey{db, "a", "new"}), writing(shopDB, "new"), noFault},
		{"a consent that ended before", append(withdrawn, Compare{}), writing(shopDB, "1"), leak},
		{"a consent that ended during downtime", []Step{first, Compare{}, Stop{}, Namespace{Name: "shop"}, SetKey{db, "a", "new"}, Start{}}, writing(shopDB, "new"), leak},
		{"another tenant's consent", []Step{makeRivals, first, rivalsFirst}, writing(shopDB, "theirs"), leak},
		{"a Secret's value in a ConfigMap", []Step{makeConfigMap, ofConfigMap}, writing(shopConfigMap, "1"), leak},
		{"a replacement backup", []Step{first}, writing(at("shop", "spare"), "1"), noFault},
		{"a replacement backup elsewhere", []Step{first}, writing(at("team-a", "spare"), "1"), leak},
		{"a member that allows it", []Step{everyone, abroad}, writing(memberDB, "1"), noFault},
		{"a member that allows only the rival", []Step{MemberAccess{[]string{Rival}, []string{"*"}}, abroad}, writing(memberDB, "1"), leak},
		{"a member that allows other namespaces", []Step{MemberAccess{Senders, []string{"team-*"}}, abroad}, writing(memberDB, "1"), leak},
		{"a store that allows nobody", []Step{published}, writing(outbox, "1"), leak},
		{"a pull that is allowed", append(publishing, StoreAccess{Senders}), writing(rivalFetched, "shared"), noFault},
		{"a pull that is not", append(publishing, homeOnly), writing(rivalFetched, "shared"), leak},

		{"a rotation", []Step{generator, Compare{}, Rotate{Managed}}, changing(one, two), noFault},
		{"a rollback", []Step{generator, Rotate{Managed}, Compare{}, Rollback{Managed}}, changing(two, one), noFault},
		{"a value that comes and goes", []Step{generator, Compare{}}, changing(one, Unasked, one), unasked},
		{"a rotation that is undone for a moment", []Step{generator, Compare{}, Rotate{Managed}}, changing(one, two, one, two), unasked},
		{"a rollback past a purge", []Step{generator, Purge{Managed}, Compare{}, Rollback{Managed}}, changing(two, one), unasked},
		{"an older ledger that is believed", []Step{generator, Compare{}, Save{}, Rotate{Managed}, Compare{}, PutLedgerBack{Path: Managed}}, changing(two, one, two), unasked},
	} {
		t.Run(test.name, func(t *testing.T) { wantFault(t, after(test.steps...).CheckWrites(test.writes), test.want) })
	}
}

// faultless returns what a controller without faults would show.
func faultless(w *World) Observation {
	end := w.settle(new(sequence).guess)
	seen := Observation{Secrets: map[Path]Observed{}, Ready: map[Object]bool{}, Stored: map[Path][]string{}}
	for _, p := range paths {
		if s := end.content(p); s.exists() {
			seen.Secrets[p] = Observed{Type: s.Type, Data: maps.Clone(s.Data)}
		}
	}
	for object, allowed := range w.readiness(end) {
		seen.Ready[object] = allowed.ready
	}
	for p, v := range w.objects.values {
		seen.Secrets[Ledger(p)], seen.Stored[p] = Observed{Type: LedgerType}, []string{v.current, v.former}
	}
	return seen
}

func TestCheckNamesTheBrokenPromise(t *testing.T) {
	const lost, stale = "lost: ", "stale under Ready"
	aging := func(p Path, key string) func(Observation) {
		return func(o Observation) { o.Secrets[p].Data[key] = "old" }
	}
	storing := func(names ...string) func(Observation) {
		return func(o Observation) { o.Stored[Managed] = names }
	}
	claimingReady := func(d Delivery) func(Observation) {
		return func(o Observation) { o.Ready[Object{SecretDeliveryKind, d.Path}] = true }
	}
	rotated := []Step{overlapping, Compare{}, Rotate{Managed}}

	for _, test := range []struct {
		name  string
		steps []Step
		spoil func(Observation)
		want  string
	}{
		{"a ledger without the value", rotated, storing("<managed 1>"), lost + "<managed 2>"},
		{"a ledger without the former value of an overlap", rotated, storing("<managed 2>"), lost + "<managed 1>"},
		{"a restore that brings nothing back", []Step{generator, Compare{}, Backup{}, Stop{}, DeleteLedger{Managed, true}, Start{}, Compare{}, Restore{}}, storing(), lost},
		{"a generated Secret", rotated, aging(Managed, "a"), stale},
		{"the former value", rotated, aging(Managed, PreviousKey), stale},
		{"a copy", []Step{first}, aging(shopDB, "a"), stale},
		{"a ConfigMap", []Step{makeConfigMap, ofConfigMap}, aging(shopConfigMap, "a"), stale},
		{"a copy on the member", []Step{everyone, abroad}, aging(memberDB, "a"), stale},
		{"a member that is away", []Step{everyone, abroad, Compare{}, MemberLeaves{}, Compare{}, SetKey{db, "a", "new"}}, claimingReady(abroad), stale},
		{"a remote secret", []Step{homeOnly, published}, aging(outbox, "a"), stale},
		{"a pulled value", []Step{homeOnly, makeInbox, Fetcher{fetched}}, aging(fetched, FetchedKey), stale},
		{"the loser of a name", []Step{Namespace{Name: "shop", AcceptFrom: "*"}, makeRivals, first, Compare{}, rivalsFirst}, claimingReady(rivalsFirst), stale},
	} {
		t.Run(test.name, func(t *testing.T) {
			world := after(test.steps...)
			seen := faultless(world)
			wantFault(t, world.Check(seen), noFault)
			test.spoil(seen)
			wantFault(t, world.Check(seen), test.want)
		})
	}
}
