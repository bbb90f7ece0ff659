package e2e

import (
	"crypto/rsa"
	"crypto/sha1"
	"crypto/x509"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/compat/secretgen"
	"keyward.dev/keyward/api/compat/secretgen/generator"
	"keyward.dev/keyward/test/harness"
)

// generated applies a secretgen object, and returns its Secret once it has succeeded.
func generated(h *harness.Harness, kind, path, body string) *corev1.Secret {
	h.T.Helper()
	h.Object(kind, path, body)
	h.AwaitTrue(kind, path, secretgen.ReconcileSucceeded)
	return h.Secret(path)
}

func failing(h *harness.Harness, kind, path, body string, mentions ...string) {
	h.T.Helper()
	h.Object(kind, path, body)
	h.AwaitTrue(kind, path, secretgen.ReconcileFailed, mentions...)
}

func matches(t *testing.T, secret *corev1.Secret, secretType corev1.SecretType, patterns data) {
	t.Helper()
	equal(t, "type", secret.Type, secretType)
	equal(t, "keys", slices.Sorted(maps.Keys(secret.Data)), slices.Sorted(maps.Keys(patterns)))
	for key, pattern := range patterns {
		if !regexp.MustCompile(`(?s)^` + pattern + `$`).Match(secret.Data[key]) {
			t.Errorf("%s of %s is %q", key, secret.Name, secret.Data[key])
		}
	}
}

const pkcs1 = `-----BEGIN RSA PRIVATE KEY-----\n[^-]+-----END RSA PRIVATE KEY-----\n`

func TestGeneratorDefaults(t *testing.T) {
	h := withData(t)
	password := generated(h, "password", "~data/no-spec", "")
	matches(t, password, corev1.SecretTypeBasicAuth, data{"password": `[a-zA-Z0-9]{40}`})
	object := harness.Get[generator.Password](h, "password", "~data/no-spec")
	equal(t, "status", object.Status, secretgen.Status{
		ObservedGeneration: 1, FriendlyDescription: "Reconcile succeeded", Conditions: []secretgen.Condition{{Type: "ReconcileSucceeded", Status: "True"}},
	})
	equal(t, "owners", password.OwnerReferences, []metav1.OwnerReference{{
		APIVersion: "secretgen.k14s.io/v1alpha1", Kind: "Password", Name: "no-spec", UID: object.UID, Controller: new(true), BlockOwnerDeletion: new(true),
	}})
	matches(t, generated(h, "password", "~data/zero", "spec: {length: 0}"), corev1.SecretTypeBasicAuth, data{"password": `.{40}`})
	matches(t, generated(h, "password", "~data/counts", `spec: {length: 2, symbols: 12, symbolCharSet: "é→"}`), corev1.SecretTypeBasicAuth, data{"password": `[é→]{12}`})

	rsaKey := generated(h, "rsakey", "~data/rsa", "")
	matches(t, rsaKey, corev1.SecretTypeOpaque, data{"key.pem": pkcs1, "pub.pem": `-----BEGIN PUBLIC KEY-----.*`})
	equal(t, "the public key", tool(t, harness.DataOf(rsaKey), "openssl pkey -in key.pem -pubout"), string(rsaKey.Data["pub.pem"]))

	sshKey := generated(h, "sshkey", "~data/ssh", "")
	matches(t, sshKey, corev1.SecretTypeSSHAuth, data{"ssh-privatekey": pkcs1, "ssh-authorizedkey": `ssh-rsa \S{372}\n`})
	equal(t, "the authorized key", tool(t, harness.DataOf(sshKey), "ssh-keygen -y -f ssh-privatekey"), string(sshKey.Data["ssh-authorizedkey"]))

	rotate(h, "rotate ssh -n ~data")
	awaitChange(h, "~data/ssh", "ssh-authorizedkey", harness.DataOf(sshKey))
	request(h, "password", "~data/zero", "now")
	equal(t, "values", len(valuesHeld(h, "~data/zero", "password")), 2)
}

func TestBadGeneratorsFailAlone(t *testing.T) {
	h := withData(t)
	for _, bad := range []struct{ kind, spec, message string }{
		{"password", `{symbols: 1, symbolCharSet: ""}`, "no characters to draw from"},
		{"password", `{length: 9000000000000}`, "at most 4096"},
		{"password", `{digits: 9223372036854775807, symbols: 9223372036854775807}`, "at most 4096"},
		{"password", `{digits: -3}`, "negative"},
		{"password", `{secretTemplate: {stringData: {other: $(value)}}}`, "needs the key password"},
		{"password", `{secretTemplate: {type: Opaque, stringData: {"a b": x}}}`, "cannot be a key"},
		{"certificate", `{}`, "Missing required CA name"},
		{"certificate", `{caRef: {name: absent}}`, `secrets "absent" not found`},
		{"certificate", `{caRef: {name: absent}, extendedKeyUsage: [any]}`, "Unsupported extended key usage value: any"},
		{"certificate", `{isCA: true, duration: 9223372036854775807}`, "at most"},
	} {
		failing(h, bad.kind, db, "spec: "+bad.spec, bad.message)
	}
	h.Absent(db)
	status := harness.Get[generator.Password](h, "password", db).Status
	equal(t, "the description", status.FriendlyDescription, ("Reconcile failed: " + status.Conditions[0].Message)[:80]+"...")
	generated(h, "password", db, "spec: {}")
}

