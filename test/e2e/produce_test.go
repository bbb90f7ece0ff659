package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/test/harness"
)

const (
	db       = "~data/db"
	dbLedger = "~data/db.managedsecret.ledger"
	// onePassword is a spec that more fields can be added to, at two spaces.
	onePassword = `
spec:
  values:
    password: {password: {length: 24}}
`
)

// produced applies a ManagedSecret as db, and returns its data once it is ready.
func produced(h *harness.Harness, spec string) data {
	h.T.Helper()
	h.Object(managed, db, spec)
	h.AwaitReady(managed, db)
	return harness.DataOf(h.Secret(db))
}

func withData(t *testing.T, flags ...string) *harness.Harness {
	t.Helper()
	h := harness.New(t, flags...)
	h.Namespace("~data")
	return h
}

func TestAValueIsStoredBeforeItIsPublished(t *testing.T) {
	h := withData(t)
	h.Proxy.Refuse(http.StatusForbidden, func(c harness.Call) bool { return strings.Contains(string(c.Body), "keyward.dev/ledger") })
	h.Object(managed, db, onePassword)
	h.AwaitNotReady(managed, db, "APIError", "db.managedsecret.ledger")
	equal(t, "versions of the Secret", len(h.History(db)), 0)

	h.Proxy.Intercept(nil)
	h.AwaitReady(managed, db)
	equal(t, "the stored value", h.Secret(dbLedger).Data["r1.value.password"], h.Secret(db).Data["password"])
}

func TestEditedOutputIsRepaired(t *testing.T) {
	h := withData(t)
	value := produced(h, onePassword+"  template: {metadata: {labels: {app: db}, annotations: {note: ours}}}")

	h.Patch("secret", db, `{stringData: {password: vandalised-value, theirs: stays}, metadata: {labels: {app: null}, annotations: {note: edited}}}`)
	want := data{"password": value["password"], "theirs": "stays"}
	secret := h.AwaitData(db, want)
	equal(t, "metadata", []string{secret.Labels["app"], secret.Annotations["note"]}, []string{"db", "ours"})
	h.AwaitEvent(db, "Repaired", "password")

	h.WhileDown(func() { h.Patch("secret", db, `{data: {password: null}, metadata: {annotations: null}}`) })
	h.AwaitData(db, want)

	h.Patch("secret", db, `{immutable: true, stringData: {password: frozen-wrong-value}}`)
	h.AwaitData(db, want)
}

func TestEditsToTheSpecKeepTheValue(t *testing.T) {
	h := withData(t)
	password := produced(h, onePassword)["password"]

	edited := produced(h, `
spec:
  values:
    password: {password: {length: 40}}
    second-one: {password: {}}
  template:
    type: kubernetes.io/basic-auth
    data: {password: "{{ .password }}", other: '{{ index . "second-one" }}', username: app}`)
	equal(t, "the first value", edited["password"], password)
	equal(t, "the second's length", len(edited["other"]), 32)
	equal(t, "the type", h.Secret(db).Type, corev1.SecretTypeBasicAuth)
	h.AwaitReady(managed, db, "password", "next rotation")
	equal(t, "changePending", harness.Get[v1alpha1.ManagedSecret](h, managed, db).Status.Values[0].ChangePending, true)

	equal(t, "after a value left", produced(h, onePassword), data{"password": password})
	equal(t, "after it came back", produced(h, onePassword+"    second-one: {password: {}}")["second-one"], edited["other"])
}

