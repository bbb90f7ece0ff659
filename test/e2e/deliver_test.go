package e2e

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/test/harness"
)

const (
	shopDB = "~shop/db"
	// toShop is a spec that more fields can be added to, at two spaces.
	toShop = `
spec:
  source: {name: db}
  to: [{namespaces: {names: [~shop]}}]
`
)

var (
	first  = data{"password": "the-first-value"}
	second = data{"password": "the-second-value"}
)

// setSource applies the Secret db with that password.
func setSource(h *harness.Harness, value data) {
	h.T.Helper()
	h.Object("secret", db, "stringData: {password: "+value["password"]+"}")
}

// withShop has the Secret db, and a namespace that accepts it.
func withShop(t *testing.T, flags ...string) *harness.Harness {
	t.Helper()
	h := withData(t, flags...)
	h.Namespace("~shop", "~data")
	setSource(h, first)
	return h
}

// delivered applies a SecretDelivery as db, and waits until it is ready.
func delivered(h *harness.Harness, spec string) {
	h.T.Helper()
	h.Object(delivery, db, spec)
	h.AwaitReady(delivery, db)
}

func awaitCounts(h *harness.Harness, want v1alpha1.TargetCounts) {
	h.T.Helper()
	h.Eventually(func() error {
		if got := harness.Get[v1alpha1.SecretDelivery](h, delivery, db).Status.Targets; got == nil || *got != want {
			return fmt.Errorf("%s counts %+v, want %+v", db, got, want)
		}
		return nil
	})
}

func TestNamespacesAreChosenByNameGlobAndSelector(t *testing.T) {
	h := withShop(t)
	for _, name := range []string{"~team-a", "~team-old", "~labelled", "~other"} {
		h.Namespace(name, "~elsewhere", "~da*")
	}
	h.Namespace("~team-unwilling", "~dat")
	h.Patch("namespace", "~labelled", `{metadata: {labels: {env: ~prod}}}`)
	delivered(h, `
spec:
  source: {name: db}
  to:
  - namespaces: {names: [~shop, "~team-*"], selector: {matchLabels: {env: ~prod}}, exclude: ["*-old"]}
  - {namespaces: {names: [~data, ~shop]}, name: alias}`)
	awaitCounts(h, v1alpha1.TargetCounts{Wanted: 5, Current: 5, Skipped: 1})
	for _, path := range []string{shopDB, "~team-a/db", "~labelled/db", "~shop/alias", "~data/alias"} {
		equal(t, path, harness.DataOf(h.Secret(path)), first)
	}
	h.Absent("~team-old/db", "~other/db", "~team-unwilling/db")

	h.Namespace("~team-new", "*")
	h.Patch("namespace", "~other", `{metadata: {labels: {env: ~prod}}}`)
	h.Patch("namespace", "~labelled", `{metadata: {labels: {env: null}}}`)
	h.AwaitData("~team-new/db", first)
	h.AwaitData("~other/db", first)
	h.AwaitGone("secret", "~labelled/db")
	awaitCounts(h, v1alpha1.TargetCounts{Wanted: 6, Current: 6, Skipped: 1})
}

func TestThePartsMayComeInAnyOrder(t *testing.T) {
	h := withData(t)
	for n, order := range [][3]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		name, namespace := fmt.Sprint("s", n), fmt.Sprint("~to", n)
		steps := []func(){
			func() { h.Object("secret", "~data/"+name, `stringData: {password: the-first-value}`) },
			func() { h.Namespace(namespace, "~data") },
			func() {
				h.Object(delivery, "~data/"+name, fmt.Sprintf("spec: {source: {name: %s}, to: [{namespaces: {names: [%s]}}]}", name, namespace))
			},
		}
		for i, step := range order {
			if steps[step](); step == 2 && i < 2 {
				h.AwaitNotReady(delivery, "~data/"+name, "")
			}
		}
		h.AwaitReady(delivery, "~data/"+name)
		equal(t, namespace, harness.DataOf(h.Secret(namespace+"/"+name)), first)
	}
}

func TestConsent(t *testing.T) {
	h := withData(t)
	setSource(h, first)
	h.Object(delivery, db, toShop)
	h.AwaitNotReady(delivery, db, "NamespaceMissing", "~shop")
	h.Namespace("~shop")
	h.AwaitNotReady(delivery, db, "NoConsent", "~shop", "keyward.dev/accept-from")
	h.Absent(shopDB)

	const give, withdraw = `{metadata: {annotations: {keyward.dev/accept-from: "a,\n ~data, "}}}`, `{metadata: {annotations: {keyward.dev/accept-from: a}}}`
	h.Patch("namespace", "~shop", give)
	h.AwaitData(shopDB, first)
	h.Patch("namespace", "~shop", withdraw)
	h.AwaitGone("secret", shopDB)
	h.AwaitNotReady(delivery, db, "NoConsent")

	h.Stop()
	h.Start("--trusted-namespaces=~da*")
	h.AwaitData(shopDB, first)
	h.Stop()
	h.Start("--trusted-namespaces=")
	h.AwaitGone("secret", shopDB)
}

