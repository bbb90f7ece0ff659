package storetest

import (
	"errors"
	"fmt"
	"net/http"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
)

const (
	propertyOwner = "AAAA:BBBBBBBBBBBBB:CCCC"
	propertyRival = "AAAA:DDDDDDDDDDDDD:CCCC"
)

func properties(t *trial) {
	t.sub("in someone else's secret", propertiesInAForeignSecret)
	t.sub("of two owners", propertiesOfTwoOwners)
	t.sub("that are no longer wanted", formerProperties)
	t.sub("where they cannot be set", refusedProperties)
	for name, fault := range map[string]Fault{"dropped reply": DropReply, "503": http.StatusServiceUnavailable} {
		t.eachWrite(name, fault, propertiesThrough)
	}
}

// wanting returns the properties that the pairs of names and values give.
func (t *trial) wanting(owner string, pairs ...string) store.Properties {
	data := sensitive.Data{}
	for i := 0; i < len(pairs); i += 2 {
		data[pairs[i]] = sensitive.FromString(pairs[i+1])
	}
	return store.Properties{Key: t.key, Owner: owner, Object: store.ObjectOf(data)}
}

func (t *trial) set(p store.Properties, wantAdded bool) {
	t.Helper()
	published, err := store.SetProperties(t.Context(), t.client, p)
	t.must(err)
	if published.Added != wantAdded || published.Version == "" {
		t.Fatalf("got %+v, want Added: %v", published, wantAdded)
	}
}

func (t *trial) withdraw(owner string, wantFound bool) {
	t.Helper()
	found, err := store.WithdrawProperties(t.Context(), t.client, t.key, owner)
	t.must(err)
	if found != wantFound {
		t.Fatalf("found: %v", found)
	}
}

// foreignObject makes a secret that is not Keyward's, and is a JSON object.
func (t *trial) foreignObject(text string) {
	t.Helper()
	var state store.State
	if creator, createsEmpty := t.client.(store.Creator); createsEmpty {
		t.must(creator.Create(t.Context(), t.key, store.Record{}))
		state = t.inspect()
	}
	t.must(errorOf(t.client.Append(t.Context(), t.key, state, store.Payload{Bytes: sensitive.FromString(text), Object: true})))
}

func propertiesInAForeignSecret(t *trial) {
	theirs := `"db":{"hosts":["a","<b>"],"port":5432}`
	if t.IsFlat {
		theirs = `"db":"<b>"`
	}
	t.foreignObject(`{` + theirs + `, "user": "app"}`)

	p := t.wanting(propertyOwner, "password", "first")
	p.Hold = errors.New("not yet")
	t.silently(func() { t.wantError(errorOf(store.SetProperties(t.Context(), t.client, p)), p.Hold) })
	p.Hold = nil
	t.set(p, true)
	t.wantValue("", `{`+theirs+`,"password":"first","user":"app"}`)
	t.silently(func() { t.set(p, false) })

	// To have the same value does not make a property ours, or its owner would lose it with our delivery.
	p = t.wanting(propertyOwner, "password", "first", "user", "app")
	p.Last = t.inspect().Current
	t.silently(func() { t.wantProblem(errorOf(store.SetProperties(t.Context(), t.client, p)), problem.Conflict) })

	p = t.wanting(propertyOwner, "password", "first", "user", "ours")
	t.silently(func() { t.wantProblem(errorOf(store.SetProperties(t.Context(), t.client, p)), problem.Conflict) })
	p.Adopt = true
	t.set(p, true)
	t.wantValue("", `{`+theirs+`,"password":"first","user":"ours"}`)

	t.withdraw(propertyOwner, true)
	t.wantValue("", `{`+theirs+`}`)
	if record := t.inspect().Record; record != (store.Record{}) {
		t.Fatalf("the record %+v was left behind", record)
	}
}

func propertiesOfTwoOwners(t *trial) {
	t.set(t.wanting(propertyOwner, "a", "1"), true)
	t.set(t.wanting(propertyRival, "b", "2"), true)
	t.set(t.wanting(propertyOwner, "a", "3"), true)
	t.wantValue("", `{"a":"3","b":"2"}`)

	t.silently(func() {
		p := t.wanting(propertyRival, "a", "3", "b", "2")
		p.Adopt = true
		t.wantProblem(errorOf(store.SetProperties(t.Context(), t.client, p)), problem.Conflict)
		whole := t.publication("whole")
		whole.Adopt = true
		t.wantProblem(errorOf(store.Publish(t.Context(), t.client, whole)), problem.Conflict)
		t.must(Withdraw(t.Context(), t.client, t.key, owner))
	})

	t.withdraw(propertyOwner, true)
	t.wantValue("", `{"b":"2"}`)
	t.silently(func() { t.withdraw(propertyOwner, false) })
	t.withdraw(propertyRival, true)
	t.wantError(errorOf(t.client.Inspect(t.Context(), t.key)), store.ErrNotFound)
}

func formerProperties(t *trial) {
	t.set(t.wanting(propertyOwner, "a", "1", "b", "2", "c", "3"), true)
	t.set(t.wanting(propertyOwner, "a", "1", "b", "2"), false)
	p := t.wanting(propertyOwner, "a", "1")
	p.RemovesFormer = true
	t.set(p, true)
	t.wantValue("", `{"a":"1","c":"3"}`)
	t.silently(func() { t.set(p, false) })

	t.withdraw(propertyOwner, true)
	t.wantValue("", `{"c":"3"}`)
}

func refusedProperties(t *trial) {
	t.publish(store.Publication{Key: t.key, Owner: owner, Payload: t.wanting(owner, "a", "1").Object}, true)
	p := t.wanting(propertyOwner, "b", "2")
	p.Adopt = true
	t.silently(func() { t.wantProblem(errorOf(store.SetProperties(t.Context(), t.client, p)), problem.Conflict) })

	t.key = NewKey()
	var pairs []string
	for i := range 33 {
		pairs = append(pairs, fmt.Sprint("property-", i), "1")
	}
	t.silently(func() {
		t.wantProblem(errorOf(store.SetProperties(t.Context(), t.client, t.wanting(propertyOwner, pairs...))), problem.TooLarge)
	})
	t.set(t.wanting(propertyOwner, pairs[2:]...), true)
}

// propertiesThrough repeats each step that fails, as the engine does.
func propertiesThrough(t *trial) {
	for _, p := range []store.Properties{t.wanting(propertyOwner, "a", "1"), t.wanting(propertyRival, "b", "2")} {
		if _, err := store.SetProperties(t.Context(), t.client, p); err != nil {
			t.must(errorOf(store.SetProperties(t.Context(), t.client, p)))
		}
	}
	t.wantValue("", `{"a":"1","b":"2"}`)
	if _, err := store.WithdrawProperties(t.Context(), t.client, t.key, propertyOwner); err != nil {
		t.must(errorOf(store.WithdrawProperties(t.Context(), t.client, t.key, propertyOwner)))
	}
	t.wantValue("", `{"b":"2"}`)
}
