package recovery

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/test/harness"
)

// movable has a password that overlaps, its hash, a CA and a certificate that it signs. It is the start of a spec.
const movable = `
spec:
  values:
    pw: {password: {}, rotate: {every: 30d, keepPrevious: {for: 1h}}}
    ca: {certificate: {isCA: true, commonName: root}}
    tls: {certificate: {dnsNames: [db.example.test], issuer: {value: ca}}}
  template: {mergePolicy: Merge, data: {hash: "{{ bcrypt .pw }}"}}
`

// onlyPassword is the start of a spec with one value.
func onlyPassword(name string) string {
	return fmt.Sprintf("\nspec:\n  values: {%s: {password: {}}}\n", name)
}

func movedFrom(source string) string { return "  movedFrom: {" + source + "}\n" }

// applyReady applies a ManagedSecret, and returns its Secret's data once it is Ready.
func applyReady(h *harness.Harness, path, body string, mentions ...string) harness.Data {
	h.T.Helper()
	h.Object("managedsecret", path, body)
	h.AwaitReady("managedsecret", path, mentions...)
	return harness.DataOf(h.Secret(path))
}

// requestChange has a request change the key pw, and returns the new data.
func requestChange(h *harness.Harness, path, request string) harness.Data {
	h.T.Helper()
	before := harness.DataOf(h.Secret(path))["pw"]
	h.Patch("managedsecret", path, fmt.Sprintf("metadata: {annotations: {keyward.dev/rotate: %q}}", request))
	return harness.DataOf(h.AwaitSecret(path, func(secret *corev1.Secret) bool { return string(secret.Data["pw"]) != before }))
}

// refactoringBlocks returns the page's blocks in a language, with the test's own namespaces.
func refactoringBlocks(t *testing.T, language string) (blocks []string) {
	page, err := os.ReadFile(harness.Path("docs/guides/refactoring.md"))
	must(t, err)
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		blocks = append(blocks, strings.NewReplacer("shop", "~shop", "=orders", "=~orders").Replace(match[1]))
	}
	return blocks
}

func runKubectlLine(h *harness.Harness, line string) {
	h.T.Helper()
	h.Kubectl("", strings.Fields(line)[1:]...)
}

func TestTheRefactoringPage(t *testing.T) {
	h := harness.New(t)
	h.Namespace("~shop")
	old := applyReady(h, "~shop/db", onlyPassword("pw"))
	h.Delete("managedsecret", "~shop/db")
	h.Apply(refactoringBlocks(t, "yaml")[0])
	h.AwaitData("~shop/orders-db", harness.Data{"dbPassword": old["pw"]})
	h.AwaitReady("managedsecret", "~shop/orders-db")

	text, err := h.Keyward("status", "-n", "~shop", "--check")
	if err != nil || !regexp.MustCompile(`db.managedsecret.ledger +managedsecret/db +db .*shop/orders-db`).MatchString(text) {
		t.Fatalf("status ended with %v, and printed:\n%s", err, text)
	}
	retained := func() (names []string) {
		text, err := h.Keyward("status", "-n", "~shop", "-o", "json")
		must(t, err)
		var status struct{ RetainedLedgers []struct{ Name string } }
		must(t, json.Unmarshal([]byte(text), &status))
		for _, ledger := range status.RetainedLedgers {
			names = append(names, ledger.Name)
		}
		return names
	}
	equal(t, "the retained ledgers", retained(), []string{"db.managedsecret.ledger"})
	moved := h.Secret("~shop/orders-db")
	runKubectlLine(h, refactoringBlocks(t, "sh")[1])
	equal(t, "the retained ledgers afterwards", retained(), nil)
	h.Untouched(moved)
}

func TestHintsThatAreForgottenOrWrong(t *testing.T) {
	h := harness.New(t)
	h.Namespace("~shop")
	old := applyReady(h, "~shop/db", onlyPassword("pw"))
	renamed := func(from string) string { return "spec: {values: {new: {password: {}, renamedFrom: " + from + "}}}" }
	h.Object("managedsecret", "~shop/db", renamed("pww"))
	h.AwaitNotReady("managedsecret", "~shop/db", "SourceMissing", "pww", "but has pw")
	h.Object("managedsecret", "~shop/db", renamed("new"))
	h.AwaitNotReady("managedsecret", "~shop/db", "InvalidSpec", "itself")
	h.AwaitData("~shop/db", old)

	applyReady(h, "~shop/db", onlyPassword("new"))
	h.AwaitEvent("~shop/db", "ValueReplaced", "renamedFrom: pw")
	equal(t, "the Event's type", h.Events("~shop/db", "ValueReplaced")[0].Type, corev1.EventTypeWarning)
	kept := harness.Data{"new": old["pw"]}
	equal(t, "the value after a late hint", applyReady(h, "~shop/db", renamed("pw")), kept)

	// The object is renamed with no hint, and pruned after its successor has arrived.
	applyReady(h, "~shop/second", onlyPassword("new"))
	h.Delete("managedsecret", "~shop/db")
	h.AwaitEvent("~shop/second", "ValueReplaced", "movedFrom: {name: db}")
	h.Object("managedsecret", "~shop/typo", onlyPassword("new")+movedFrom("name: bd"))
	h.AwaitNotReady("managedsecret", "~shop/typo", "SourceMissing", "retained for db")
	h.Object("managedsecret", "~shop/typo", onlyPassword("new")+movedFrom("name: typo"))
	h.AwaitNotReady("managedsecret", "~shop/typo", "InvalidSpec", "itself")
	equal(t, "the value after a late move", applyReady(h, "~shop/second", onlyPassword("new")+movedFrom("name: db")), kept)
	h.Object("managedsecret", "~shop/typo", onlyPassword("new")+movedFrom("name: db"))
	h.AwaitNotReady("managedsecret", "~shop/typo", "Conflict", "already moved")
	h.Absent("~shop/typo")

	// This one is pruned first.
	h.Delete("managedsecret", "~shop/second")
	applyReady(h, "~shop/third", onlyPassword("new"))
	h.AwaitEvent("~shop/third", "ValueReplaced", "movedFrom: {name: second}")
}

