package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/compat/secretgen"
	"keyward.dev/keyward/api/compat/secretgen/sharing"
	"keyward.dev/keyward/test/harness"
)

const (
	fromData = "spec: {fromNamespace: ~data}"
	noMatch  = "No matching export/secret"
)

func TestAnImportFollowsItsExport(t *testing.T) {
	h := withShop(t)
	h.Patch("secret", db, `{metadata: {labels: {source: only}}}`)
	failing(h, "secretimport", shopDB, "  labels: {mine: yes-it-is}\n"+fromData, noMatch)
	generated(h, "secretexport", db, "spec: {toNamespaces: [~other, ~shop]}")
	equal(t, "labels", h.AwaitData(shopDB, first).Labels, data{"mine": "yes-it-is"})
	equal(t, "the observed version", harness.Get[sharing.SecretExport](h, "secretexport", db).Status.ObservedSecretResourceVersion, h.Secret(db).ResourceVersion)

	h.Patch("secret", shopDB, `{stringData: {extra: goes}, metadata: {labels: {theirs: stays}}}`)
	h.AwaitData(shopDB, first)
	retype(h)
	replaced := h.AwaitSecret(shopDB, ofType(corev1.SecretTypeBasicAuth))
	equal(t, "labels", replaced.Labels, data{"mine": "yes-it-is", "theirs": "stays"})

	failing(h, "secretimport", shopDB, `spec: {fromNamespace: ""}`, "Validation errors:\n- Validating 'spec.fromNamespace': Expected to be non-empty")
	equal(t, "data while the import is invalid", harness.DataOf(h.Secret(shopDB)), second)
	generated(h, "secretimport", shopDB, fromData)

	for _, revoke := range []func(){
		func() { h.Object("secretexport", db, "spec: {toNamespace: ~other}") },
		func() {
			failing(h, "secretexport", db, `spec: {toNamespaces: [~shop, ""]}`, "Expected to namespace to be non-empty")
		},
		func() { h.WhileDown(func() { h.Delete("secretexport", db) }) },
		func() { h.Delete("secret", db) },
	} {
		generated(h, "secretexport", db, "spec: {toNamespace: ~shop}")
		h.AwaitData(shopDB, second)
		revoke()
		h.AwaitGone("secret", shopDB)
		h.AwaitTrue("secretimport", shopDB, secretgen.ReconcileFailed, noMatch)
	}
	h.AwaitTrue("secretexport", db, secretgen.ReconcileFailed, "Missing exported secret")

	setSource(h, first)
	h.AwaitData(shopDB, first)
	h.Delete("secretimport", shopDB)
	h.AwaitGone("secret", shopDB)
}

func TestAnExportFollowsNamespaces(t *testing.T) {
	h := withShop(t)
	h.Object("secretimport", shopDB, fromData)
	h.Object("secretexport", db, `spec: {toNamespace: "*"}`)
	h.AwaitData(shopDB, first)
	h.Patch("namespace", "~shop", `{metadata: {annotations: {secretgen.carvel.dev/excluded-from-wildcard-matching: "false"}}}`)
	h.AwaitGone("secret", shopDB)

	h.Object("secretexport", db, `spec: {dangerousToNamespacesSelector: [{key: 'metadata.labels.acme\.io/tier', operator: In, values: [gold]}]}`)
	h.Patch("namespace", "~shop", `{metadata: {labels: {acme.io/tier: gold}}}`)
	h.AwaitData(shopDB, first)
	h.Patch("namespace", "~shop", `{metadata: {labels: {acme.io/tier: tin}}}`)
	h.AwaitGone("secret", shopDB)
}

func TestAnImportTouchesOnlyItsOwn(t *testing.T) {
	h := withShop(t)
	h.Object("secret", shopDB, `stringData: {password: their-own-value}`)
	source, theirs := h.Secret(db), h.Secret(shopDB)
	failing(h, "secretimport", shopDB, fromData, noMatch)
	h.Object("secretexport", db, `spec: {toNamespace: "*"}`)
	h.AwaitTrue("secretimport", shopDB, secretgen.ReconcileFailed, "left alone")
	failing(h, "secretimport", db, fromData, "another namespace")
	failing(h, "secrettemplate", shopDB, `spec: {inputResources: [], template: {stringData: {a: b}}}`, "creating/updating secret:", "left alone")
	h.Delete("secretimport", db)
	h.Delete("secretimport", shopDB)
	h.Untouched(source, theirs)
}

func TestARepairedSourceTakesNoCopyWithIt(t *testing.T) {
	h := withData(t)
	h.Namespace("~shop")
	generated(h, "password", db, "")
	h.Object("secretexport", db, "spec: {toNamespace: ~shop}")
	copied := generated(h, "secretimport", shopDB, fromData)
	for range 5 {
		h.Delete("secret", db)
		h.AwaitSecret(db, nil)
	}
	h.Untouched(copied)
}