func TestInputsAreFollowed(t *testing.T) {
	h := withData(t)
	h.Object(managed, db, onePassword+`
    host: {configMapKeyRef: {name: where, key: host}}
    token: {secretKeyRef: {name: upstream, key: token}}`)
	h.AwaitNotReady(managed, db, "InputMissing", "ConfigMap ~data/where")
	h.Object("configmap", "~data/where", `data: {host: one}`)
	h.Object("secret", "~data/upstream", `stringData: {other: x}`)
	h.AwaitNotReady(managed, db, "InputMissing", "key token of Secret ~data/upstream")
	h.Object("secret", "~data/upstream", `stringData: {token: first-upstream-token}`)
	password := string(h.AwaitSecret(db, has("token", "first-upstream-token")).Data["password"])

	h.Object("configmap", "~data/where", `data: {host: two}`)
	last := h.AwaitData(db, data{"password": password, "host": "two", "token": "first-upstream-token"})

	h.Delete("secret", "~data/upstream")
	h.AwaitNotReady(managed, db, "InputMissing")
	h.Untouched(last)
	h.WhileDown(func() { h.Object("secret", "~data/upstream", `stringData: {token: second-upstream-token}`) })
	h.AwaitData(db, data{"password": password, "host": "two", "token": "second-upstream-token"})
	h.AwaitReady(managed, db)
}

func TestABadSpecKeepsTheLastGoodSecret(t *testing.T) {
	h := withData(t)
	h.Object("configmap", "~data/big", "data: {text: "+strings.Repeat("x", 600_000)+"}")
	produced(h, onePassword)
	good := h.Secret(db)

	for _, bad := range []struct{ spec, reason, mentions string }{
		{`  template: {data: {a: "{{ .password "}}`, "TemplateError", "key a: line 1"},
		{`  template: {data: {a: "{{ .pasword }}"}}`, "TemplateError", `there is no "pasword"`},
		{`  template: {data: {a: "{{ range .password }}{{ end }}"}}`, "TemplateError", "range needs"},
		{`  template: {data: {a: "{{ range 999999999 }}{{ end }}"}}`, "TemplateError", "steps"},
		{"    big: {configMapKeyRef: {name: big, key: text}}\n" + `  template: {data: {a: "{{ .big }}", b: "{{ .big }}"}}`, "TooLarge", "1 MiB"},
		{`  template: {type: kubernetes.io/tls}`, "InvalidSpec", "tls.crt"},
		{`  template: {type: kubernetes.io/dockerconfigjson, data: {.dockerconfigjson: "{{ .password }}"}}`, "InvalidSpec", "JSON object"},
		{`  template: {metadata: {labels: {"not a label": x}}}`, "InvalidSpec", "not a label"},
		{`  template: {metadata: {annotations: {keyward.dev/spare-for: x}}}`, "InvalidSpec", "Keyward's own"},
		{`  template: {type: keyward.dev/ledger}`, "ForbiddenType", "ledgers"},
		{`  template: {type: kubernetes.io/service-account-token}`, "ForbiddenType", "--trusted-namespaces"},
		{`    own: {secretKeyRef: {name: db, key: password}}`, "Cycle", "feed itself"},
		{`    raw: {secretKeyRef: {name: db.managedsecret.ledger, key: key}}`, "InvalidSource", "ledger"},
	} {
		h.Object(managed, db, onePassword+bad.spec)
		h.AwaitNotReady(managed, db, bad.reason, bad.mentions)
		h.AwaitEvent(db, bad.reason, bad.mentions)
		produced(h, onePassword)
	}
	h.Untouched(good)
}

func TestADamagedLedgerFailsAlone(t *testing.T) {
	h := withData(t)
	value := produced(h, onePassword)
	good := h.Secret(db)

	h.Patch("secret", dbLedger, `{stringData: {r1.value.password: not-the-stored-value}}`)
	h.AwaitNotReady(managed, db, "LedgerDamaged", "checksum")
	h.AwaitTrue(managed, db, v1alpha1.ConditionStalled)
	h.Patch("secret", dbLedger, `{stringData: {r1.value.password: `+value["password"]+`}}`)
	h.AwaitReady(managed, db)

	h.WhileDown(func() { h.Patch("secret", dbLedger, `{stringData: {index.json: garbage}}`) })
	h.AwaitNotReady(managed, db, "LedgerDamaged", "delete it")
	h.Delete("secret", dbLedger)
	h.AwaitReady(managed, db)
	h.Untouched(good)
}

