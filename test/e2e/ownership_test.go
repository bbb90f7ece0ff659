package e2e

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/test/harness"
)

func secretsIn(h *harness.Harness, namespace string) []string {
	h.T.Helper()
	return slices.Sorted(maps.Keys(h.Secrets(namespace)))
}

func TestAForeignObjectIsLeftAlone(t *testing.T) {
	h := withShop(t, "--trusted-namespaces=~data")
	h.Namespace("~free")
	h.Object("secret", shopDB, `stringData: {password: their-own-value}`)
	theirs := h.Secret(shopDB)

	const spec = `spec: {source: {name: db}, to: [{namespaces: {names: [~shop, ~free]}}]}`
	h.Object(delivery, db, spec)
	h.AwaitNotReady(delivery, db, "Conflict", shopDB, "keyward.dev/fill-from: ~data/db")
	h.AwaitData("~free/db", first)
	equal(t, "the listed target", harness.Get[v1alpha1.SecretDelivery](h, delivery, db).Status.Problems[0].Target, h.Name(shopDB))
	h.Delete(delivery, db)
	h.AwaitGone("secret", "~free/db")
	h.Untouched(theirs)

	h.Object(delivery, db, spec)
	h.AwaitNotReady(delivery, db, "Conflict")
	h.Delete("secret", shopDB)
	h.AwaitData(shopDB, first)
	h.AwaitReady(delivery, db)
}

func TestACloneOfACopyIsNotOurs(t *testing.T) {
	h := withShop(t)
	delivered(h, toShop)
	clone := h.Secret(shopDB)
	clone.Name, clone.ResourceVersion = "my-backup", ""
	must(t, h.Client().Create(context.Background(), clone))
	h.Delete(delivery, db)
	h.AwaitGone("secret", shopDB)
	h.Untouched(clone)
}

func TestFillFrom(t *testing.T) {
	h := withData(t)
	h.Namespace("~shop")
	h.Object("secret", db, `stringData: {tls.crt: the-certificate, tls.key: the-private-key, ca.crt: the-authority-one}`)
	h.Object("secret", shopDB, `
  annotations: {keyward.dev/fill-from: ~data/another}
type: kubernetes.io/tls
stringData: {tls.crt: "", tls.key: "", theirs: stays}`)
	uid := h.Secret(shopDB).UID
	h.Object(delivery, db, toShop)
	h.AwaitNotReady(delivery, db, "NoConsent")

	h.Patch("secret", shopDB, `{metadata: {annotations: {keyward.dev/fill-from: ~data/db}}}`)
	filled := data{"tls.crt": "the-certificate", "tls.key": "the-private-key", "ca.crt": "the-authority-one", "theirs": "stays"}
	equal(t, "type", h.AwaitData(shopDB, filled).Type, corev1.SecretTypeTLS)

	h.Delete(delivery, db)
	equal(t, "UID", h.AwaitData(shopDB, data{"tls.crt": "", "tls.key": "", "theirs": "stays"}).UID, uid)

	// Taking the object back, with a value of one's own in the same edit, loses nothing.
	delivered(h, toShop)
	h.Patch("secret", shopDB, `{stringData: {tls.key: their-own-new-key}, metadata: {annotations: {keyward.dev/fill-from: null}}}`)
	h.AwaitNotReady(delivery, db, "NoConsent")
	h.AwaitSecret(shopDB, func(s *corev1.Secret) bool { return len(s.Annotations) == 0 })
	filled["tls.key"] = "their-own-new-key"
	equal(t, "data", harness.DataOf(h.Secret(shopDB)), filled)

	h.Patch("secret", shopDB, `{immutable: true, metadata: {annotations: {keyward.dev/fill-from: ~data/db}}}`)
	h.AwaitNotReady(delivery, db, "Immutable")
	equal(t, "UID", h.Secret(shopDB).UID, uid)
}

func TestTheFirstOwnerKeepsATarget(t *testing.T) {
	h := withData(t)
	h.Namespace("~rival")
	h.Namespace("~shop", "~data", "~rival")
	h.Object("secret", "~rival/db", `stringData: {other: the-rivals-value}`)
	setSource(h, first)
	delivered(h, toShop)
	copied := h.Secret(shopDB)

	h.Object(delivery, "~rival/db", toShop)
	h.AwaitNotReady(delivery, "~rival/db", "Conflict", "of another namespace")
	h.WhileDown(func() {})
	h.Untouched(copied)

	h.Delete(delivery, db)
	equal(t, "UID", h.AwaitData(shopDB, data{"other": "the-rivals-value"}).UID, copied.UID)
	h.AwaitReady(delivery, "~rival/db")
}

