package e2e

import (
	"strings"
	"testing"

	"keyward.dev/keyward/api/compat/secretgen"
	"keyward.dev/keyward/test/harness"
)

// backedUp makes a Secret of each sort, and returns their data by path.
func backedUp(h *harness.Harness) map[string]data {
	h.T.Helper()
	h.Object(managed, "~data/kept", `  annotations: {keyward.dev/rotate: standing}`+onePassword+`  template: {data: {hash: "{{ bcrypt .password }}"}}`)
	h.Object(managed, "~data/disposable", onePassword+"  deletionPolicy: Delete\n  onLoss: Regenerate")
	h.Object("password", "~data/plain", `spec: {secretTemplate: {type: Opaque, stringData: {dsn: "user:$(value)@db"}}}`)
	h.Object("sshkey", "~data/deploy", "")
	values := map[string]data{}
	for _, path := range []string{"~data/kept", "~data/disposable", "~data/plain", "~data/deploy"} {
		values[path] = harness.DataOf(h.AwaitSecret(path, nil))
	}
	h.Settle()
	return values
}

// wipe deletes the namespace, and returns a backup of those kinds in it.
func wipe(h *harness.Harness, kinds string) string {
	h.T.Helper()
	backup := h.Kubectl("", "get", kinds, "-n", "~data", "-o", "yaml")
	h.Delete("namespace", "~data")
	h.AwaitGone("namespace", "~data")
	h.Namespace("~data")
	return backup
}

func TestValuesSurviveARestore(t *testing.T) {
	for _, kinds := range []string{"secrets,managedsecrets,passwords,sshkeys", "managedsecrets,passwords,sshkeys,secrets"} {
		t.Run(strings.Split(kinds, ",")[0]+" first", func(t *testing.T) {
			h := withData(t)
			values := backedUp(h)
			// With the owners first, kubectl may find that Keyward has just put a Secret back.
			if output, err := h.TryKubectl(wipe(h, kinds), "apply", "-f", "-"); err != nil && !strings.Contains(output, "Error from server") {
				t.Fatal(err)
			}
			h.AwaitReady(managed, "~data/kept")
			h.AwaitReady(managed, "~data/disposable")
			h.AwaitTrue("password", "~data/plain", secretgen.ReconcileSucceeded)
			h.AwaitTrue("sshkey", "~data/deploy", secretgen.ReconcileSucceeded)
			for path, want := range values {
				h.AwaitData(path, want)
				for key := range want {
					equal(t, "values of "+path, len(valuesHeld(h, path, key)), 1)
				}
			}

			// The restored objects own what they find, and take it with them.
			h.Delete("password", "~data/plain")
			h.AwaitGone("secret", "~data/plain")
			h.AwaitGone("secret", "~data/plain.password.ledger")
		})
	}
}

func TestARestoreWithoutSecretsRegeneratesNothingSilently(t *testing.T) {
	h := withData(t)
	backedUp(h)
	h.Kubectl(wipe(h, "managedsecrets,passwords"), "apply", "-f", "-")
	h.AwaitNotReady(managed, "~data/kept", "ValueLost")
	h.AwaitTrue("password", "~data/plain", secretgen.ReconcileFailed, "cannot be recovered")
	h.AwaitEvent("~data/disposable", "Regenerated")
	h.Absent("~data/kept", "~data/plain")
}
