package recovery

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"keyward.dev/keyward/test/harness"
)

func TestAMoveStaysSpentThroughABackupFile(t *testing.T) {
	h := harness.New(t)
	h.Namespace("~shop")
	spec := onlyPassword("pw") + movedFrom("name: old")
	applyReady(h, "~shop/old", onlyPassword("pw"))
	h.Delete("managedsecret", "~shop/old")
	applyReady(h, "~shop/new", spec)
	purged := requestChange(h, "~shop/new", "leak; purge")
	h.Settle()

	identity, err := age.GenerateX25519Identity() //nolint:staticcheck // It is what age-keygen makes.
	must(t, err)
	key, file := filepath.Join(h.Dir(), "key"), filepath.Join(h.Dir(), "backup.age")
	must(t, os.WriteFile(key, []byte(identity.String()), 0o600))
	run := func(args ...string) {
		if text, err := h.Keyward(args...); err != nil {
			t.Fatalf("%v: %s", err, text)
		}
	}
	run("backup", "-n", "~shop", "--recipient", identity.Recipient().String(), file)
	h.WhileDown(func() {
		h.Delete("managedsecret", "~shop/new")
		h.Kubectl("", "delete", "secrets", "--all", "-n", "~shop")
	})

	// Git syncs before the restore, so the hint first finds nothing.
	applyReady(h, "~shop/new", spec, "found no values")
	run("restore", file, "--identity", key, "--replace-regenerated")
	h.AwaitData("~shop/new", purged)
	h.Settle()
	if status := h.Kubectl("", "get", "managedsecret", "new", "-n", "~shop", "-o", "jsonpath={.status.conditions}"); strings.Contains(status, "movedFrom") {
		t.Errorf("the hint is still warned of: %s", status)
	}
	h.Object("managedsecret", "~shop/other", spec)
	h.AwaitNotReady("managedsecret", "~shop/other", "Conflict", "already moved")
}