func retype(h *harness.Harness) {
	h.T.Helper()
	h.Delete("secret", db)
	h.Object("secret", db, "type: kubernetes.io/basic-auth\nstringData: {password: the-second-value}")
}

func TestACopyIsReplacedWhenItCannotBeChanged(t *testing.T) {
	h := withShop(t)
	delivered(h, toShop)
	h.Patch("secret", shopDB, `{stringData: {theirs: their-own-value}, metadata: {labels: {theirs: stays}, finalizers: [example.test/hold]}}`)

	retype(h)
	h.AwaitNotReady(delivery, db, "Terminating", "finalizer")
	h.Patch("secret", shopDB, `{metadata: {finalizers: null}}`)
	replaced := h.AwaitSecret(shopDB, ofType(corev1.SecretTypeBasicAuth))
	equal(t, "data", harness.DataOf(replaced), data{"password": "the-second-value", "theirs": "their-own-value"})
	equal(t, "labels", replaced.Labels, data{"theirs": "stays"})

	h.Patch("secret", shopDB, `{immutable: true}`)
	h.Patch("secret", db, `{stringData: {password: the-third-value}}`)
	h.AwaitData(shopDB, data{"password": "the-third-value", "theirs": "their-own-value"})
	h.Settle()
	equal(t, "Secrets", secretsIn(h, "~shop"), []string{shopDB})
}

func TestAReplacementLosesNothing(t *testing.T) {
	h := withShop(t)
	delivered(h, toShop)
	h.Patch("secret", shopDB, `{stringData: {theirs: their-own-value}}`)
	old := h.Secret(shopDB)
	creates := func(c harness.Call) bool { return c.Method == http.MethodPost && about("secrets")(c) }

	// Nothing is deleted while its successor would be refused.
	h.Proxy.Refuse(http.StatusForbidden, creates)
	retype(h)
	h.AwaitNotReady(delivery, db, "APIError", "replacing")
	equal(t, "UID", h.Secret(shopDB).UID, old.UID)

	// The controller is stopped between the delete and the create.
	start := time.Now()
	h.Proxy.Refuse(http.StatusServiceUnavailable, func(c harness.Call) bool {
		return creates(c) && len(h.Proxy.Since(start, func(c harness.Call) bool {
			return c.Method == http.MethodDelete && !bytes.Contains(c.Body, []byte(metav1.DryRunAll))
		})) > 0
	})
	h.AwaitGone("secret", shopDB)
	h.Stop()
	h.Proxy.Intercept(nil)
	h.Start()
	h.AwaitData(shopDB, data{"password": "the-second-value", "theirs": "their-own-value"})
	h.Settle()
	equal(t, "Secrets", secretsIn(h, "~shop"), []string{shopDB})
}

func TestCleanUpCoversDowntime(t *testing.T) {
	h := withShop(t)
	for _, name := range []string{"~dropped", "~unwilling", "~orphans"} {
		h.Namespace(name, "~data")
	}
	h.Object("secret", db, `stringData: {password: the-first-value, old: leaves}`)
	delivered(h, `spec: {source: {name: db}, to: [{namespaces: {names: [~shop, ~dropped, ~unwilling]}}]}`)
	h.Object(delivery, "~data/doomed", `spec: {source: {name: db}, to: [{namespaces: {names: [~orphans]}}]}`)
	h.AwaitReady(delivery, "~data/doomed")

	h.WhileDown(func() {
		setSource(h, second)
		h.Object(delivery, db, `spec: {source: {name: db}, to: [{namespaces: {names: [~shop, ~unwilling]}}]}`)
		h.Patch("namespace", "~unwilling", `{metadata: {annotations: null}}`)
		h.Delete(delivery, "~data/doomed")
	})
	h.AwaitData(shopDB, second)
	for _, path := range []string{"~dropped/db", "~unwilling/db", "~orphans/db"} {
		h.AwaitGone("secret", path)
	}
}

func TestRetainedCopies(t *testing.T) {
	h := withShop(t)
	delivered(h, toShop+"  deletionPolicy: Retain")
	copied := h.Secret(shopDB)
	h.Delete(delivery, db)
	// Watches of two kinds have no order: the deletion must be seen before the change.
	h.Settle()
	setSource(h, second)
	h.WhileDown(func() {})
	h.Untouched(copied)

	delivered(h, toShop)
	equal(t, "UID", h.AwaitData(shopDB, second).UID, copied.UID)

	// With no source nothing is written, so the marks still say Delete.
	h.Delete("secret", db)
	h.AwaitNotReady(delivery, db, "SourceMissing")
	h.Patch(delivery, db, `{spec: {deletionPolicy: Retain}}`)
	h.Delete(delivery, db)
	h.WhileDown(func() {})
	h.Settle()
	equal(t, "data", harness.DataOf(h.Secret(shopDB)), second)
}