func TestPlaceholderPullSecrets(t *testing.T) {
	h := withData(t)
	h.Namespace("~shop")
	const pull, status = "~shop/pull", "secretgen.carvel.dev/status"
	const placeholder = "  annotations: {secretgen.carvel.dev/image-pull-secret: \"\"}\n"
	export := func(path, to, config string) {
		h.Object("secret", path, fmt.Sprintf("type: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson: %q}", config))
		h.Object("secretexport", path, fmt.Sprintf("spec: {toNamespace: %q}", to))
	}
	awaitConfig := func(config string) *corev1.Secret { return h.AwaitData(pull, data{".dockerconfigjson": config}) }
	const one, two = `"r.test":{"username":"one","password":"p1","auth":""}`, `"r.test":{"username":"two","password":"","auth":"a2"}`

	h.Object("secret", pull, placeholder+"type: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson: '{\"auths\":{\"own.test\":{}}}', extra: goes}")
	equal(t, "status", awaitConfig(`{"auths":{}}`).Annotations[status], `{"conditions":[{"type":"ReconcileSucceeded","status":"True"}]}`)

	export("~data/a", "~shop", `{"auths":{`+one+`}}`)
	export("~data/b", "*", `{"auths":{`+two+`,"a.test":{"username":"u"}}}`)
	const other = `"a.test":{"username":"u","password":"","auth":""},`
	filled := awaitConfig(`{"auths":{` + other + one + `}}`)
	equal(t, "annotations", filled.Annotations, data{
		"secretgen.carvel.dev/image-pull-secret": "",
		status:                                   h.Name(`{"conditions":[{"type":"ReconcileSucceeded","status":"True"}],"secretNames":["~data/a","~data/b"]}`),
	})
	h.Patch("secretexport", "~data/b", `{metadata: {annotations: {secretgen.carvel.dev/weight: "0.5"}}}`)
	awaitConfig(`{"auths":{` + other + two + `}}`)

	// Neither a malformed source nor the placeholder's own export holds anything back.
	export("~data/bad", "~shop", `{"auths":[]}`)
	h.Object("secretexport", pull, `spec: {toNamespace: "*"}`)
	h.AwaitEvent(pull, "InvalidSource", "~data/bad")
	h.Patch("namespace", "~shop", `{metadata: {annotations: {secretgen.carvel.dev/excluded-from-wildcard-matching: ""}}}`)
	awaitConfig(`{"auths":{` + one + `}}`)

	export("~data/a", "~shop", `{"auths":{"r.test":{"username":"one","password":"p1","identitytoken":"t"}}}`)
	last := awaitConfig(`{"auths":{"r.test":{"username":"one","password":"p1","auth":"","identitytoken":"t"}}}`)
	h.Patch("secret", pull, `{metadata: {annotations: {secretgen.carvel.dev/image-pull-secret: null}}}`)
	h.Settle()
	h.Delete("secretexport", "~data/a")
	h.Settle()
	equal(t, "data once it no longer asks", h.Secret(pull).Data, last.Data)

	h.Object("secret", "~shop/opaque", placeholder+"stringData: {a: b}")
	wrong := h.AwaitSecret("~shop/opaque", func(s *corev1.Secret) bool { return s.Annotations[status] != "" })
	equal(t, "the wrong type", []any{harness.DataOf(wrong), wrong.Annotations[status]}, []any{data{"a": "b"},
		`{"conditions":[{"type":"ReconcileFailed","status":"True","message":"Expected secret to have type=corev1.SecretTypeDockerConfigJson, but did not"}]}`})
}

func TestTakingOverAPlaceholderChangesNoByte(t *testing.T) {
	h := harness.Stopped(t)
	h.Namespace("~data")
	const theirs, typed = `{"auths":{"r.test":{"username":"u","password":"p","auth":""}}}`, "type: kubernetes.io/dockerconfigjson\n"
	h.Object("secret", db, typed+`stringData: {.dockerconfigjson: '{"auths":{"r.test":{"username":"u","password":"p","email":"u@r.test"}}}'}`)
	h.Object("secretexport", db, "spec: {toNamespace: ~data}")
	h.Object("secret", "~data/pull", "  annotations: {secretgen.carvel.dev/image-pull-secret: \"\"}\n"+typed+"stringData: {.dockerconfigjson: '"+theirs+"'}")
	h.Start()
	h.Settle()
	equal(t, "data", harness.DataOf(h.Secret("~data/pull")), data{".dockerconfigjson": theirs})
}

