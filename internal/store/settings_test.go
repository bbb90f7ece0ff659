package store_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
)

// marking is a store in memory whose secrets all have a tag, or all lack it, or are not asked for one.
type marking struct {
	*storetest.InMemory
	mark store.Mark
}

func (m marking) Inspect(ctx context.Context, key string) (store.State, error) {
	state, err := m.InMemory.Inspect(ctx, key)
	state.Mark = m.mark
	return state, err
}

var (
	tag      = store.Tag{Name: "managed-by", Value: "tool"}
	marked   = tag.MarkIn(tag.AddTo(nil))
	unmarked = tag.MarkIn(nil)
)

// setting returns the properties of pairs such as "a=1".
func setting(owner string, pairs ...string) store.Properties {
	p, data := store.Properties{Key: "key", Owner: owner}, sensitive.Data{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		data[name] = sensitive.FromString(value)
		p.Names = append(p.Names, name)
	}
	p.Object = store.ObjectOf(data)
	return p
}

// step is something that an owner does to the secret "key".
type step func(context.Context, store.Writer) error

func set(p store.Properties, changes ...func(*store.Properties)) step {
	for _, change := range changes {
		change(&p)
	}
	return func(ctx context.Context, c store.Writer) error {
		_, err := store.SetProperties(ctx, c, p)
		return err
	}
}

func asPaths(p *store.Properties)  { p.ArePaths = true }
func ifAbsent(p *store.Properties) { p.IfAbsent = true }

func inheriting(names ...string) func(*store.Properties) {
	return func(p *store.Properties) { p.Inherited, p.RemovesFormer = names, true }
}

func write(owner, text string, ifAbsent bool) step {
	return func(ctx context.Context, c store.Writer) error {
		_, err := store.Publish(ctx, c, store.Publication{Key: "key", Owner: owner, Payload: storetest.Raw(text), IfAbsent: ifAbsent})
		return err
	}
}

func by(owner string, do func(context.Context, store.Writer, string, string) (bool, error)) step {
	return func(ctx context.Context, c store.Writer) error {
		_, err := do(ctx, c, "key", owner)
		return err
	}
}

func withdrawNamed(naming store.Naming) step {
	return by("US", func(ctx context.Context, c store.Writer, key, owner string) (bool, error) {
		return store.WithdrawNamed(ctx, c, key, owner, naming)
	})
}

