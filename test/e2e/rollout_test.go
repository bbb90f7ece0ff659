package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/test/harness"
)

// waitingPassword is a spec whose template has the former value inside a key.
func waitingPassword(keep string) string {
	return `
spec:
  values:
    password: {password: {length: 24}, rotate: {keepPrevious: {until: RolledOut, ` + keep + `}}}
  template:
    data:
      password: "{{ .password }}"
      url: "postgres://app:{{ .password }}@db/app"
      accepted: '{{ .password }},{{ previous "password" }}'
`
}

// awaitStragglers waits until status lists exactly these.
func awaitStragglers(h *harness.Harness, want ...string) {
	h.T.Helper()
	h.Eventually(func() error {
		rollout := valueStatus(h, db, "password").Rollout
		if rollout == nil || rollout.State != v1alpha1.RolloutWaiting || strings.Join(rollout.WaitingFor, "; ") != h.Name(strings.Join(want, "; ")) {
			return fmt.Errorf("the rollout is %+v, want it waiting for %q", rollout, want)
		}
		return nil
	})
}

func accepts(values ...string) func(*corev1.Secret) bool {
	return has("accepted", strings.Join(values, ","))
}

func TestARotationWaitsForEveryCopyAndConsumer(t *testing.T) {
	h := harness.Stopped(t)
	vault, _ := newVault(t, h)
	vault.flags = append(vault.flags, promptly)
	vault.serve()
	one := h.Joined("~one", open...)
	for _, name := range []string{"~shop", "~billing", "~reports"} {
		h.Namespace(name, "~data")
	}
	old := produced(h, waitingPassword("grace: 0s"))["password"]
	delivered(h, `spec: {source: {name: db}, to: [{namespaces: {names: [~shop, ~billing, ~reports]}}, {clusters: {names: [~one]}}, {store: {name: remote, key: db, raw: password}}]}`)
	const client, server = "~shop/client", "~billing/server"
	running(h, deployment, client, consuming(readsPassword, ""))
	running(h, deployment, server, consuming(readsAll, ""))

	one.Proxy.Refuse(http.StatusServiceUnavailable, everything)
	h.AwaitNotReady(membercluster, "~one", "MemberUnreachable")
	printed := make(chan string, 1)
	go func() {
		output, err := h.Keyward("rotate", "db", "-n", "~data", "--wait")
		printed <- fmt.Sprint(output, err)
	}()
	awaitStragglers(h, "Deployment ~billing/server is rolling", "Deployment ~shop/client is rolling", "member ~one cannot be reached")
	h.AwaitReady(managed, db, "rolling out", "~billing/server")
	now := harness.DataOf(h.Secret(db))["password"]
	vault.await("db", now)

	finishRollout(h, deployment, client)
	one.Proxy.Intercept(nil)
	awaitStragglers(h, "Deployment ~billing/server is rolling")
	one.AwaitSecret(db, accepts(now, old))
	h.WhileDown(func() {})
	h.Untouched(h.AwaitSecret("~reports/db", accepts(now, old)))

	finishRollout(h, deployment, server)
	h.AwaitSecret("~billing/db", accepts(now, now))
	one.AwaitSecret(db, accepts(now, now))
	awaitRollouts(h, 1, client, server)
	output := <-printed
	for _, line := range []string{"managedsecret/db rotated\n", "waiting for 1: Deployment ~billing/server is rolling\n", "Not seen: the consumers on member ~one were not checked", "managedsecret/db rolled out; the former value is gone from all that was seen\n<nil>"} {
		if !strings.Contains(output, h.Name(line)) {
			t.Errorf("no %q in:\n%s", line, output)
		}
	}

	transcript(h, "trace db -n ~shop", `
Secret ~data/db  by ManagedSecret ~data/db  (generates password)
├─ Secret ~billing/db  current  by SecretDelivery ~data/db
│  └─ used by Deployment ~billing/server  current  (reads all keys)
├─ Secret ~reports/db  current  by SecretDelivery ~data/db
├─ Secret ~shop/db (this one)  current  by SecretDelivery ~data/db
│  └─ used by Deployment ~shop/client  current  (reads password)
├─ db in Store ~data/remote  current  by SecretDelivery ~data/db  (version 2, as the controller last saw)
└─ Secret ~data/db on ~one  current  by SecretDelivery ~data/db

Not seen: the consumers on member ~one were not checked, as it was not joined with --restarts`)
}