func TestAMoveWhileBothExistAndUnderDelete(t *testing.T) {
	const deleting = "  deletionPolicy: Delete\n"
	h := harness.New(t)
	h.Namespace("~shop")
	applyReady(h, "~shop/a", movable+deleting)
	old := requestChange(h, "~shop/a", "first; values=pw")
	const answered = "  annotations: {keyward.dev/rotate: first; values=pw}"
	h.Object("managedsecret", "~shop/c", answered+movable+movedFrom("name: a"))
	h.AwaitData("~shop/c", old)
	h.AwaitReady("managedsecret", "~shop/c")
	h.Settle()
	values := func(path string) []v1alpha1.ValueStatus {
		return harness.Get[v1alpha1.ManagedSecret](h, "managedsecret", path).Status.Values
	}
	equal(t, "the history and the schedule", values("~shop/c"), values("~shop/a"))

	requestChange(h, "~shop/a", "second; values=pw")
	h.AwaitReady("managedsecret", "~shop/c", "has changed pw since the move")
	h.Delete("managedsecret", "~shop/a")
	h.AwaitGone("secret", "~shop/a.managedsecret.ledger")
	equal(t, "the end of a chain", applyReady(h, "~shop/d", movable+movedFrom("name: c")), old)

	// The old object was pruned first, which is also what a new cluster looks like.
	if fresh := applyReady(h, "~shop/late", movable+movedFrom("name: a"), "found no values"); fresh["pw"] == old["pw"] {
		t.Error("a deleted value has come back")
	}
	h.AwaitEvent("~shop/late", "HintUnmatched", "~shop/a")
}

func TestAMoveBetweenNamespacesNeedsConsent(t *testing.T) {
	h := harness.New(t)
	h.Namespace("~shop")
	h.Namespace("~orders")
	old := applyReady(h, "~shop/db", movable)
	h.Delete("managedsecret", "~shop/db")
	refusal := func(name string) string {
		h.Object("managedsecret", "~orders/"+name, movable+movedFrom("namespace: ~shop, name: "+name))
		h.AwaitNotReady("managedsecret", "~orders/"+name, "NoConsent")
		message := harness.Get[v1alpha1.ManagedSecret](h, "managedsecret", "~orders/"+name).Status.Conditions[0].Message
		return strings.ReplaceAll(message, name+"=", "NAME=")
	}
	equal(t, "the refusal for an object that never existed", refusal("other"), refusal("db"))
	h.Absent("~orders/db", "~orders/other")

	runKubectlLine(h, refactoringBlocks(t, "sh")[0])
	moved := h.AwaitData("~orders/db", old)
	h.Kubectl("", "annotate", "namespace", "~shop", v1alpha1.AnnotationAllowMovesTo+"-")
	h.Untouched(moved)
	h.AwaitReady("managedsecret", "~orders/db")
	h.AwaitNotReady("managedsecret", "~orders/other", "NoConsent")

	applyReady(h, "~orders/rebuilt", movable+movedFrom("namespace: ~gone, name: db"), "found no values")
}

// A move writes the claim, the new ledger and the new Secret. The controller is killed after each, and before the first.
func TestAMoveOutlivesACrashAtEachWrite(t *testing.T) {
	h := harness.New(t)
	h.Namespace("~shop")
	for arriving := range int64(4) {
		from, to := fmt.Sprint("old", arriving), fmt.Sprint("~shop/new", arriving)
		old := applyReady(h, "~shop/"+from, movable)
		isPrunedFirst := arriving%2 == 0
		if isPrunedFirst {
			h.Delete("managedsecret", "~shop/"+from)
		}
		h.Settle()

		var writes atomic.Int64
		var isDying atomic.Bool
		h.Proxy.Intercept(func(call harness.Call, w http.ResponseWriter, next func(http.ResponseWriter)) {
			if isDying.Load() {
				panic(http.ErrAbortHandler)
			}
			if !call.IsWrite() || !strings.Contains(call.Path, "/secrets") || writes.Add(1) < arriving {
				next(w)
				return
			}
			if arriving > 0 {
				h.Proxy.Deliver(call, httptest.NewRecorder())
			}
			isDying.Store(true)
			panic(http.ErrAbortHandler)
		})
		h.Object("managedsecret", to, movable+movedFrom("name: "+from))
		h.Eventually(func() error {
			if !isDying.Load() {
				return fmt.Errorf("the controller has made %d of %d writes", writes.Load(), arriving)
			}
			return nil
		})
		h.Crash()
		h.Proxy.Intercept(nil)
		if !isPrunedFirst {
			h.Delete("managedsecret", "~shop/"+from)
		}
		h.Start()
		h.AwaitReady("managedsecret", to)
		h.AwaitData(to, old)
		for _, version := range h.History(to) {
			equal(t, "a version of the new Secret", harness.DataOf(version), old)
		}
	}
}
