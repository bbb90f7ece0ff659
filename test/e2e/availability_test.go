package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"

	"keyward.dev/keyward/test/harness"
)

func leaseHolder(h *harness.Harness) string {
	return ptr.Deref(harness.Get[coordinationv1.Lease](h, "leases.coordination.k8s.io", "keyward-system/keyward").Spec.HolderIdentity, "")
}

func awaitMetric(h *harness.Harness, lines ...string) {
	h.T.Helper()
	h.Eventually(func() error {
		metrics := h.Metrics()
		for _, line := range lines {
			if !strings.Contains(metrics, "\n"+h.Name(line)) {
				name, _, _ := strings.Cut(strings.Fields(line)[0], "{")
				_, rest, _ := strings.Cut(metrics, "\n"+name)
				return fmt.Errorf("no %s; there is %s%.600s", line, name, rest)
			}
		}
		return nil
	})
}

func TestTheStandbyTakesOver(t *testing.T) {
	h := harness.Alone(t, "--compat=all", "--replicator-roles")
	h.Start("--leader-elect=true")
	h.Namespace("~data")
	const copies = 40
	for i := range copies {
		h.Namespace(fmt.Sprint("~team-", i), "~data")
	}
	old := produced(h, onePassword)
	delivered(h, "spec: {source: {name: db}, to: [{namespaces: {names: ['~team-*']}}]}")
	promote := h.Standby()

	// The leader is killed with half of the copies written.
	var written atomic.Int32
	h.Proxy.Hang(func(c harness.Call) bool {
		return c.IsWrite() && strings.Contains(c.Path, "team-") && written.Add(1) > copies/2
	})
	rotate(h, "rotate db -n ~data")
	h.Eventually(func() error {
		if written.Load() <= copies/2 {
			return errors.New("the delivery has not come that far")
		}
		return nil
	})
	h.Crash()
	killed := time.Now()
	h.Proxy.Intercept(nil)
	promote()
	value := harness.DataOf(h.Secret(db))
	for i := range copies {
		h.AwaitData(fmt.Sprint("~team-", i, "/db"), value)
	}
	h.Settle()
	for i := range copies {
		equal(t, "versions of a copy", len(h.History(fmt.Sprint("~team-", i, "/db"))), 2)
	}
	equal(t, "values that there have been", len(valuesHeld(h, db, "password").Delete(old["password"])), 1)
	equal(t, "watches that the standby had to start", len(h.Proxy.Since(killed, func(c harness.Call) bool { return c.IsWatch() && !c.IsProbe() })), 0)

	// One that is stopped gives the lease up, so the next does not wait for it to run out.
	promote = h.Standby()
	leader := leaseHolder(h)
	h.Stop()
	equal(t, "the lease is still the stopped one's", leaseHolder(h) == leader, false)
	promote()
	h.Delete("secret", "~team-0/db")
	h.AwaitData("~team-0/db", value)
}

func TestAnAPIServerRestartNeedsNoneOfOurs(t *testing.T) {
	h := harness.Alone(t, "--compat=all")
	h.Start("--leader-elect=true")
	h.Namespace("~data")
	h.Namespace("~shop", "~data")
	h.Namespace("~pushed")
	value := produced(h, onePassword)
	delivered(h, toShop)
	h.Object("secret", "~data/pushed", pushTo("~pushed")+firstValue)
	h.AwaitData("~pushed/pushed", first)

	h.Down(func() {
		awaitMetric(h, "keyward_leader 0")
		equal(t, "ready, and alive", []bool{h.Probe("/readyz") == nil, h.Probe("/healthz") == nil}, []bool{false, true})
	})
	h.Delete("secret", db)
	h.Delete("secret", shopDB)
	h.AwaitData(shopDB, value)
	h.AwaitData(db, value)
	h.Delete("secret", "~pushed/pushed")
	h.AwaitData("~pushed/pushed", first)
	h.Object(pp, "~data/lazy", selecting(allSecrets, "", "activationPreference: Lazy"))
	h.AwaitEvent("~data/lazy", "Unsupported")
	h.Eventually(func() error { return h.Probe("/readyz") })
	awaitMetric(h, "keyward_leader 1")
}

// mute passes on a response's header, and then nothing.
type mute struct {
	http.ResponseWriter
	on *atomic.Bool
}

func (m mute) Write(p []byte) (int, error) {
	if m.on.Load() {
		return len(p), nil
	}
	return m.ResponseWriter.Write(p)
}

func (m mute) Unwrap() http.ResponseWriter { return m.ResponseWriter }

func TestAStalledWatchHeals(t *testing.T) {
	h := harness.Stopped(t)
	var stalled, never atomic.Bool
	h.Proxy.Intercept(func(call harness.Call, w http.ResponseWriter, next func(http.ResponseWriter)) {
		if call.IsWatch() && !stalled.Load() {
			next(mute{w, &stalled})
		} else {
			next(mute{w, &never})
		}
	})
	h.Start("--watch-idle-timeout=3s")
	h.Namespace("~data")
	h.Namespace("~shop", "~data")
	setSource(h, first)
	delivered(h, toShop)
	stalled.Store(true)
	setSource(h, second)
	h.AwaitData(shopDB, second)

	h.Proxy.Refuse(http.StatusServiceUnavailable, func(c harness.Call) bool { return c.Path == "/api/v1/secrets" })
	awaitMetric(h, "keyward_watches_failing 1")
	// Also once the reflector has gone on to listing.
	awaitCall(h, time.Now(), func(c harness.Call) bool { return c.Path == "/api/v1/secrets" && !c.IsWatch() })
	equal(t, "ready", h.Probe("/readyz") == nil, false)
	h.Proxy.Intercept(nil)
	h.Eventually(func() error { return h.Probe("/readyz") })
}