func TestSecretTemplates(t *testing.T) {
	h := withData(t)
	const path = "~data/made"
	const spec = `
  labels: {not: copied}
spec:
  inputResources:
  - {name: pointer, ref: {apiVersion: v1, kind: Secret, name: pointer}}
  - {name: it, ref: {apiVersion: v1, kind: Secret, name: $(.pointer.metadata.labels.to)}}
  template:
    type: $(.it.type)
    metadata: {labels: {from: $(.it.metadata.name)}}
    data: {decoded: $(.it.data.password), both: YQ==}
    stringData: {both: b, encoded: '$(.it.data.password)'}`
	h.Object("secret", "~data/pointer", "  labels: {to: db}")
	failing(h, "secrettemplate", path, spec, `cannot fetch input resource db: secrets "db" not found`)
	setSource(h, first)
	want := data{"decoded": "the-first-value", "both": "b", "encoded": "dGhlLWZpcnN0LXZhbHVl"}
	equal(t, "labels", h.AwaitData(path, want).Labels, data{"from": "db"})

	h.Patch("secret", path, `{stringData: {extra: goes}, metadata: {labels: {theirs: stays}}}`)
	equal(t, "labels", h.AwaitData(path, want).Labels, data{"from": "db", "theirs": "stays"})
	h.Delete("secret", path)
	good := h.AwaitData(path, want)

	h.Object(managed, "~data/other", onePassword)
	h.AwaitReady(managed, "~data/other")
	const input = "spec:\n  inputResources: [{name: it, ref: {apiVersion: v1, kind: Secret, name: db}}]\n"
	for body, message := range map[string]string{
		input: "spec.template",
		input + `  template: {stringData: {a: '$(.it.data.nothing)'}}`:                                                                                                                            "templating stringData: nothing is not found",
		input + `  template: {stringData: {a: '$(.it.data[?(@.a=="b")])'}}`:                                                                                                                       "not a list",
		input + `  template: {data: {a: 'x$(.it.data.password)'}}`:                                                                                                                                "templating data:",
		input + `  template: {metadata: {labels: {a: '$(.it.data)'}}}`:                                                                                                                            `label "a" is invalid`,
		"spec: {template: {type: Opaque}, inputResources: [{name: a, ref: {apiVersion: v1, kind: ConfigMap, name: a}}]}":                                                                          "unable to load non-secrets without a specified serviceaccount",
		"spec: {template: {type: Opaque}, inputResources: [{name: a, ref: {apiVersion: v1, kind: Secret, name: other.managedsecret.ledger}}]}":                                                    "ledger",
		"spec: {template: {type: Opaque}, inputResources: [{name: a, ref: {apiVersion: v1, kind: Secret, name: $(.b.c)}}]}":                                                                       "unable to resolve input resource a",
		"spec: {template: {type: Opaque}, inputResources: [{name: a, ref: {apiVersion: v1, kind: Secret, name: db}}, {name: b, ref: {apiVersion: v1, kind: Secret, name: $(.a.data.password)}}]}": "[redacted]",
	} {
		failing(h, "secrettemplate", path, body, message)
	}
	h.Untouched(good)
	equal(t, "status.secret", harness.Get[sharing.SecretTemplate](h, "secrettemplate", path).Status.Secret.Name, "made")

	generated(h, "secrettemplate", path, `spec: {inputResources: [], template: {stringData: {a: 'x{}'}}}`)
	h.AwaitEvent(path, "TemplateError", "literal {}")
	h.Delete("secrettemplate", path)
	h.AwaitGone("secret", path)
}

func TestATemplateReadsWithItsAccountsRightsOnly(t *testing.T) {
	h := harness.New(t)
	const path = "~billing/binding"
	h.Kubectl(h.Example("secretgen/template.yaml", "billing"), "apply", "-f", "-")
	certificate := string(h.AwaitSecret("~billing/server", nil).Data["crt.pem"])
	h.AwaitData(path, data{"certificate": certificate, "url": "https://db.test/"})
	h.Patch("configmap", "~billing/endpoint", `{data: {host: moved.test}}`)
	good := h.AwaitSecret(path, has("url", "https://moved.test/"))

	h.Stop()
	h.Start("--secretgen-restrict-templates")
	h.AwaitTrue("secrettemplate", path, secretgen.ReconcileFailed, "keyward.dev/allow-tokens")
	h.Patch("serviceaccount", "~billing/reader", `{metadata: {annotations: {keyward.dev/allow-tokens: "true"}}}`)
	h.AwaitTrue("secrettemplate", path, secretgen.ReconcileSucceeded)

	h.Patch("secrettemplate", path, `{spec: {inputResources: [{name: tls, ref: {apiVersion: v1, kind: Secret, name: ca}}]}}`)
	h.AwaitTrue("secrettemplate", path, secretgen.ReconcileFailed, "cannot fetch input resource ca", "forbidden")
	h.Patch("secrettemplate", path, `{spec: {serviceAccountName: null}}`)
	h.AwaitTrue("secrettemplate", path, secretgen.ReconcileFailed, "needs a serviceAccountName")
	h.Untouched(good)
}