func TestSecretgenCertificates(t *testing.T) {
	h := withData(t)
	const leafSpec = "spec: {caRef: {name: ca}, commonName: db, alternativeNames: [db.test, 127.0.0.1], extendedKeyUsage: [server_auth, client_auth], duration: 60}"
	h.Object("certificate", db, leafSpec)
	caSecret := generated(h, "certificate", "~data/ca", "spec: {isCA: true, alternativeNames: [ignored.test], duration: 30}")
	secret := generated(h, "certificate", db, leafSpec)
	matches(t, secret, corev1.SecretTypeOpaque, data{"crt.pem": `-----BEGIN CERTIFICATE-----\n[^-]+-----END CERTIFICATE-----\n`, "key.pem": pkcs1})
	equal(t, "generate-inputs", secret.Annotations["secretgen.k14s.io/generate-inputs"],
		`{"CommonName":"db","Organization":"secretgen","AlternativeNames":["db.test","127.0.0.1"],"IsCA":false,"CAName":"unused-but-not-empty","ExtKeyUsage":["server_auth","client_auth"],"Duration":60}`)

	ca, leaf := chainOf(t, caSecret.Data["crt.pem"])[0], chainOf(t, secret.Data["crt.pem"])[0]
	modulus := leaf.PublicKey.(*rsa.PublicKey).N
	keyID := sha1.Sum(modulus.Bytes())
	equal(t, "the leaf", []any{leaf.Subject.String(), modulus.BitLen(), leaf.KeyUsage, leaf.SubjectKeyId, leaf.AuthorityKeyId, leaf.SignatureAlgorithm, leaf.NotAfter},
		[]any{"CN=db,O=secretgen,C=USA", 3072, x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment, keyID[:], ca.SubjectKeyId, x509.SHA256WithRSA, ca.NotAfter})
	equal(t, "the CA", []any{ca.KeyUsage, ca.MaxPathLen, len(ca.DNSNames), ca.NotAfter.Sub(ca.NotBefore)}, []any{x509.KeyUsageCertSign | x509.KeyUsageCRLSign, -1, 0, 30 * day})
	handshake(t, string(secret.Data["crt.pem"]), string(secret.Data["key.pem"]), string(caSecret.Data["crt.pem"]), "127.0.0.1")

	// What calls for a renewal is reported, and done only on request.
	rotate(h, "rotate ca -n ~data")
	h.AwaitTrue("certificate", db, secretgen.ReconcileSucceeded, "its CA has changed", "keyward rotate certificate/db")
	h.Skip(31 * day)
	h.AwaitEvent(db, "Expired")
	h.Untouched(secret)
	rotate(h, "rotate ca -n ~data")
	rotate(h, "rotate db -n ~data")
	must(t, chainOf(t, h.Secret(db).Data["crt.pem"])[0].CheckSignatureFrom(chainOf(t, h.Secret("~data/ca").Data["crt.pem"])[0]))
}

func TestASecretThatExistedFirstIsKept(t *testing.T) {
	h := withData(t)
	h.Object("secret", db, `stringData: {password: made-before-by-hand, username: theirs}`)
	existing := h.Secret(db)
	generated(h, "password", db, "  labels: {app: db}")
	refused(h, "rotate db -n ~data --wait", "made by someone else")
	h.Delete("password", db)
	h.AwaitGone("secret", db+".password.ledger")
	h.Untouched(existing)

	generated(h, "password", db, "")
	h.Delete("secret", db)
	equal(t, "owners", len(h.AwaitData(db, harness.DataOf(existing)).OwnerReferences), 0)
	rotate(h, "rotate db -n ~data")
	equal(t, "their other key", string(h.Secret(db).Data["username"]), "theirs")

	// Deleting this one revokes it, which must not be undone with our rights.
	h.Object("secret", "~data/join", "type: bootstrap.kubernetes.io/token\nstringData: {token-secret: 0123456789abcdef}")
	generated(h, "password", "~data/join", "")
	h.Delete("secret", "~data/join")
	h.AwaitTrue("password", "~data/join", secretgen.ReconcileFailed, "--trusted-namespaces")
	h.Absent("~data/join")
}

