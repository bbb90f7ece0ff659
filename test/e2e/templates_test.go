package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"keyward.dev/keyward/test/harness"
)

func TestTemplatesExample(t *testing.T) {
	h := harness.New(t)
	h.Kubectl(h.Example("templates.yaml", "shop"), "apply", "-f", "-")
	password := harness.DataOf(h.AwaitSecret("~shop/app", nil))["password"]
	h.AwaitData("~shop/app", data{
		"password": password, "config": "db:\n  host: db.example.test\n", "url": "postgres://app:" + password + "@db.example.test:5432",
	})
	h.AwaitReady(managed, "~shop/app")
}

func TestATemplateAddsToPulledKeys(t *testing.T) {
	h, m := withVault(t)
	m.put("api", `{"token":"the-first-value","host":"api.example.test"}`, true)
	h.Object(managed, db, `
spec:
  values: {api: {store: {name: remote, key: api, allProperties: true}}}
  template: {mergePolicy: Merge, data: {header: "Bearer {{ .api.token }}", host: "https://{{ .api.host }}"}}`)
	h.AwaitData(db, data{"token": "the-first-value", "header": "Bearer the-first-value", "host": "https://api.example.test"})
}

func TestAnImmutableSecretStillFollowsItsValues(t *testing.T) {
	h := harness.New(t)
	h.Namespace("~data")
	isImmutable := func(secret *corev1.Secret) bool { return ptr.Deref(secret.Immutable, false) }
	h.Object(managed, db, onePassword)
	mutable := h.AwaitSecret(db, nil)

	h.Patch(managed, db, `{spec: {template: {immutable: true}}}`)
	equal(t, "the UID after it was made immutable", h.AwaitSecret(db, isImmutable).UID, mutable.UID)

	rotate(h, "rotate db -n ~data")
	rotated := awaitChange(h, db, "password", harness.DataOf(mutable))
	equal(t, "immutable after a rotation", isImmutable(h.Secret(db)), true)
	h.Delete("secret", db)
	equal(t, "immutable after a repair", isImmutable(h.AwaitData(db, rotated)), true)

	h.Patch(managed, db, `{spec: {template: {immutable: false}}}`)
	thawed := h.AwaitSecret(db, func(secret *corev1.Secret) bool { return !isImmutable(secret) })
	equal(t, "the data", harness.DataOf(thawed), rotated)
	h.AwaitReady(managed, db)
}