func TestNothingIsRemovedOnAFailedRead(t *testing.T) {
	h := withShop(t)
	delivered(h, toShop)
	h.Settle()
	start, reads := time.Now(), about("secretdeliveries")
	h.Proxy.Refuse(http.StatusForbidden, reads)
	h.Delete(delivery, db)
	h.Eventually(func() error {
		if tries := len(h.Proxy.Since(start, reads)); tries < 3 {
			return fmt.Errorf("%d tries", tries)
		}
		return nil
	})
	equal(t, "data", harness.DataOf(h.Secret(shopDB)), first)
	h.Proxy.Intercept(nil)
	h.AwaitGone("secret", shopDB)
}

func TestARefusedDeleteStartsNoLoop(t *testing.T) {
	h := withShop(t)
	delivered(h, toShop)
	h.Proxy.Refuse(http.StatusForbidden, func(c harness.Call) bool { return c.Method == http.MethodDelete })
	retype(h)
	h.AwaitNotReady(delivery, db, "APIError", "deleting")
	equal(t, "Secrets", secretsIn(h, "~shop"), []string{shopDB})
	h.Proxy.Intercept(nil)
	h.AwaitSecret(shopDB, ofType(corev1.SecretTypeBasicAuth))
}

func TestACopyThatHadToStayIsServedAgain(t *testing.T) {
	h := withShop(t)
	delivered(h, toShop)
	h.Patch("secret", shopDB, `{stringData: {theirs: stays}}`)
	h.Patch("namespace", "~shop", `{metadata: {annotations: null}}`)
	h.AwaitData(shopDB, data{"theirs": "stays"})
	h.WhileDown(func() { h.Patch("namespace", "~shop", `{metadata: {annotations: {keyward.dev/accept-from: ~data}}}`) })
	h.AwaitData(shopDB, data{"theirs": "stays", "password": first["password"]})
}

func TestRetainIsRecordedWithNoSource(t *testing.T) {
	h := withShop(t)
	delivered(h, toShop)
	h.Delete("secret", db)
	h.Patch(delivery, db, `{spec: {deletionPolicy: Retain}}`)
	h.AwaitNotReady(delivery, db, "SourceMissing")
	h.WhileDown(func() { h.Delete(delivery, db) })
	h.Settle()
	equal(t, "data", harness.DataOf(h.Secret(shopDB)), first)
}

func TestAChangeToDeleteCountsWhileTheSourceIsMissing(t *testing.T) {
	h := withShop(t)
	delivered(h, toShop+"  deletionPolicy: Retain")
	h.Delete("secret", db)
	h.AwaitNotReady(delivery, db, "SourceMissing")
	h.Object(delivery, db, toShop+"  deletionPolicy: Delete")
	h.AwaitNotReady(delivery, db, "SourceMissing")

	h.Delete(delivery, db)
	h.Absent(shopDB)
}

func TestTheEnginesDoNotFightOverAKey(t *testing.T) {
	h := withData(t)
	h.Namespace("~other")
	value := produced(h, onePassword+"  template: {metadata: {annotations: {keyward.dev/fill-from: ~other/db}}}")
	h.Object("secret", "~other/db", `stringData: {password: the-rivals-value, extra: is-delivered}`)
	h.Object(delivery, "~other/db", `spec: {source: {name: db}, to: [{namespaces: {names: [~data]}}]}`)
	h.AwaitNotReady(delivery, "~other/db", "KeyConflict", "password")
	h.AwaitData(db, data{"password": value["password"], "extra": "is-delivered"})
}

func TestAMarkOnSomeonesOwnObjectTroublesNoDelivery(t *testing.T) {
	h := withShop(t)
	h.Namespace("~other")
	delivered(h, toShop)
	mark := strings.Replace(h.Secret(shopDB).Annotations["keyward.dev/delivered"], h.Name(`"on":"~shop/db"`), `"on":"~other/db","invitation":"keyward.dev/fill-from"`, 1)
	h.Object("secret", "~other/db", annotations("keyward.dev/", "delivered", mark, "fill-from", "x/y")+"immutable: true\n"+secondValue)
	h.AwaitEvent("~other/db", "Immutable")
	h.Settle()
	h.AwaitReady(delivery, db, "1 of 1")
}