func TestAValueSetByHandIsKept(t *testing.T) {
	h := withData(t)
	original := harness.DataOf(generated(h, "password", db, ""))
	byHand := data{"password": "chosen-by-a-person"}
	h.Patch("secret", db, `{stringData: {password: chosen-by-a-person}}`)
	h.AwaitEvent(db, "ValueAccepted")
	h.Delete("secret", db)
	h.AwaitData(db, byHand)

	// A stub is damage, even when it comes with every mark wiped.
	h.Settle()
	h.Kubectl(h.Manifest("secret", db, "type: kubernetes.io/basic-auth\nstringData: {password: \"\"}"), "replace", "-f", "-")
	equal(t, "owners", len(h.AwaitData(db, byHand).OwnerReferences), 1)

	generated(h, "password", db, `spec: {length: 12, secretTemplate: {type: Opaque, stringData: {dsn: "$$(value) $(value) $(other) $5 $("}}}`)
	h.AwaitData(db, data{"dsn": "$(value) chosen-by-a-person $(other) $5 $("})
	h.AwaitTrue("password", db, secretgen.ReconcileSucceeded, "next rotation")
	rotate(h, "rollback db -n ~data")
	rolledBack := data{"dsn": "$(value) " + original["password"] + " $(other) $5 $("}
	h.AwaitData(db, rolledBack)

	// A slip that no value can be read from is undone the same way.
	h.Patch("secret", db, `{stringData: {dsn: oops}}`)
	h.Settle()
	rotate(h, "rollback db -n ~data")
	h.AwaitData(db, rolledBack)
}

func TestRecreatingAPasswordGivesANewValue(t *testing.T) {
	h := withData(t)
	for _, recreate := range []func(){
		func() { h.Delete("password", db) },
		func() { h.WhileDown(func() { h.Delete("password", db); h.Object("password", db, "") }) },
		func() {
			h.Delete("password", db, client.PropagationPolicy(metav1.DeletePropagationForeground))
			h.AwaitGone("password", db)
		},
	} {
		before := harness.DataOf(generated(h, "password", db, ""))
		recreate()
		if harness.DataOf(generated(h, "password", db, ""))["password"] == before["password"] {
			t.Fatal("the value is the same")
		}
	}

	kept := h.Secret(db)
	h.Delete("password", db, client.PropagationPolicy(metav1.DeletePropagationOrphan))
	h.AwaitGone("password", db)
	again := generated(h, "password", db, "")
	equal(t, "an orphaned Secret", []any{again.UID, again.Data, len(again.OwnerReferences)}, []any{kept.UID, kept.Data, 0})
}

// kapp finds an app's objects by label, and takes any annotation that it did not apply for drift.
func TestKappFindsWhatItExpects(t *testing.T) {
	h := withData(t)
	secret := generated(h, "password", db, `
  labels: {kapp.k14s.io/app: "1", kapp.k14s.io/association: v1.a}
  annotations: {kapp.k14s.io/identity: v1;data/secretgen.k14s.io/Password/db, kapp.k14s.io/original: "{}"}`)
	h.Settle()
	equal(t, "the Secret's labels", secret.Labels, data{"kapp.k14s.io/app": "1", "kapp.k14s.io/association": "v1.a"})
	equal(t, "the ledger's labels", h.Secret(db+".password.ledger").Labels, data{"keyward.dev/ledger": "true"})
	equal(t, "the object's annotations", len(harness.Get[generator.Password](h, "password", db).Annotations), 2)

	h.Delete("password", db)
	h.AwaitGone("secret", db+".password.ledger")
	equal(t, "what is left", len(h.Secrets("~data")), 0)
}

func TestSecretgenTakeover(t *testing.T) {
	h := harness.Stopped(t)
	h.Load("testdata/takeover-secretgen.yaml", "sg-")
	before := h.Secrets("~sg-source", "~sg-app")
	h.Start()
	h.Settle()
	for path, old := range before {
		now := h.Secret(path)
		equal(t, path, []any{now.UID, now.Type, now.Data, now.OwnerReferences, now.Labels}, []any{old.UID, old.Type, old.Data, old.OwnerReferences, old.Labels})
	}
	equal(t, "the placeholder's version", h.Secret("~sg-app/pull-placeholder").ResourceVersion, before["~sg-app/pull-placeholder"].ResourceVersion)
	if table := h.Kubectl("", "get", "passwords,certificates,rsakeys,sshkeys,secretexports,secretimports,secrettemplates", "-n", "~sg-source"); strings.Count(table, "Reconcile succeeded") != 9 {
		t.Errorf("not all have succeeded:\n%s", table)
	}

	maps.DeleteFunc(before, func(_ string, secret *corev1.Secret) bool { return len(secret.OwnerReferences) == 0 })
	h.WhileDown(func() {
		for path := range before {
			h.Delete("secret", path)
		}
	})
	for path, old := range before {
		equal(t, "the type of "+path, h.AwaitData(path, harness.DataOf(old)).Type, old.Type)
	}
}

func TestSecretgensNamespaceFlag(t *testing.T) {
	h := withData(t, "-namespace", "~data")
	h.Namespace("~other")
	h.Object("password", "~other/db", "")
	generated(h, "password", db, "")
	h.Absent("~other/db")
}
