package storetest

import (
	"errors"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

func oneVersionForEachChange(t *trial) {
	var versions []string
	values, p := []string{"A", "B", "A", "B"}, t.publication("")
	for i, value := range values {
		p.Payload = Raw(value)
		version := t.publish(p, true)
		t.wantNth(version, i+1)
		t.wantValue("", value)
		if slices.Contains(versions, version) && !t.NoHistory {
			t.Fatalf("version %s was used twice", version)
		}
		versions = append(versions, version)

		// A restart, with the status written or not.
		t.client = t.Connect(t.T, t.proxy.URL)
		for _, p.Last = range []string{p.Last, "", version} {
			t.silently(func() {
				if again := t.publish(p, false); again != version {
					t.Fatalf("got version %s, want %s", again, version)
				}
			})
		}
	}
	for i, version := range versions {
		t.wantFormerValue(version, values[i])
	}
}

func drift(t *trial) {
	p := t.publication("ours")
	p.Last = t.publish(p, true)
	t.write("theirs")
	t.wantNth(t.publish(p, true), 3)
	t.wantValue("", "ours")
}

func unreadable(t *trial) {
	if !t.canRetire() {
		t.Skip("the service cannot retire versions")
	}
	p := t.publication("A")
	p.Last = t.publish(p, true)
	for _, destroy := range []bool{false, true} {
		t.must(t.client.(store.Retirer).Retire(t.Context(), t.key, p.Last, destroy))
		t.must(t.client.(store.Retirer).Retire(t.Context(), t.key, p.Last, destroy))
		t.wantUnreadable("")
		t.silently(func() {
			_, err := store.GetOrCreate(t.Context(), t.client, t.key, owner, Raw("new"))
			t.wantError(err, store.ErrUnreadable)
		})
		p.Last = t.publish(p, true)
		t.wantValue("", "A")
	}
}

func foreignSecrets(t *trial) {
	t.foreign("theirs")
	t.silently(func() {
		for _, value := range []string{"ours", "theirs"} {
			_, err := store.Publish(t.Context(), t.client, t.publication(value))
			t.wantProblem(err, problem.Conflict)
		}
		t.must(Withdraw(t.Context(), t.client, t.key, owner))
	})
	t.must(t.client.SetRecord(t.Context(), t.key, t.inspect(), store.Record{Owner: rival}))
	t.silently(func() {
		p := t.publication("ours")
		for _, p.Adopt = range []bool{false, true} {
			_, err := store.Publish(t.Context(), t.client, p)
			t.wantProblem(err, problem.Conflict)
		}
		t.must(Withdraw(t.Context(), t.client, t.key, owner))
	})
	t.wantValue("", "theirs")
}

func hold(t *trial) {
	p := t.publication("ours")
	p.Adopt, p.Hold = true, errors.New("not yet")
	held := func() { t.wantError(errorOf(store.Publish(t.Context(), t.client, p)), p.Hold) }
	t.silently(held)
	t.foreign("theirs")
	t.silently(held)

	// One that is ours already is kept current.
	t.must(t.client.SetRecord(t.Context(), t.key, t.inspect(), store.Record{Owner: owner}))
	t.publish(p, true)
}

func adoption(t *trial) {
	for _, value := range []string{"same", "different"} {
		t.sub(value, func(t *trial) {
			theirs := t.foreign("same")
			p := t.publication(value)
			p.Adopt = true
			if t.canRetire() {
				p.Keep, p.Destroy = 1, true
			}
			p.Last = t.publish(p, value != "same")
			p.Adopt, p.Payload = false, Raw("next")
			t.publish(p, true)
			t.wantValue("", "next")
			t.wantFormerValue(theirs, "same")
		})
	}
}

func retention(t *trial) {
	if !t.canRetire() {
		p := t.publication("A")
		p.Keep = 1
		published, err := store.Publish(t.Context(), t.client, p)
		t.wantProblem(err, problem.InvalidSpec)
		t.wantValue(published.Version, "A")
		return
	}
	for name, destroy := range map[string]bool{"disable": false, "destroy": true} {
		t.sub(name, func(t *trial) {
			a := t.publish(t.publication("A"), true)
			theirs := t.write("theirs")
			b := t.publish(t.publication("B"), true)

			p := t.publication("C")
			p.Keep, p.Destroy = 2, destroy
			t.publish(p, true)
			t.wantUnreadable(a)
			t.wantValue(b, "B")

			p.Keep = 1
			t.publish(p, false)
			t.wantUnreadable(b)
			t.wantValue(theirs, "theirs")
			t.wantValue("", "C")
			t.silently(func() { t.publish(p, false) })
		})
	}
}

func unpublish(t *trial) {
	t.publish(t.publication("A"), true)
	p := t.publication("B")
	p.Last = t.publish(p, true)
	t.must(Withdraw(t.Context(), t.client, t.key, owner))
	_, err := t.client.Inspect(t.Context(), t.key)
	t.wantError(err, store.ErrNotFound)
	t.silently(func() { t.must(Withdraw(t.Context(), t.client, t.key, owner)) })

	// Last now names a version of a secret that is gone.
	p.Payload = Raw("C")
	t.publish(p, true)
	t.wantValue("", "C")
}
