package storetest

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

func outages(t *trial) {
	for name, fault := range map[string]Fault{"429": http.StatusTooManyRequests, "503": http.StatusServiceUnavailable, "time-out": Hang} {
		t.sub(name, func(t *trial) {
			t.publish(t.publication("A"), true)
			t.proxy.Inject(Always(fault))
			operations := []func(context.Context) error{
				t.client.Check,
				func(ctx context.Context) error { return errorOf(t.client.Read(ctx, t.key, "")) },
				func(ctx context.Context) error { return errorOf(store.Publish(ctx, t.client, t.publication("B"))) },
				func(ctx context.Context) error { return errorOf(store.List(ctx, t.client, store.Query{Prefix: t.key})) },
				func(ctx context.Context) error { return Withdraw(ctx, t.client, t.key, owner) },
			}
			if t.client.SettlesRaces() {
				operations = append(operations, func(ctx context.Context) error {
					return errorOf(store.GetOrCreate(ctx, t.client, t.key, owner, Raw("B")))
				})
			}
			for _, operation := range operations {
				t.silently(func() {
					first, second := t.failing(fault, operation), t.failing(fault, operation)
					if first != second {
						t.Fatalf("the message changed from %q to %q", first, second)
					}
				})
			}
			t.proxy.Inject(nil)
			t.wantNth(t.publish(t.publication("B"), true), 2)
		})
	}
}

func errorOf[T any](_ T, err error) error { return err }

// failing returns the message of an operation that must fail for the time being.
func (t *trial) failing(fault Fault, operation func(context.Context) error) string {
	t.Helper()
	patience := time.Minute
	if fault == Hang {
		patience = 50 * time.Millisecond
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	err := operation(ctx)
	t.wantProblem(err, problem.StoreError)
	if !problem.IsTransient(err) {
		t.Fatalf("not transient: %v", err)
	}
	return err.Error()
}

func deniedReads(t *trial) {
	t.publish(t.publication("A"), true)
	for _, kind := range []Kind{Read, Inspect} {
		if kind == Inspect && t.InspectsByReading {
			continue
		}
		t.proxy.Inject(Always(http.StatusForbidden, kind))
		t.silently(func() {
			for _, value := range []string{"A", "B"} {
				t.wantProblem(errorOf(store.Publish(t.Context(), t.client, t.publication(value))), problem.StoreDenied)
			}
		})
	}
	if !t.client.SettlesRaces() {
		return
	}
	t.proxy.Inject(Always(http.StatusForbidden, Read))
	t.silently(func() {
		t.wantProblem(errorOf(store.GetOrCreate(t.Context(), t.client, t.key, owner, Raw("B"))), problem.StoreDenied)
	})
}

func failedWrites(t *trial) {
	for name, fault := range map[string]Fault{"dropped reply": DropReply, "503": http.StatusServiceUnavailable} {
		t.eachWrite("publish, "+name, fault, publishThrough)
		if !t.client.SettlesRaces() {
			continue
		}
		t.eachWrite("get or create, "+name, fault, func(t *trial) {
			want := "first"
			if _, err := store.GetOrCreate(t.Context(), t.client, t.key, owner, Raw(want)); err != nil && t.current() != want {
				want = "second"
			}
			t.wantNth(t.getOrCreate("second", want).ID, 1)
		})
	}
}

// eachWrite runs a story once for each of its writes, with fault applied to that one.
func (t *trial) eachWrite(name string, fault Fault, story func(*trial)) {
	for n, reached := 1, true; reached; n++ {
		reached = false
		t.sub(fmt.Sprint(name, " ", n), func(t *trial) {
			t.proxy.Inject(Nth(n, Write, fault))
			story(t)
			reached = t.proxy.Count(Write) >= n
		})
	}
}

// current is the current value, or empty if there is none to be had.
func (t *trial) current() string {
	v, _ := t.client.Read(t.Context(), t.key, "")
	return string(v.Payload.Bytes.Reveal())
}

func publishThrough(t *trial) {
	p := t.publication("")
	if t.canRetire() {
		p.Keep = 1
	}
	for i, value := range []string{"A", "B", "A"} {
		p.Payload = Raw(value)
		published, err := store.Publish(t.Context(), t.client, p)
		if err != nil {
			t.wantProblem(err, problem.StoreError)
			landed := t.current() == value
			if published.Version != "" && !landed {
				t.Fatalf("got version %s, which does not hold the value", published.Version)
			}
			published.Version = t.publish(p, !landed)
		}
		t.wantNth(published.Version, i+1)
		t.wantValue("", value)
		if p.Keep > 0 && p.Last != "" {
			t.wantUnreadable(p.Last)
		}
		p.Last = published.Version
	}
	if err := Withdraw(t.Context(), t.client, t.key, owner); err != nil {
		t.must(Withdraw(t.Context(), t.client, t.key, owner))
	}
	t.wantError(errorOf(t.client.Inspect(t.Context(), t.key)), store.ErrNotFound)
}