func TestGraceAndTheMaximum(t *testing.T) {
	h := withData(t, promptly, "--restart-timeout=100h")
	h.Namespace("~shop", "~data")
	old := produced(h, waitingPassword("grace: 1h, max: 10h"))["password"]
	// The consumer is two steps away: a copy, and a Secret that is made from that.
	delivered(h, toShop)
	h.Object(managed, "~shop/dsn", "spec: {values: {password: {secretKeyRef: {name: db, key: url}}}}")
	h.AwaitReady(managed, "~shop/dsn")
	running(h, deployment, "~shop/web", consuming(strings.Replace(readsPassword, "name: db", "name: dsn", 1), ""))

	_, err := h.Keyward("rotate", "db", "-n", "~data")
	must(t, err)
	awaitStragglers(h, "Deployment ~shop/web is rolling")
	now := harness.DataOf(h.Secret(db))["password"]
	finishRollout(h, deployment, "~shop/web")
	h.AwaitEvent(db, "RolledOut")
	h.Skip(30 * time.Minute)
	h.Untouched(h.AwaitSecret(db, accepts(now, old)))
	status := valueStatus(h, db, "password")
	equal(t, "the grace time", status.PreviousUntil.Sub(status.Rollout.Finished.Time), time.Hour)
	h.Skip(time.Hour)
	h.AwaitSecret(db, accepts(now, now))

	// This time it never finishes.
	h.Patch(deployment, "~shop/web", `{spec: {paused: true}}`)
	h.Settle()
	if output, err := h.Keyward("rotate", "db", "-n", "~data", "--wait", "--timeout=5s"); err == nil || !strings.Contains(output, "has not rolled out in 5s") {
		t.Fatalf("%v: %s", err, output)
	}
	awaitStragglers(h, "Deployment ~shop/web is paused")
	h.Skip(11 * time.Hour)
	h.AwaitSecret(db, func(s *corev1.Secret) bool { return !strings.Contains(string(s.Data["accepted"]), now) })
	h.AwaitEvent(db, "RolloutTimedOut")
	awaitField(h, managed, db, func(m *v1alpha1.ManagedSecret) v1alpha1.RolloutState { return m.Status.Values[0].Rollout.State }, v1alpha1.RolloutTimedOut)
}

