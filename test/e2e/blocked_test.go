package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/test/harness"
)

const toShopAndOther = `spec: {source: {name: db}, to: [{namespaces: {names: [~shop, ~other]}}]}`

// awaitAdmission waits until a trial Secret in ~shop comes back as check wants.
func awaitAdmission(h *harness.Harness, check func(*corev1.Secret, error) bool) {
	h.T.Helper()
	h.Eventually(func() error {
		trial := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: h.Name("~shop"), Name: "trial"}, StringData: data{"password": "x"}}
		if err := h.Client().Create(context.Background(), trial, client.DryRunAll); !check(trial, err) {
			return errors.Join(errors.New("admission is not as wanted yet"), err)
		}
		return nil
	})
}

func TestAFullQuotaBlocksOnlyItsNamespace(t *testing.T) {
	h := withShop(t)
	h.Namespace("~other", "~data")
	h.Object("resourcequota", "~shop/tight", `spec: {hard: {secrets: "0"}}`)
	awaitAdmission(h, func(_ *corev1.Secret, err error) bool { return err != nil })

	h.Object(delivery, db, toShopAndOther)
	h.AwaitNotReady(delivery, db, "APIError", shopDB, "quota")
	setSource(h, second)
	h.AwaitData("~other/db", second)

	h.Delete("resourcequota", "~shop/tight")
	h.AwaitData(shopDB, second)
	h.AwaitReady(delivery, db)
}

func TestATerminatingNamespaceIsSkipped(t *testing.T) {
	h := withShop(t)
	h.Namespace("~other", "~data")
	h.Object("configmap", "~other/hold", "  finalizers: [example.test/hold]")
	delivered(h, toShopAndOther)

	h.Delete("namespace", "~other")
	awaitCounts(h, v1alpha1.TargetCounts{Wanted: 1, Current: 1, Skipped: 1})
	h.AwaitGone("secret", "~other/db")
	h.AwaitReady(delivery, db)
	h.Absent("~other/db")
}

func TestARefusalDoesNotCarryTheValueIntoStatus(t *testing.T) {
	h := withShop(t)
	h.Proxy.Intercept(quoting(first["password"]))
	h.Object(delivery, db, toShop)
	h.AwaitNotReady(delivery, db, "APIError", "[redacted] is too weak")
	h.Proxy.Intercept(nil)
	h.AwaitReady(delivery, db)

	// Nor does it carry the receiver's own value to the sender.
	h.Patch("secret", shopDB, `{stringData: {theirs: the-receivers-value}}`)
	h.Proxy.Intercept(quoting("the-receivers-value"))
	setSource(h, second)
	h.AwaitNotReady(delivery, db, "APIError", "[redacted] is too weak")
	h.Proxy.Intercept(nil)
	h.AwaitReady(delivery, db)
}

// quoting refuses each write of a Secret, as a careless webhook would.
func quoting(value string) harness.Interceptor {
	return func(c harness.Call, w http.ResponseWriter, next func(http.ResponseWriter)) {
		if !c.IsWrite() || !about("secrets")(c) {
			next(w)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		_, _ = fmt.Fprintf(w, `{"kind":"Status","apiVersion":"v1","status":"Failure","code":400,"message":"%s is too weak"}`, value)
	}
}

func TestAdmissionThatAltersAWriteStartsNoLoop(t *testing.T) {
	harness.NeedRelease(t, 36)
	h := withShop(t)
	h.Apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: ~meddler}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ~shop}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [secrets]}]
  matchConditions: [{name: has-password, expression: "has(object.data) && 'password' in object.data"}]
  mutations:
  - patchType: JSONPatch
    jsonPatch: {expression: '[JSONPatch{op: "replace", path: "/data/password", value: "bWVkZGxlZA=="}]'}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: ~meddler}
spec: {policyName: ~meddler}`)
	awaitAdmission(h, func(trial *corev1.Secret, _ error) bool { return has("password", "meddled")(trial) })

	h.Object(delivery, db, toShop)
	h.Object(managed, "~shop/made", onePassword)
	h.AwaitNotReady(delivery, db, "WriteAltered", shopDB)
	h.AwaitNotReady(managed, "~shop/made", "WriteAltered")
	h.Settle()

	h.Delete("mutatingadmissionpolicybinding", "~meddler")
	awaitAdmission(h, func(trial *corev1.Secret, _ error) bool { return has("password", "x")(trial) })
	h.AwaitData(shopDB, first)
	h.AwaitReady(managed, "~shop/made")
}

func TestChainsWorkAndCyclesAreReported(t *testing.T) {
	h := withShop(t)
	h.Namespace("~end", "~shop")
	h.Object(delivery, shopDB, `spec: {source: {name: db}, to: [{namespaces: {names: [~end]}}]}`)
	delivered(h, toShop)
	h.AwaitData("~end/db", first)

	h.Patch("secret", db, `{metadata: {annotations: {keyward.dev/fill-from: ~end/db}}}`)
	h.Object(delivery, "~end/db", `spec: {source: {name: db}, to: [{namespaces: {names: [~data]}}]}`)
	h.AwaitNotReady(delivery, "~end/db", "Cycle", "~data/db to ~shop/db to ~end/db to ~data/db")

	// The old value at the end of the chain must not come round and win.
	h.WhileDown(func() { h.Patch("secret", db, `{stringData: {password: the-second-value}}`) })
	h.AwaitData("~end/db", second)
	h.AwaitReady(delivery, db)

	h.Object(delivery, "~data/self", `spec: {source: {name: db}, to: [{namespaces: {names: [~data]}}]}`)
	h.AwaitNotReady(delivery, "~data/self", "Cycle")
}

func TestACycleThroughATemplateIsReported(t *testing.T) {
	h := withData(t)
	produced(h, onePassword)
	delivered(h, `spec: {source: {name: db}, to: [{namespaces: {names: [~data]}, name: echo}]}`)
	good := h.Secret(db)
	h.Object(managed, db, `
spec:
  values: {again: {secretKeyRef: {name: echo, key: password}}}
  template: {data: {password: "{{ .again }}+"}}`)
	h.AwaitNotReady(managed, db, "Cycle", "~data/echo")
	h.Untouched(good)
}
