package storetest

import (
	"strings"
	"unicode/utf8"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
)

func absent(t *trial) {
	t.must(t.client.Check(t.Context()))
	_, err := t.client.Inspect(t.Context(), t.key)
	t.wantError(err, store.ErrNotFound)
	_, err = t.client.Read(t.Context(), t.key, "")
	t.wantError(err, store.ErrNotFound)

	t.sub("an empty secret", func(t *trial) {
		t.createEmpty(store.Record{Owner: owner})
		t.wantError(errorOf(t.client.Read(t.Context(), t.key, "")), store.ErrNotFound)
		if current := t.inspect().Current; current != "" {
			t.Fatalf("got the version %s", current)
		}
	})
}

func limits(t *trial) {
	before := len(t.proxy.Calls())
	for _, key := range []string{"", "a?b", "a#b", "a%2Fb", "a b", "a\nb", strings.Repeat("k", 2000)} {
		_, err := store.Publish(t.Context(), t.client, store.Publication{Key: key, Owner: owner, Payload: Raw("a")})
		t.wantProblem(err, problem.InvalidSpec)
	}
	_, err := store.Publish(t.Context(), t.client, t.publication(strings.Repeat("a", 1<<20)))
	t.wantProblem(err, problem.TooLarge)
	t.wantProblem(Withdraw(t.Context(), t.client, t.key, ""), problem.InvalidSpec)
	if calls := t.proxy.Calls()[before:]; len(calls) > 0 {
		t.Fatalf("got %d calls, want none", len(calls))
	}
}

func record(t *trial) {
	longest := store.Record{Owner: strings.Repeat("aZ0-_./:", 25), Versions: strings.Repeat("bY1-_./:09", 25)}
	t.must(t.create(longest))
	t.wantError(t.create(store.Record{Owner: rival}), store.ErrChanged)
	old := t.inspect()
	if old.Record != longest {
		t.Fatalf("got %+v", old)
	}
	t.must(t.client.SetRecord(t.Context(), t.key, old, store.Record{Owner: owner}))
	t.wantError(t.client.SetRecord(t.Context(), t.key, old, store.Record{Owner: rival}), store.ErrChanged)
	t.wantError(t.client.Delete(t.Context(), t.key, old), store.ErrChanged)
	if got := t.inspect().Record; got != (store.Record{Owner: owner}) {
		t.Fatalf("got %+v", got)
	}
}

func payloads(t *trial) {
	const binary, text = "\x00\xff\xfe\x80", " <é>&\u2028\"\\\x00\n"
	for name, value := range map[string]string{
		"text": text, "binary": binary, "number": "1.50", "JSON": `{"b": 1, "a": 2}`, "like an envelope": `{"value":"a"}`, "like binary": `{"base64":"/w=="}`,
	} {
		t.sub("raw "+name, func(t *trial) {
			if t.TextOnly && !utf8.ValidString(value) {
				t.wantRefused(t.publication(value))
				return
			}
			t.publish(t.publication(value), true)
			t.wantValue("", value)
			t.silently(func() { t.publish(t.publication(value), false) })
		})
	}
	for name, values := range map[string]map[string][]byte{
		"no keys":           {},
		"several keys":      {"tls.key": []byte(binary), "text": []byte(text), "empty": {}, "value": []byte("1")},
		"only value":        {"value": []byte(text)},
		"only binary value": {"value": []byte(binary)},
		"only empty value":  {"value": {}},
		"only base64":       {"base64": []byte("/w==")},
	} {
		t.sub("object of "+name, func(t *trial) {
			want := sensitive.FromBytes(values)
			p := store.Publication{Key: t.key, Owner: owner, Payload: store.ObjectOf(want)}
			if t.NoEmptyObject && len(values) == 0 {
				t.wantRefused(p)
				return
			}
			v, err := t.client.Read(t.Context(), t.key, t.publish(p, true))
			t.must(err)
			got, err := v.Properties()
			t.must(err)
			if !got.Equal(want) {
				t.Fatalf("got %q, want %q", got.Reveal(), values)
			}
			t.silently(func() { t.publish(p, false) })
		})
	}
}

// wantRefused checks that what the service cannot hold is refused before any call.
func (t *trial) wantRefused(p store.Publication) {
	t.Helper()
	before := len(t.proxy.Calls())
	t.wantProblem(errorOf(store.Publish(t.Context(), t.client, p)), problem.InvalidSpec)
	if calls := len(t.proxy.Calls()) - before; calls > 0 {
		t.Fatalf("got %d calls, want none", calls)
	}
}

func compareAndSet(t *trial) {
	if !t.CompareAndSet {
		t.Skip("the service has none")
	}
	t.must(t.create(store.Record{Owner: owner}))
	for _, value := range []string{"first", "second"} {
		old := t.inspect()
		t.write(value)
		_, err := t.client.Append(t.Context(), t.key, old, Raw("late"))
		t.wantError(err, store.ErrChanged)
		t.wantValue("", value)
	}
}

// versionsHaveAnOrder is what lets a reader tell an older answer from a newer one.
func versionsHaveAnOrder(t *trial) {
	t.foreign("first")
	first, err := t.client.Read(t.Context(), t.key, "")
	t.must(err)
	t.write("second")
	second, err := t.client.Read(t.Context(), t.key, "")
	t.must(err)
	if t.NoHistory {
		// A reader must then go by the bytes. An ID that followed them could give the value away.
		t.wantValue("", "second")
		if second.ID != first.ID || second.Number != 0 {
			t.Fatalf("got version %s, and then version %s with the number %d", first.ID, second.ID, second.Number)
		}
		t.wantProblem(errorOf(t.client.Read(t.Context(), t.key, "1")), problem.InvalidSpec)
		return
	}
	numbered := first.Number == 1 && second.Number == 2
	dated := !first.Created.IsZero() && !second.Created.Before(first.Created)
	if !numbered && !dated {
		t.Fatalf("got version %d of %v, and then version %d of %v", first.Number, first.Created, second.Number, second.Created)
	}
}