func TestARotationWithNothingDownstreamFinishes(t *testing.T) {
	h := withData(t)
	produced(h, waitingPassword("grace: 0s"))
	transcript(h, "rotate db -n ~data --wait", "managedsecret/db rotated\n  values: ...\nmanagedsecret/db rolled out; the former value is gone")
	for keep, want := range map[string]string{"{}": "exactly one of", "{for: 1h, until: RolledOut}": "exactly one of", "{for: 1h, grace: 1m}": "go with until"} {
		err := h.TryApply(h.Manifest(managed, "~data/bad", "spec: {values: {a: {uuid: {}, rotate: {keepPrevious: "+keep+"}}}}"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", keep, err, want)
		}
	}
}

func TestWhatMustNotEndAnOverlap(t *testing.T) {
	h := withData(t, promptly)
	h.Namespace("~shop", "~data")
	// Before a rotation both keys hold the same, and the copy lags behind the source.
	old := produced(h, waitingPassword("grace: 0s")+`      former: '{{ previous "password" }}'`)["password"]
	delivered(h, toShop+"  keys: {rename: {former: FORMER}}")
	const consumer, bystander = "~shop/web", "~shop/paused"
	running(h, deployment, consumer, consuming(readsAll, ""))
	h.Object("configmap", "~shop/settings", "data: {mode: slow}")
	h.Patch("secret", shopDB, `{stringData: {theirs: one}}`)
	awaitRollouts(h, 1, consumer)
	finishRollout(h, deployment, consumer)
	running(h, deployment, bystander, consuming(strings.NewReplacer("key: password", "key: theirs", "env:", "envFrom: [{configMapRef: {name: settings}}], env:").Replace(readsPassword), "paused: true"))
	h.Patch("configmap", "~shop/settings", `{data: {mode: fast}}`)
	h.AwaitEvent(bystander, "RestartHeld")

	writesCopy := func(c harness.Call) bool { return c.IsWrite() && strings.Contains(c.Path, h.Name("~shop/secrets")) }
	h.Proxy.Refuse(http.StatusForbidden, writesCopy)
	_, err := h.Keyward("rotate", "db", "-n", "~data")
	must(t, err)
	awaitStragglers(h, "Secret ~shop/db is not current (APIError)")
	h.Proxy.Intercept(nil)
	awaitStragglers(h, "Deployment ~shop/web is rolling")
	transcript(h, "rotate db -n ~data", "keyward: managedsecret/db is still rolling out revision 2, ...--force. Behind: Deployment ~shop/web is rolling\nexit status 1")

	// The workload cannot be read after a restart.
	h.WhileDown(func() {
		h.Proxy.Refuse(http.StatusServiceUnavailable, func(c harness.Call) bool { return strings.HasSuffix(c.Path, "/deployments/web") })
	})
	awaitStragglers(h, "Deployment ~shop/web cannot be read")
	h.Proxy.Intercept(nil)
	awaitStragglers(h, "Deployment ~shop/web is rolling")

	// A replace puts back the template of the pods that have the former value.
	stamp := func(d *appsv1.Deployment) string { return d.Spec.Template.Annotations["keyward.dev/restarted-at"] }
	before := stamp(harness.Get[appsv1.Deployment](h, deployment, consumer))
	h.Kubectl(h.Manifest(deployment, consumer, consuming(readsAll, "")), "replace", "-f", "-")
	awaitField(h, deployment, consumer, stamp, before)

	// Its copy is gone for a while.
	copied := h.Secret(shopDB)
	h.Proxy.Refuse(http.StatusForbidden, writesCopy)
	h.Delete("secret", shopDB)
	awaitStragglers(h, "Deployment ~shop/paused is paused", "Deployment ~shop/web is rolling", "Secret ~shop/db is not current (APIError)")
	h.Apply(h.Manifest("secret", shopDB, fmt.Sprintf("  annotations: {keyward.dev/delivered: %q}\nstringData: {theirs: one}", copied.Annotations["keyward.dev/delivered"])))
	h.Proxy.Intercept(nil)
	h.AwaitSecret(shopDB, has("FORMER", old))
	h.Settle()
	begun := rollouts(h, consumer)

	finishRollout(h, deployment, consumer)
	h.AwaitSecret(shopDB, has("FORMER", harness.DataOf(h.Secret(db))["password"]))
	awaitRollouts(h, begun, consumer)
}

func TestAConsumerIsWaitedForWhileItsPlaceholderIsAway(t *testing.T) {
	h := withData(t, promptly)
	h.Namespace("~shop")
	produced(h, waitingPassword("grace: 0s"))
	h.Object("secret", shopDB, annotations("keyward.dev/", "fill-from", db))
	delivered(h, toShop)
	running(h, deployment, "~shop/web", consuming(readsPassword, ""))
	h.Delete("secret", shopDB)
	h.AwaitNotReady(delivery, db, "NoConsent")
	_, err := h.Keyward("rotate", "db", "-n", "~data")
	must(t, err)
	awaitStragglers(h, "Deployment ~shop/web lacks an input")

	// And while it is back, but no pass over it has ended.
	h.Proxy.Refuse(http.StatusConflict, func(call harness.Call) bool {
		return call.IsWrite() && strings.HasSuffix(call.Path, h.Name("~shop/secrets/db"))
	})
	h.Object("secret", shopDB, annotations("keyward.dev/", "fill-from", db))
	h.Settle()
	h.Patch(managed, db, "{spec: {deletionPolicy: Delete}}")
	h.Settle()
	awaitStragglers(h, "Deployment ~shop/web lacks an input")
	h.Proxy.Intercept(nil)
	awaitStragglers(h, "Deployment ~shop/web is rolling")
}