func TestEachOfSecretAndLedgerRepairsTheOther(t *testing.T) {
	h := withData(t)
	value := produced(h, onePassword+`  template: {data: {url: "pg://app:{{ urlEncode .password }}@db/app", hash: "{{ bcrypt .password }}"}}`)
	good := h.Secret(db)

	h.WhileDown(func() { h.Delete("secret", dbLedger) })
	h.AwaitEvent(db, "LedgerRebuilt")
	h.Untouched(good)

	h.WhileDown(func() { h.Delete("secret", db) })
	h.AwaitData(db, value)
	h.AwaitEvent(db, "Restored", "same value")
}

func TestAValueThatOnlyTheLedgerHolds(t *testing.T) {
	h := withData(t)
	produced(h, onePassword+"  onLoss: Regenerate\n"+`  template: {data: {hash: "{{ bcrypt .password }}"}}`)
	good, stored := h.Secret(db), harness.DataOf(h.Secret(dbLedger))

	h.Delete("secret", dbLedger)
	h.AwaitData(dbLedger, stored)

	h.WhileDown(func() { h.Delete("secret", dbLedger) })
	h.AwaitNotReady(managed, db, "ValueLost", "cannot be read back")
	h.Untouched(good)
}

func TestNoValueIsReadBackThroughAnotherTemplate(t *testing.T) {
	h := withData(t)
	const spec = onePassword + `  template: {data: {env: "PASSWORD={{ .password }}"}}`
	value := produced(h, spec)
	h.WhileDown(func() {
		h.Delete("secret", dbLedger)
		h.Object(managed, db, onePassword+`  template: {data: {env: "{{ .password }}"}}`)
	})
	h.AwaitNotReady(managed, db, "ValueLost", "another template")
	equal(t, "data", produced(h, spec), value)
}

func TestOnLoss(t *testing.T) {
	h := withData(t)
	value := produced(h, onePassword)
	h.WhileDown(func() {
		h.Delete("secret", db)
		h.Delete("secret", dbLedger)
	})
	h.AwaitNotReady(managed, db, "ValueLost", "both gone")
	h.WhileDown(func() {})
	h.Absent(db, dbLedger)

	if again := produced(h, onePassword+"  onLoss: Regenerate"); again["password"] == value["password"] || len(again["password"]) != 24 {
		t.Errorf("the value was not generated anew")
	}
	h.AwaitEvent(db, "Regenerated")
}

func TestRetainLetsARecreatedObjectCarryOn(t *testing.T) {
	h := withData(t)
	value := produced(h, onePassword)
	secret := h.Secret(db)
	h.Delete(managed, db)
	h.Untouched(secret)
	equal(t, "data", produced(h, onePassword), value)
	equal(t, "UID", h.Secret(db).UID, secret.UID)
}

func TestDeletePolicy(t *testing.T) {
	h := withData(t)
	const spec = onePassword + "  deletionPolicy: Delete"
	first := produced(h, spec)

	h.WhileDown(func() {
		h.Delete(managed, db)
		h.Object(managed, db, spec)
	})
	h.AwaitReady(managed, db)
	if harness.DataOf(h.Secret(db))["password"] == first["password"] {
		t.Error("a re-created object has the value that was to be deleted")
	}

	h.WhileDown(func() { h.Delete(managed, db) })
	h.AwaitGone("secret", db)
	h.AwaitGone("secret", dbLedger)

	produced(h, spec)
	h.Patch("secret", db, `{stringData: {theirs: stays}}`)
	h.Delete(managed, db)
	h.AwaitData(db, data{"theirs": "stays"})
	h.AwaitGone("secret", dbLedger)
}

func TestAChangeToDeleteCountsWhileAnInputIsMissing(t *testing.T) {
	h := withData(t)
	produced(h, onePassword)
	h.Patch(managed, db, "{spec: {deletionPolicy: Delete, values: {host: {configMapKeyRef: {name: absent, key: host}}}}}")
	h.AwaitNotReady(managed, db, "InputMissing")
	h.Delete(managed, db)
	h.AwaitGone("secret", db)
	h.AwaitGone("secret", dbLedger)
}

