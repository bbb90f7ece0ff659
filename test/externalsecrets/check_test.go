package externalsecrets

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/test/harness"
)

// checkFinding is what a script reads of `keyward check -o json`.
type checkFinding struct{ Severity, Kind, Name, Reason, Message string }

// Each object that check passes must become ready. Each that it refuses must be refused by
// the API server, or else by the controller in the same words.
func TestCheckAgreesWithTheCluster(t *testing.T) {
	h := harness.New(t)
	h.Namespace("~checked")
	text, err := os.ReadFile(harness.Path("internal/cli/testdata/check/live.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	manifests, path := strings.ReplaceAll(string(text), ": checked", h.Name(": ~checked")), filepath.Join(t.TempDir(), "live.yaml")
	if err := os.WriteFile(path, []byte(manifests), 0o600); err != nil {
		t.Fatal(err)
	}
	output, _ := h.Keyward("check", "-o", "json", "-f", path)
	var report struct{ Findings []checkFinding }
	if err := json.Unmarshal([]byte(output), &report); err != nil {
		t.Fatalf("%v in %s", err, output)
	}
	objects, err := harness.Decode(manifests)
	if err != nil {
		t.Fatal(err)
	}

	refusals := map[*unstructured.Unstructured]string{}
	for _, object := range objects {
		var refusal checkFinding
		if i := slices.IndexFunc(report.Findings, func(f checkFinding) bool {
			return f.Severity == "error" && f.Kind == object.GetKind() && f.Name == object.GetName()
		}); i >= 0 {
			refusal = report.Findings[i]
		}
		err := h.Client().Create(t.Context(), object, client.FieldValidation(metav1.FieldValidationStrict))
		if isOfSchema := strings.HasSuffix(refusal.Reason, "Field"); isOfSchema != (err != nil) {
			t.Errorf("%s: check says %q, and the API server %v", object.GetName(), refusal.Message, err)
		}
		if err == nil {
			refusals[object] = refusal.Message
		}
	}
	for object, refusal := range refusals {
		h.Eventually(func() error {
			if err := h.Client().Get(t.Context(), client.ObjectKeyFromObject(object), object); err != nil {
				return err
			}
			return agreesWithCheck(object, refusal)
		})
	}
}

// agreesWithCheck takes an empty refusal for an object that has passed.
func agreesWithCheck(object *unstructured.Unstructured, refusal string) error {
	conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	for _, item := range conditions {
		condition := item.(map[string]any)
		isReady := condition["status"] == "True" && (condition["type"] == "Ready" || condition["type"] == "ReconcileSucceeded")
		if refusal == "" && isReady || refusal != "" && !isReady && strings.Contains(fmt.Sprint(condition["message"]), refusal) {
			return nil
		}
	}
	return fmt.Errorf("%s %s: check says %q, and its status %v", object.GetKind(), object.GetName(), refusal, conditions)
}