func TestKeysAreFilteredAndRenamed(t *testing.T) {
	h := withData(t)
	h.Namespace("~shop", "~data")
	h.Object("secret", db, "type: kubernetes.io/tls\nstringData: {tls.crt: the-certificate, tls.key: the-private-key, ca.crt: the-authority-one}")
	delivered(h, toShop)
	h.AwaitSecret(shopDB, ofType(corev1.SecretTypeTLS))

	delivered(h, toShop+`  keys: {include: ["*.crt", tls.key], exclude: [tls.key], rename: {ca.crt: root.pem}}`)
	narrowed := h.AwaitData(shopDB, data{"tls.crt": "the-certificate", "root.pem": "the-authority-one"})
	equal(t, "type", narrowed.Type, corev1.SecretTypeOpaque)

	h.Object(delivery, db, toShop+`  keys: {rename: {ca.crt: tls.crt}}`)
	h.AwaitNotReady(delivery, db, "InvalidSpec", "both be called tls.crt")
	h.Untouched(narrowed)

	h.Object(delivery, db, toShop+`  keys: {include: [ca.crt, typo]}`)
	h.AwaitNotReady(delivery, db, "KeyMissing", "no key typo")
	h.AwaitData(shopDB, data{"ca.crt": "the-authority-one"})
}

func TestMetadataIsCopiedOnlyOnRequest(t *testing.T) {
	h := withShop(t)
	h.Kubectl(h.Manifest("secret", db, `
  labels: {app: db, tier: gold, app.kubernetes.io/instance: argo, kustomize.toolkit.fluxcd.io/name: flux}
  annotations: {example.test/note: hello, meta.helm.sh/release-name: helm, replicator.v1.mittwald.de/replicate-from-x: a/b}
stringData: {password: the-first-value}`), "apply", "-f", "-")
	metadata := func() (labels, annotations data) {
		copied := h.Secret(shopDB)
		delete(copied.Annotations, "keyward.dev/delivered")
		return copied.Labels, copied.Annotations
	}

	delivered(h, toShop)
	labels, annotations := metadata()
	equal(t, "entries by default", len(labels)+len(annotations), 0)

	delivered(h, toShop+`  copyMetadata: {labels: ["*"], annotations: ["*"]}`)
	labels, annotations = metadata()
	equal(t, "labels", labels, data{"app": "db", "tier": "gold"})
	equal(t, "annotations", annotations, data{"example.test/note": "hello"})

	h.Patch("secret", shopDB, `{metadata: {labels: {theirs: stays}}}`)
	delivered(h, toShop+`  copyMetadata: {labels: [tier]}`)
	labels, annotations = metadata()
	equal(t, "labels", labels, data{"tier": "gold", "theirs": "stays"})
	equal(t, "annotations", len(annotations), 0)
}

func TestConfigMapsAreDelivered(t *testing.T) {
	h := withShop(t)
	h.Object("configmap", db, "data: {text: hello, moves: was-text, leaves: x}\nbinaryData: {raw: /wAB, goes: /g==}")
	delivered(h, "spec: {source: {kind: ConfigMap, name: db}, to: [{namespaces: {names: [~shop]}}]}")
	same := func() error {
		source, copied := harness.Get[corev1.ConfigMap](h, "configmap", db), harness.Get[corev1.ConfigMap](h, "configmap", shopDB)
		if want, got := fmt.Sprint(source.Data, source.BinaryData), fmt.Sprint(copied.Data, copied.BinaryData); got != want {
			return fmt.Errorf("the copy is %s, want %s", got, want)
		}
		return nil
	}
	must(t, same())
	h.Object("configmap", db, "data: {text: changed}\nbinaryData: {raw: /wAC, moves: d2FzLXRleHQ=}")
	h.Eventually(same)
	h.Absent(shopDB)
}

func TestOurKeysFollowAndOthersStay(t *testing.T) {
	h := withShop(t)
	h.Object("secret", db, `stringData: {password: the-first-value, old: leaves}`)
	delivered(h, toShop)
	h.Patch("secret", shopDB, `{stringData: {theirs: their-own-value}}`)
	setSource(h, second)
	h.AwaitData(shopDB, data{"password": "the-second-value", "theirs": "their-own-value"})

	h.Object("secret", db, `stringData: {password: the-third-value, theirs: now-in-the-source}`)
	h.AwaitNotReady(delivery, db, "KeyConflict", "theirs")
	h.AwaitData(shopDB, data{"password": "the-third-value", "theirs": "their-own-value"})

	h.Delete(delivery, db)
	left := h.AwaitData(shopDB, data{"theirs": "their-own-value"})
	equal(t, "annotations", len(left.Annotations), 0)
}