func TestALastMomentRetainIsHonoured(t *testing.T) {
	h := withData(t)
	value := produced(h, onePassword+"  deletionPolicy: Delete")
	h.Settle()

	// The controller cannot record the new policy before the object is gone.
	start := time.Now()
	h.Proxy.Refuse(http.StatusServiceUnavailable, harness.Call.IsWrite)
	h.Patch(managed, db, `{spec: {deletionPolicy: Retain}}`)
	awaitCall(h, start, harness.Call.IsWrite)
	h.Delete(managed, db)
	h.Proxy.Intercept(nil)

	h.WhileDown(func() {})
	h.Settle()
	equal(t, "data", harness.DataOf(h.Secret(db)), value)
	equal(t, "the stored value", string(h.Secret(dbLedger).Data["r1.value.password"]), value["password"])
}

func TestAnExistingSecretIsAdoptedOnlyOnRequest(t *testing.T) {
	h := withData(t)
	h.Object("secret", db, `stringData: {url: "pg://app:p%40ss-from-before@db", theirs: stays}`)
	existing := h.Secret(db)
	const values = onePassword + "    extra: {password: {}}\n"

	h.Object(managed, db, values)
	h.AwaitNotReady(managed, db, "Conflict", "spec.adopt")
	h.Object(managed, db, values+`  adopt: true
  template: {data: {url: "mysql://{{ .password }}"}}`)
	h.AwaitNotReady(managed, db, "AdoptionFailed", "key url")
	h.Object(managed, db, values+`  adopt: true
  template: {data: {theirs: differs}}`)
	h.AwaitNotReady(managed, db, "AdoptionFailed", "would change its key theirs")
	h.Untouched(existing)
	h.Absent(dbLedger)

	adopted := produced(h, values+`  adopt: true
  template: {data: {url: "pg://app:{{ urlEncode .password }}@db", password: "{{ .password }}", extra: "{{ .extra }}"}}`)
	equal(t, "data", adopted, data{"url": "pg://app:p%40ss-from-before@db", "password": "p@ss-from-before", "theirs": "stays", "extra": adopted["extra"]})
	equal(t, "UID", h.Secret(db).UID, existing.UID)
	h.AwaitEvent(db, "Adopted")

	// The flag is still set, but the ledger's value is not given up for a stranger's.
	h.WhileDown(func() {
		h.Delete("secret", db)
		h.Object("secret", db, `stringData: {password: changeme}`)
	})
	h.AwaitNotReady(managed, db, "AdoptionFailed")
	h.Delete("secret", db)
	h.AwaitSecret(db, has("password", "p@ss-from-before"))
}

func TestAConflictEndsWhenTheNameIsFree(t *testing.T) {
	h := withData(t)
	h.Object("secret", db, `stringData: {password: someone-elses-value}`)
	h.Object(managed, db, onePassword)
	h.AwaitNotReady(managed, db, "Conflict")
	h.Delete("secret", db)
	h.AwaitReady(managed, db)
}

func TestAFailedReadNeverMeansAbsent(t *testing.T) {
	h := withData(t)
	produced(h, onePassword+"  onLoss: Regenerate")
	good := h.Secret(db)

	h.WhileDown(func() {
		h.Proxy.Refuse(http.StatusForbidden, func(c harness.Call) bool { return strings.Contains(c.Path, "/secrets/") && !c.IsWrite() })
	})
	h.AwaitNotReady(managed, db, "APIError", "reading Secret")
	h.Proxy.Intercept(nil)
	h.AwaitReady(managed, db)
	h.Untouched(good)
}

