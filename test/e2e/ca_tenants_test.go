package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/test/harness"
)

// askingCA is the spec of a certificate whose CA is in a Secret of another namespace.
func askingCA(ca, fields string) string {
	namespace, name, _ := strings.Cut(ca, "/")
	return fmt.Sprintf("spec: {values: {tls: {certificate: {%s, issuer: {namespace: %s, secretRef: {name: %s}}}}}}", fields, namespace, name)
}

func TestACASignsForOtherNamespacesOnlyWhatItsOwnerAllows(t *testing.T) {
	h := withCAExample(t)
	h.Namespace("~bank")
	const teller = "~bank/teller"
	const names = `dnsNames: [teller.~bank.svc], emailAddresses: [ann@~bank.example.test], ipAddresses: [10.1.2.3], uris: ["spiffe://example.test/~bank/teller"], duration: 30d`
	refused := map[string]string{teller: rootCA, "~bank/no-ca": "~pki/none", "~bank/no-namespace": "~nowhere/root"}
	for path, ca := range refused {
		h.Object(managed, path, askingCA(ca, names))
	}
	for path, ca := range refused {
		h.AwaitNotReady(managed, path, "NoConsent")
		equal(t, "the refusal", harness.Get[v1alpha1.ManagedSecret](h, managed, path).Status.Conditions[0].Message,
			h.Name("value tls is not signed or renewed, as ManagedSecret "+ca+" does not exist or does not sign for namespace ~bank; its owner must add the namespace to spec.signsFor"))
	}

	const signsFor = `{spec: {values: {ca: {rotate: {staged: {grace: 0s, max: 1h, onTimeout: Wait}}}}, signsFor: [{namespaces: [%s], maxDuration: 90d,
  dnsNames: ["*.{namespace}.svc"], emailAddresses: ["*@{namespace}.example.test"], ipAddresses: [10.1.0.0/16], uris: ["spiffe://example.test/{namespace}/**"]}]}}`
	h.Patch(managed, rootCA, fmt.Sprintf(signsFor, "~shop, ~bank"))
	h.AwaitReady(managed, teller)
	tool(t, harness.DataOf(h.Secret(teller)), h.Name("openssl verify -x509_strict -verify_hostname teller.~bank.svc -verify_ip 10.1.2.3 -verify_email ann@~bank.example.test -CAfile tls.bundle.crt tls.crt"))
	h.Object(managed, "~bank/greedy", askingCA(rootCA, "isCA: true, commonName: web.~shop.svc"))
	h.AwaitNotReady(managed, "~bank/greedy", "NoConsent", `it does not allow a CA certificate, nor the common name "web.~shop.svc", nor a duration of more than 90d`)
	prints(h, "trace teller -n ~bank", "from Secret ~pki/root")

	// A requester's pod holds up a stage until its maximum, even where the owner waits on for its own.
	before := harness.DataOf(h.Secret(serverSecret))
	startPod(h, "~bank/squatter", "", "containers: [{name: c, image: i, envFrom: [{secretRef: {name: teller}}]}]")
	startPod(h, "~customers/own", "", readsTrust)
	prints(h, "rotate root -n ~pki")
	awaitStage(h, v1alpha1.StagePublishing, "Pod ~bank/squatter", "Pod ~customers/own")
	h.Skip(2 * time.Hour)
	h.AwaitReady(managed, rootCA, "has passed its maximum")
	prints(h, "status -n ~pki", "has passed its maximum")
	endPod(h, "~customers/own")
	h.AwaitEvent(rootCA, "RolloutTimedOut", "Pod ~bank/squatter")
	awaitChange(h, serverSecret, "tls.crt", before)
	awaitStage(h, v1alpha1.StageReissuing, "Pod ~bank/squatter")
	if shown := h.Kubectl("", "get", "managedsecrets,events", "-n", "~shop", "-o", "yaml"); strings.Contains(shown, h.Name("~bank")) {
		t.Errorf("one tenant is told of another:\n%s", shown)
	}

	// A requester whose spec is broken is still waited for.
	h.Patch(managed, teller, `{spec: {template: {data: {broken: "{{"}}}}`)
	h.AwaitNotReady(managed, teller, "TemplateError")
	awaitStage(h, v1alpha1.StageReissuing, "Secret ~bank/teller has not been made from it yet", "Pod ~bank/squatter")

	// Withdrawing consent ends those waits, and takes nothing away.
	last := harness.DataOf(h.Secret(teller))
	h.Patch(managed, rootCA, fmt.Sprintf(signsFor, "~shop"))
	awaitStage(h, v1alpha1.StageDone)
	h.Patch(managed, teller, "{spec: {template: null}}")
	h.AwaitNotReady(managed, teller, "NoConsent")
	prints(h, "rotate teller -n ~bank")
	h.Delete("secret", teller)
	h.AwaitData(teller, last)

	// A CA that Keyward has not made signs too, through an object that takes it from its Secret.
	h.Object(managed, "~pki/taken", `spec: {signsFor: [{namespaces: [~bank], dnsNames: [taken.test]}],
  values: {tls.crt: {secretKeyRef: {name: root, key: ca.crt}}, tls.key: {secretKeyRef: {name: root, key: ca.key}}}}`)
	h.Object(managed, "~bank/taken", askingCA("~pki/taken", "dnsNames: [taken.test]"))
	h.AwaitSecret("~bank/taken", has("tls.bundle.crt", harness.DataOf(h.Secret(rootCA))["ca.crt"]))

	for _, root := range h.History(rootCA) {
		key := strings.Split(string(root.Data["ca.key"]), "\n")[2]
		for _, change := range h.Changes() {
			secret := change.Object.(*corev1.Secret)
			if secret.Namespace != root.Namespace && strings.Contains(fmt.Sprint(harness.DataOf(secret)), key) {
				t.Fatalf("Secret %s/%s has had the CA's key", secret.Namespace, secret.Name)
			}
		}
	}
}