func TestCopiesAreRepaired(t *testing.T) {
	h := withShop(t)
	delivered(h, toShop)
	h.Patch("secret", shopDB, `{stringData: {password: vandalised-value}}`)
	h.AwaitData(shopDB, first)
	h.AwaitEvent(db, "Repaired", shopDB)

	h.Patch("secret", shopDB, `{data: null, metadata: {annotations: null}}`)
	h.AwaitData(shopDB, first)
	h.Delete("secret", shopDB)
	h.AwaitData(shopDB, first)
	h.WhileDown(func() { h.Patch("secret", shopDB, `{stringData: {password: vandalised-value}}`) })
	h.AwaitData(shopDB, first)
}

func TestAMissingSourceLeavesTheCopies(t *testing.T) {
	h := withShop(t)
	delivered(h, toShop)
	copied := h.Secret(shopDB)
	h.Delete("secret", db)
	h.AwaitNotReady(delivery, db, "SourceMissing", "Secret ~data/db")
	h.WhileDown(func() {})
	h.Untouched(copied)
	setSource(h, second)
	h.AwaitData(shopDB, second)
	h.AwaitReady(delivery, db)
}

func TestSuspension(t *testing.T) {
	h := withShop(t)
	h.Namespace("~late", "~data")
	delivered(h, toShop)
	copied := h.Secret(shopDB)

	delivered(h, toShop+"  suspend: true")
	setSource(h, second)
	h.AwaitNotReady(delivery, db, "Suspended", shopDB)
	h.Patch(delivery, db, `{spec: {to: [{namespaces: {names: [~late]}}]}}`)
	h.AwaitNotReady(delivery, db, "Suspended", "~late/db")
	h.Untouched(copied)
	h.Absent("~late/db")

	h.Patch("namespace", "~shop", `{metadata: {annotations: null}}`)
	h.AwaitGone("secret", shopDB)
	h.Patch(delivery, db, `{spec: {suspend: false}}`)
	h.AwaitData("~late/db", second)
}

func TestABadSelectorKeepsTheCopies(t *testing.T) {
	h := withShop(t)
	delivered(h, toShop)
	copied := h.Secret(shopDB)
	h.Object(delivery, db, `spec: {source: {name: db}, to: [{namespaces: {selector: {matchExpressions: [{key: a, operator: Near}]}}}]}`)
	h.AwaitNotReady(delivery, db, "InvalidSpec", "spec.to[0]", "Near")
	delivered(h, toShop)
	h.Untouched(copied)
}

func TestWhatIsNeverCopied(t *testing.T) {
	h := withData(t)
	h.Namespace("~shop", "~data")
	produced(h, onePassword)
	h.Object(delivery, db, `spec: {source: {name: db.managedsecret.ledger}, to: [{namespaces: {names: [~shop]}, name: db}]}`)
	h.AwaitNotReady(delivery, db, "InvalidSource", "ledger")

	h.Object("secret", "~data/join", "type: bootstrap.kubernetes.io/token\nstringData: {token-secret: 0123456789abcdef}")
	h.Object(delivery, db, `spec: {source: {name: join}, to: [{namespaces: {names: [~shop]}, name: db}]}`)
	h.AwaitNotReady(delivery, db, "ForbiddenType", "--trusted-namespaces")
	h.Absent(shopDB)

	h.Stop()
	h.Start("--trusted-namespaces=~data")
	h.AwaitSecret(shopDB, ofType(corev1.SecretTypeBootstrapToken))
}

func TestAChangeCostsOneCallACopy(t *testing.T) {
	const copies = 40
	h := withData(t)
	setSource(h, first)
	for i := range copies {
		h.Namespace(fmt.Sprint("~team-", i), "~data")
	}
	delivered(h, `spec: {source: {name: db}, to: [{namespaces: {names: ["~team-*"]}}]}`)
	h.Settle()

	start := time.Now()
	setSource(h, second)
	for i := range copies {
		h.AwaitData(fmt.Sprint("~team-", i, "/db"), second)
	}
	h.Settle()
	byMethod := map[string]int{}
	for _, call := range h.Proxy.Since(start, about("secrets")) {
		byMethod[call.Method]++
	}
	equal(t, "calls", byMethod, map[string]int{"GET": 1, "PATCH": copies})

	start = time.Now()
	h.Patch("secret", db, `{metadata: {labels: {only: metadata}}}`)
	h.Settle()
	equal(t, "writes for a metadata edit", len(h.Proxy.Since(start, harness.Call.IsWrite)), 0)
}