func TestTheSchemaRefusesWhatItCan(t *testing.T) {
	h := harness.Stopped(t)
	h.Namespace("~data")
	for _, bad := range []struct{ kind, spec, mentions string }{
		{managed, `{}`, "at least one value"},
		{managed, `{values: {a: {}}}`, "exactly one"},
		{managed, `{values: {a: {password: {}, secretKeyRef: {name: s, key: k}}}}`, "exactly one"},
		{managed, `{values: {a: {password: {length: 0}}}}`, "greater than or equal to 1"},
		{managed, `{values: {a: {password: {length: 1000000}}}}`, "less than or equal to 4096"},
		{managed, `{values: {"a b": {password: {}}}}`, "valid Secret key"},
		{managed, `{values: {"..a": {password: {}}}}`, "valid Secret key"},
		{managed, `{values: {a: {secretKeyRef: {name: ../other, key: k}}}}`, "secretKeyRef.name"},
		{managed, `{values: {a: {bytes: {length: -1}}}}`, "greater than or equal to 1"},
		{managed, `{values: {a: {password: {length: 2, classes: [digits, symbols, lowercase]}}}}`, "number of classes"},
		{managed, `{values: {a: {key: {algorithm: RSA, size: 65536}}}}`, "size"},
		{managed, `{values: {a: {sshKey: {algorithm: Ed25519, size: 256}}}}`, "size needs"},
		{managed, `{values: {a: {sshKey: {comment: "two\nlines"}}}}`, "comment"},
		{managed, `{values: {a: {certificate: {}}}}`, "set commonName"},
		{managed, `{values: {a: {certificate: {dnsNames: [bücher.example]}}}}`, "dnsNames[0]"},
		{managed, `{values: {a: {uuid: {}, rotate: {every: -5h}}}}`, "every"},
		{managed, `{values: {a: {uuid: {}, rotate: {every: 1h, schedule: "@daily"}}}}`, "not both"},
		{managed, `{values: {a: {secretKeyRef: {name: s, key: k}, rotate: {every: 1h}}}}`, "only a value that Keyward generates"},
		{managed, `{template: {data: {"a/b": x}}}`, "a key must be"},
		{managed, `{template: {data: {a: x}}, onLoss: Panic}`, "onLoss"},
		{delivery, `{source: {name: a}, to: []}`, "at least 1 items"},
		{delivery, `{source: {name: a}, to: [{}]}`, "namespaces, clusters or both, or else store"},
		{managed, `{values: {a: {certificate: {commonName: a}, home: {name: s, key: k}}}}`, "can have a home"},
		{managed, `{values: {a: {store: {name: s, key: k, property: p, allProperties: true}}}}`, "not both"},
		{managed, `{values: {a: {store: {name: s}}}}`, "exactly one of key and find"},
		{managed, `{values: {a: {store: {name: s, find: {}, version: "1"}}}}`, "cannot have version"},
		{managed, `{values: {a: {store: {name: s, key: k, rename: [{from: a}]}}}}`, "rename needs"},
		{managed, `{values: {a: {uuid: {}, home: {name: s}}}}`, "key is required"},
		{delivery, `{source: {name: a}, to: [{store: {name: s}}]}`, "key is required"},
		{"store", `{vault: {address: "unix:///run/socket", auth: {token: {name: a, key: b}}}}`, "address"},
		{"clusterstore", `{keyPrefix: "{namespace}-", gcp: {project: p, auth: {ambient: {}}}}`, "keyPrefix"},
		{delivery, `{source: {name: a}, to: [{namespaces: {exclude: [a]}}]}`, "names, selector or both"},
		{delivery, `{source: {name: a}, to: [{namespaces: {names: [Shop]}}]}`, "names[0]"},
		{delivery, `{source: {name: a}, to: [{namespaces: {names: [a]}, name: A_B}]}`, "to[0].name"},
		{delivery, `{source: {name: a, kind: Pod}, to: [{namespaces: {names: [a]}}]}`, "source.kind"},
		{delivery, `{source: {name: a}, keys: {rename: {a: "b c"}}, to: [{namespaces: {names: [a]}}]}`, "rename.a"},
		{delivery, `{source: {name: a}, keys: {include: []}, to: [{namespaces: {names: [a]}}]}`, "include"},
	} {
		if err := h.TryApply(h.Manifest(bad.kind, db, "spec: "+bad.spec)); err == nil || !strings.Contains(err.Error(), bad.mentions) {
			t.Errorf("%s %s: want a refusal with %q, got %v", bad.kind, bad.spec, bad.mentions, err)
		}
	}
}
