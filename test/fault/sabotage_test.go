package fault

import (
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"keyward.dev/keyward/test/harness"
)

// The tests here show that the others can fail. Each builds the controller with
// one safeguard taken out, and expects a run to find that.

// sabotaged builds the controller with the one occurrence of text in a file replaced.
func sabotaged(t *testing.T, file, text, replacement string) (binary string) {
	t.Helper()
	if !thorough {
		t.Skip("only `make fault` builds a sabotaged controller")
	}
	source, err := os.ReadFile(harness.Path(file))
	must(t, err)
	if strings.Count(string(source), text) != 1 {
		t.Fatalf("%s no longer has %q once; sabotage what took its place", file, text)
	}
	dir := t.TempDir()
	changed, overlay, binary := filepath.Join(dir, "changed.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "keyward")
	replacements, err := json.Marshal(map[string]map[string]string{"Replace": {harness.Path(file): changed}})
	must(t, err)
	must(t, os.WriteFile(overlay, replacements, 0o600))
	must(t, os.WriteFile(changed, []byte(strings.Replace(string(source), text, replacement, 1)), 0o600))
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-C", harness.Path(""), "-ldflags=-s", "-overlay", overlay, "-o", binary, "./cmd/keyward").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return binary
}

// lastWrite returns the last write of the clean run with that method, to that Secret.
func (r *reference) lastWrite(t *testing.T, method, object string) write {
	t.Helper()
	for _, w := range slices.Backward(r.writes) {
		if w.method == method && w.object == object {
			return w
		}
	}
	t.Fatalf("the clean run has no %s %s among %v", method, object, r.writes)
	return write{}
}

// expect waits for a check to fail, and spares the sabotaged controller the closing checks.
func (s *stage) expect(check func() error) {
	s.T.Helper()
	s.Eventually(func() error {
		if found := check(); found != nil {
			s.T.Log("found:", found)
			return nil
		}
		return errors.New("the sabotage was not found")
	})
	s.Crash()
}

func TestPublishingBeforeStoringIsFound(t *testing.T) {
	t.Parallel()
	const store = "if err := w.storeLedger(ctx); err != nil {"
	binary := sabotaged(t, "internal/produce/apply.go", store,
		"if s := w.decision.Secret; s != nil && s.Plan.Action == owned.Patch && w.decision.Ledger != nil { _, _ = w.writeSecret(ctx, s, false) }\n"+store)
	r := record(t, flowCalled("rotate"))
	s := r.arranged(t, binary)
	r.strike(s, crashAfter, r.lastWrite(t, http.MethodPatch, "~data/secrets/db"))
	s.AwaitNotReady(managed, db, "ValueLost")
	s.expect(func() error { return r.difference(s) })
}

func TestADeleteWithoutPreconditionsIsFound(t *testing.T) {
	t.Parallel()
	binary := sabotaged(t, "internal/kube/write.go", "Preconditions: &metav1.Preconditions{UID: &current.UID, ResourceVersion: &current.Version}, ", "")
	r := record(t, flowCalled("revoke consent"))
	s := r.arranged(t, binary)
	s.expect(r.usurp(s, r.lastWrite(t, http.MethodDelete, "~shop/secrets/db")))
}

func TestOverwritingAForeignSecretIsFound(t *testing.T) {
	t.Parallel()
	binary := sabotaged(t, "internal/deliver/plan/winner.go", "c.grant.Seize && d.ownership == unmarked", "d.ownership == unmarked")
	r := record(t, flowCalled("deliver"))
	s := r.arranged(t, binary)
	r.strike(s, lostReply, r.lastWrite(t, http.MethodPost, "~shop/secrets/db"))
	s.expect(func() error {
		if len(s.outcome().Histories["~taken/db"]) == 1 {
			return nil
		}
		return r.difference(s)
	})
}