func TestWhatMarksPathsAndInheritanceAllow(t *testing.T) {
	paths := func(names ...string) store.Naming { return store.Naming{ArePaths: true, Names: names} }
	for name, test := range map[string]struct {
		mark  store.Mark
		found string
		steps []step
		// want is the versions afterwards, and then the reason of the last step's failure.
		want string
	}{
		"a marked secret is taken over":           {marked, "A", []step{write("US", "A", false), write("US", "B", false)}, "[A B]"},
		"but only once":                           {marked, "A", []step{write("US", "A", false), write("THEM", "B", false)}, "[A] Conflict"},
		"until it is released":                    {marked, "A", []step{write("US", "A", false), by("US", store.Release), write("THEM", "B", false)}, "[A B]"},
		"by its owner":                            {marked, "A", []step{write("US", "A", false), by("THEM", store.Release), write("THEM", "B", false)}, "[A] Conflict"},
		"one with no mark keeps its record":       {store.Mark{}, "", []step{write("US", "A", false), by("US", store.Release), write("US", "B", false)}, "[A B]"},
		"an unmarked one is not written":          {unmarked, "A", []step{write("US", "B", false)}, "[A] Conflict"},
		"nor given a property":                    {unmarked, "{}", []step{set(setting("US", "a=1"))}, "[{}] Conflict"},
		"nor deleted":                             {unmarked, "A", []step{by("US", store.WithdrawInherited)}, "[A]"},
		"nor is its property removed":             {unmarked, `{"a":"1"}`, []step{withdrawNamed(store.Naming{Inherited: []string{"a"}})}, `[{"a":"1"}]`},
		"a mark alone is no reason to delete":     {marked, "A", []step{by("US", store.Withdraw)}, "[A]"},
		"an inherited secret is deleted":          {marked, "A", []step{by("US", store.WithdrawInherited)}, "[]"},
		"unless another has taken it":             {marked, "A", []step{write("THEM", "A", false), by("US", store.WithdrawInherited)}, "[A]"},
		"if absent: any value will do":            {unmarked, "A", []step{write("US", "B", true)}, "[A]"},
		"if absent: what was there is not ours":   {marked, "A", []step{write("US", "B", true), by("US", store.Withdraw)}, "[A]"},
		"if absent: what we made is":              {marked, "", []step{write("US", "A", true), write("US", "B", true), by("US", store.Withdraw)}, "[]"},
		"if absent: only the missing property":    {marked, `{"a":"0"}`, []step{set(setting("US", "a=1", "b=2"), ifAbsent), withdrawNamed(store.Naming{})}, `[{"a":"0"} {"a":"0","b":"2"} {"a":"0"}]`},
		"if absent: an unmarked secret's":         {unmarked, `{"a":"0"}`, []step{set(setting("US", "a=1"), ifAbsent)}, `[{"a":"0"}]`},
		"a marked secret goes with its last part": {marked, `{"a":"1"}`, []step{set(setting("US", "a=1")), withdrawNamed(store.Naming{})}, "[]"},
		"with no mark a property is foreign":      {store.Mark{}, `{"a":"0"}`, []step{set(setting("US", "a=1"))}, `[{"a":"0"}] Conflict`},
		"unless it is inherited":                  {store.Mark{}, `{"a":"0","b":"0","c":"0"}`, []step{set(setting("US", "a=1"), inheriting("a", "b"))}, `[{"a":"0","b":"0","c":"0"} {"a":"1","c":"0"}]`},

		"paths keep order and spelling":   {marked, `{"z": 1.0}`, []step{set(setting("US", "db.user=<u>", `a\.b=é<`), asPaths)}, `[{"z": 1.0} {"z": 1.0,"db":{"user":"<u>"},"a.b":"é\u003c"}]`},
		"a literal name comes first":      {marked, `{"a.b":"0"}`, []step{set(setting("US", "a.b=1"), asPaths)}, `[{"a.b":"0"} {"a.b":"1"}]`},
		"an equal path is not written":    {marked, `{"a": {"b": "1"}}`, []step{set(setting("US", "a.b=1"), asPaths)}, `[{"a": {"b": "1"}}]`},
		"empty parents go too":            {marked, `{"z":1}`, []step{set(setting("US", "a.b.c=1"), asPaths), withdrawNamed(paths("a.b.c"))}, `[{"z":1} {"z":1,"a":{"b":{"c":"1"}}} {"z":1}]`},
		"later items of a list stay put":  {marked, `{"l":["1","2"]}`, []step{set(setting("US", "l.0=1"), asPaths), withdrawNamed(paths("l.0"))}, `[{"l":["1","2"]} {"l":[null,"2"]}]`},
		"no path into another's value":    {marked, "", []step{set(setting("THEM", "a=1"), asPaths), set(setting("US", "a.b=1"), asPaths)}, `[{"a":"1"}] Conflict`},
		"no value over another's path":    {marked, "", []step{set(setting("THEM", "a.b=1"), asPaths), set(setting("US", "a=1"), asPaths)}, `[{"a":{"b":"1"}}] Conflict`},
		"paths that undo each other fail": {marked, "", []step{set(setting("US", "a=1", "a.b=2"), asPaths)}, `[] Conflict`},
	} {
		c := marking{&storetest.InMemory{}, test.mark}
		if test.found != "" {
			c.Put("key", test.found)
		}
		var err error
		for _, next := range test.steps {
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			err = next(t.Context(), c)
		}
		got := fmt.Sprint(c.Versions("key"))
		if err != nil {
			got += " " + string(problem.From(err).Reason)
		}
		if got != test.want {
			t.Errorf("%s: got %s, want %s (%v)", name, got, test.want, err)
		}
	}
}

func TestPropertiesBeyondTheRecordsRoomAreCounted(t *testing.T) {
	var pairs []string
	for i := range 50 {
		pairs = append(pairs, fmt.Sprintf("p%d=v", i))
	}
	c, p := marking{&storetest.InMemory{}, marked}, setting("US", pairs...)
	if _, err := store.SetProperties(t.Context(), c, p); !problem.Is(err, problem.TooLarge) {
		t.Fatalf("got %v", err)
	}
	p.Overflows = true
	for range 2 {
		if published, err := store.SetProperties(t.Context(), c, p); err != nil || published.Version != "1" || published.Unnoted != 15 {
			t.Fatalf("got %+v, %v", published, err)
		}
	}
	if _, err := store.WithdrawNamed(t.Context(), c, "key", "US", store.Naming{Inherited: p.Names}); err != nil || c.Versions("key") != nil {
		t.Fatalf("got %v, %v", c.Versions("key"), err)
	}
}

func TestWhichPathsCanBeSet(t *testing.T) {
	for path, want := range map[string]bool{
		"a": true, "a.b.0": true, `tls\.crt`: true, `me\@host`: true, "a:b": true, "12345": true,
		"": false, "a..b": false, "a.": false, "me@host": false, "a.#": false, "a*": false, ":a": false, `a\`: false,
		"a.-1": false, "a.1000": false, strings.Repeat("a.", 16) + "a": false,
	} {
		if err := store.CheckPath(path); (err == nil) != want {
			t.Errorf("%q: got %v", path, err)
		}
	}
}
