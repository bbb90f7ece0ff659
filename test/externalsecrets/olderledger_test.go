package externalsecrets

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/test/harness"
)

// rotatedPastItsLedger makes an ExternalSecret with a generated password, and rotates that with each of the
// flags. It returns the first password, and the ledger as it was then, ready to be written over the present one.
func rotatedPastItsLedger(h *harness.Harness, name string, flags ...string) (first data, olderLedger *corev1.Secret) {
	h.T.Helper()
	path := "~app/" + name
	pullInto(h, path, fromPassword, "refreshPolicy: CreatedOnce")
	first = syncedData(h, path)
	olderLedger = h.Secret(path + ".externalsecret.ledger")
	olderLedger.ResourceVersion = ""
	for _, flag := range flags {
		_, err := h.Keyward("rotate", "externalsecret/"+name, "-n", "~app", "--wait", flag)
		must(h.T, err)
	}
	h.Settle()
	return first, olderLedger
}

func TestAnOlderLedgerGivesNoOlderValueUnasked(t *testing.T) {
	h, _ := withVault(t)
	h.Object(password, "~app/random", "spec: {}")
	const plain, purge = "--purge=false", "--purge"
	_, ofKept := rotatedPastItsLedger(h, "kept", plain, plain)
	accepted, ofAccepted := rotatedPastItsLedger(h, "accepted", purge)
	leaked, ofReplaced := rotatedPastItsLedger(h, "replaced", purge)
	current := harness.DataOf(h.Secret("~app/kept"))

	h.WhileDown(func() {
		for _, ledger := range []*corev1.Secret{ofKept, ofAccepted, ofReplaced} {
			must(t, h.Client().Update(t.Context(), ledger))
		}
		h.Delete("secret", "~app/accepted")
		h.Delete("secret", "~app/replaced")
	})
	awaitFailure(h, externalSecret, "~app/accepted", "SecretSyncedError", "older version", "keyward rollback")
	awaitFailure(h, externalSecret, "~app/replaced", "SecretSyncedError", "older version", "keyward rotate")
	h.WhileDown(func() {})
	h.Settle()
	h.Absent("~app/accepted", "~app/replaced")

	_, err := h.Keyward("rollback", "externalsecret/accepted", "-n", "~app", "--wait", "--timeout=1m")
	must(t, err)
	h.AwaitData("~app/accepted", accepted)
	_, err = h.Keyward("rotate", "externalsecret/replaced", "-n", "~app", "--wait", "--timeout=1m")
	must(t, err)
	awaitOther(h, "~app/replaced", "password", leaked["password"])
	awaitReady(h, externalSecret, "~app/accepted", "SecretSynced")
	awaitReady(h, externalSecret, "~app/replaced", "SecretSynced")

	out, err := h.Keyward("rollback", "externalsecret/kept", "-n", "~app", "--wait", "--timeout=1m")
	if err == nil || !strings.Contains(out, "set back") {
		t.Errorf("a rollback to a revision that the ledger missed was not refused for that: %s", out)
	}
	equal(t, "the data beside an older ledger", harness.DataOf(h.Secret("~app/kept")), current)
}
