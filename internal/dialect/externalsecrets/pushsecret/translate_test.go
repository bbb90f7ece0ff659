package pushsecret

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/dialect/externalsecrets/stores"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store/pool"
)

var now = time.Unix(1e9, 0)

func parse[T any](t *testing.T, text string) (parsed T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

func to(key, remoteKey, property string) string {
	return fmt.Sprintf("{match: {secretKey: %q, remoteRef: {remoteKey: %q, property: %q}}}", key, remoteKey, property)
}

// translated takes the steps of a translation that do no I/O, with one source and the one store "vault".
func translated(t *testing.T, spec string, r *record) (*translation, error) {
	t.Helper()
	ref := api.StoreRef{Kind: api.SecretStoreKind, Name: "vault"}
	resolved := &stores.Store{ID: pool.Store{Kind: schema.GroupKind{Kind: ref.Kind}, Name: ref.Name}, Provider: parse[api.Provider](t, "vault: {server: v, path: secret}")}
	provider, _ := providers.For(resolved.Provider)
	resolved.Reader = provider.Reader
	vault := newPushStore(resolved, ref, "shop")
	vault.isChosen = true

	tr := &translation{
		now: now, object: &push.PushSecret{Spec: parse[push.Spec](t, spec)}, mem: &memory{record: r}, record: r, note: &note{},
		choices: []*storeChoice{{kind: ref.Kind, name: ref.Name}}, stores: map[string]*pushStore{vault.name: vault},
	}
	tr.route = &deliver.Route{Note: tr.note}
	r.Deletes = deletes(tr.object)
	mapping, err := parseMapping(tr.object.Spec, tr.choices)
	if err != nil {
		return nil, err
	}
	data := sensitive.FromBytes(map[string][]byte{"a": []byte("1"), "db_U002f_x": []byte(`{"k":"v"}`), "db-y": []byte(`{"k":"w"}`)})
	if err := tr.addWishes(mapping, &source{Source: providers.Source{Data: data}, name: "the source"}); err != nil {
		return nil, err
	}
	tr.publish("1")
	return tr, nil
}

func describe(publications []deliver.Publication) string {
	var lines []string
	for _, p := range publications {
		line := p.Remote.Key
		switch prepared := p.Prepared; {
		case p.Remote.Refusal != nil:
			line += " " + string(p.Remote.Refusal.Reason)
		case p.Withdraw && prepared.KeepsValue:
			line += " released"
		case p.Withdraw:
			line += fmt.Sprint(" deleted ", prepared.Inherited)
		case prepared.SetsProperties:
			line += fmt.Sprintf(" += %s", prepared.Payload.Bytes.Reveal())
			if p.RemovesFormer {
				line += fmt.Sprint(" of ", prepared.Names)
			}
		default:
			line += fmt.Sprintf(" = %s", prepared.Payload.Bytes.Reveal())
		}
		if p.Adopt {
			line += " inherited"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func TestWhatEachRemoteSecretGets(t *testing.T) {
	list := func(entries ...string) string { return "data: [" + strings.Join(entries, ", ") + "]" }
	for _, test := range []struct {
		spec string
		// pushed is what the operator's status lists. want has a leading ! for a part of an error.
		pushed, want string
	}{
		{spec: list(to("a", "k", "p"), to("a", "secret/k", "q")), want: `k += {"p":"1","q":"1"}`},
		{spec: list(to("a", "k", "lost"), to("db-y", "k", ""), to("a", "k", "p")), want: `k = {"k":"w","p":"1"}`},
		{spec: list(to("a", "k", "p"), to("none", "k", "q"), to("a", "other", "p")), want: `k KeyMissing; other += {"p":"1"}`},
		{spec: list(to("a", "k", "p"), to("db-y", "k", "p")), want: `!two entries go to "k/p"`},
		{spec: list(to("a", "", "p")), want: "!has no remoteKey"},
		{spec: "data: [{match: {secretKey: db/x, remoteRef: {remoteKey: k}}, conversionStrategy: ReverseUnicode}]", want: `k = {"k":"v"}`},

		{spec: "dataTo: [{match: {regexp: ^db}, conversionStrategy: ReverseUnicode}]", want: `db-y = {"k":"w"}; db/x = {"k":"v"}`},
		{spec: "dataTo: [{match: {regexp: '-'}, rewrite: [{regexp: {source: db-, target: app/}}, {transform: {template: '{{ .value | upper }}'}}]}]", want: `APP/Y = {"k":"w"}`},
		{spec: "dataTo: [{match: {regexp: ^a}, remoteKey: all}]", want: `all = {"a":"1"}`},
		{spec: "dataTo: [{match: {regexp: '-'}}]\n" + list(to("db-y", "k", "")), want: `k = {"k":"w"}`},
		{spec: "dataTo: [{match: {regexp: none}, remoteKey: all}]", want: ""},
		{spec: "dataTo: [{storeRef: {labelSelector: {matchLabels: {a: b}}}}]", want: ""},
		{spec: "dataTo: [{storeRef: {name: other}}]", want: "!not in secretStoreRefs"},
		{spec: "dataTo: [{rewrite: [{regexp: {source: '.+', target: same}}]}]", want: "!a remote key of its own"},
		{spec: "dataTo: [{match: {regexp: ^a}, rewrite: [{regexp: {source: a, target: ''}}]}]", want: "!leaves nothing"},
		{spec: "dataTo: [{match: {regexp: '('}}]", want: "!match.regexp"},
		{spec: list(strings.Repeat(to("a", "k", "p")+",", maxEntries) + to("a", "k", "p")), want: "!more than 1000"},

		{spec: list(to("db-y", "k", "")), pushed: "k: " + to("a", "secret/k", ""), want: `k = {"k":"w"} inherited`},
		{spec: "deletionPolicy: None", pushed: "k: " + to("a", "k", ""), want: "k released inherited"},
		{spec: "deletionPolicy: Delete", pushed: "k/p: " + to("a", "k", "p"), want: "k deleted [p]"},
		{spec: "deletionPolicy: Delete\n" + list(to("a", "k", "q")), pushed: "k/p: " + to("a", "k", "p"), want: `k += {"q":"1"} of [q p]`},
		{spec: "deletionPolicy: Delete\n" + list(to("none", "k", "p")), pushed: "k/p: " + to("a", "k", "p"), want: "k KeyMissing"},
	} {
		r := newRecord()
		r.inherit(parse[map[string]map[string]push.Data](t, "SecretStore/vault: {"+test.pushed+"}"))
		tr, err := translated(t, test.spec, r)
		if part, wantsError := strings.CutPrefix(test.want, "!"); wantsError || err != nil {
			if !wantsError || err == nil || problem.IsTransient(err) || !strings.Contains(err.Error(), part) {
				t.Errorf("%.200s: got %v, want %s", test.spec, err, test.want)
			}
		} else if got := describe(tr.route.Publications); got != test.want {
			t.Errorf("%s: got %s, want %s", test.spec, got, test.want)
		}
	}
}

func TestWhatWasLetGoIsNotDeletedByALaterPolicy(t *testing.T) {
	r := newRecord()
	for _, step := range [][2]string{
		{"data: [" + to("db-y", "k", "") + "]", `k = {"k":"w"}`},
		{"deletionPolicy: None", "k released"},
		{"deletionPolicy: Delete", "k released"},
		{"deletionPolicy: Delete\ndata: [" + to("db-y", "k", "") + "]", `k = {"k":"w"}`},
		{"deletionPolicy: Delete", "k deleted []"},
	} {
		tr, err := translated(t, step[0], r)
		if err != nil || describe(tr.route.Publications) != step[1] {
			t.Fatalf("%s: got %s, %v", step[0], describe(tr.route.Publications), err)
		}
		var damage *problem.Problem
		if r, damage = decodeRecord(&kube.Object{Type: kube.LedgerType, Data: r.encode()}); damage != nil {
			t.Fatal(damage)
		}
	}
}

func TestRecordsThatCannotBeUsed(t *testing.T) {
	for index, want := range map[string]problem.Reason{
		`{"format":2,"stores":7}`:                                    problem.LaterFormat,
		`{"format":1,"stores":7}`:                                    problem.LedgerDamaged,
		`{"format":1,"stores":{"SecretStore/a":null}}`:               problem.LedgerDamaged,
		`{"format":1,"stores":{"SecretStore/a":{"entries":[null]}}}`: problem.LedgerDamaged,
		``: problem.LedgerDamaged,
	} {
		data := sensitive.Data{indexKey: sensitive.FromString(index), digestKey: sensitive.FromString("key")}
		if _, got := decodeRecord(&kube.Object{Type: kube.LedgerType, Data: data}); got == nil || got.Reason != want {
			t.Errorf("%s: got %v, want %s", index, got, want)
		}
	}
}

func TestWhenACheckIsDue(t *testing.T) {
	for name, test := range map[string]struct {
		age, interval time.Duration
		isEdited      bool
		want          schedule
	}{
		"not yet":             {age: 10 * time.Minute, interval: time.Hour, want: schedule{next: now.Add(50 * time.Minute)}},
		"after an edit":       {age: 10 * time.Minute, interval: time.Hour, isEdited: true, want: schedule{isDue: true, next: now.Add(50 * time.Minute)}},
		"for the second time": {age: 150 * time.Minute, interval: time.Hour, want: schedule{overdue: 2, isDue: true, next: now.Add(30 * time.Minute)}},
		"with no interval":    {age: 150 * time.Minute},
		"after a wrong clock": {age: -time.Hour, interval: time.Hour, want: schedule{isDue: true, next: now.Add(time.Hour)}},
	} {
		object := &push.PushSecret{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(now)}}
		object.Status = push.Status{RefreshTime: metav1.NewTime(now.Add(-test.age)), SyncedResourceVersion: operator.SyncedVersion(object)}
		if test.isEdited {
			object.Labels = map[string]string{"a": "b"}
		}
		if got := scheduleOf(object, test.interval, now); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestReadyIsTrueOnlyWhenAllIsPushedAndDeleted(t *testing.T) {
	current, down := deliver.Published{Version: "1"}, deliver.Published{Problem: problem.Retry(problem.StoreError, "down")}
	type states = map[string]deliver.Published
	for name, test := range map[string]struct {
		policy string
		states states
		want   verdict
	}{
		"all is done":         {"Delete", states{"k": current, "l": current, "old": {Withdrawn: true}}, verdict{reasonSynced, messageSynced}},
		"a push is under way": {"Delete", states{"k": current, "old": {Withdrawn: true}}, verdict{}},
		"a push fails":        {"Delete", states{"k": current, "l": down, "old": {Withdrawn: true}}, verdict{reasonErrored, "set secret failed: 1 of 2 remote secrets are current: down"}},
		"the other hangs":     {"Delete", states{"l": down}, verdict{reasonErrored, "set secret failed: down"}},
		"a deletion fails":    {"Delete", states{"k": current, "l": current, "old": down}, verdict{reasonErrored, "delete secret failed: down"}},
		"a release fails":     {"None", states{"k": current, "l": current, "old": down}, verdict{reasonSynced, messageSynced}},
	} {
		r := newRecord()
		r.inherit(parse[map[string]map[string]push.Data](t, "SecretStore/vault: {old: "+to("a", "old", "")+"}"))
		tr, err := translated(t, fmt.Sprintf("deletionPolicy: %s\ndata: [%s, %s]", test.policy, to("a", "k", "p"), to("a", "l", "p")), r)
		if err != nil {
			t.Fatal(err)
		}
		s := deliver.Status{Route: tr.route, Published: map[kube.Ref]deliver.Published{}}
		for _, publication := range tr.route.Publications {
			if state, isKnown := test.states[publication.Remote.Key]; isKnown {
				s.Published[publication.Ref()] = state
			}
		}
		if got := verdictOf(s, tr.object, reasonSynced, nil); got != test.want {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}
