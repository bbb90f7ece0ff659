package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"keyward.dev/keyward/internal/app/audit"
	"keyward.dev/keyward/internal/cli"
	"keyward.dev/keyward/test/guide"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

// gatewayCRD stands in for the Gateway API's, with no schema.
const gatewayCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gateways.gateway.networking.k8s.io, annotations: {api-approved.kubernetes.io: "unapproved, for a test"}}
spec:
  group: gateway.networking.k8s.io
  scope: Namespaced
  names: {kind: Gateway, plural: gateways}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`

// TestAudit has a cluster of its own, because it installs a CRD, and counts what -A reads.
func TestAudit(t *testing.T) {
	h := harness.Alone(t, "--compat=all")
	h.Apply(gatewayCRD)
	h.Start(promptly)
	followTheAuditGuide(h, installed(t, "keyward"))
	makeCredentials(h)

	report := auditAt(h, time.Now(), "-n ~data")
	expectCredentials(h, report, map[string]string{
		"ca":       "[] ManagedSecret none, 0 copies, used by Secret ~data/leaf",
		"db":       "[stale-pod] ManagedSecret none, 1 copies, used by Deployment ~shop/web, Pod ~shop/debug",
		"expired":  "[expired unmanaged] - none, 0 copies, used by Gateway ~shop/edge",
		"expiring": "[expiring unmanaged] - none, 0 copies, used by Ingress ~data/site",
		"injected": "[unmanaged] - none, 0 copies, used by Pod ~data/sidecar-1, Job ~data/sidecar",
		"issued":   "[unused] Certificate none, 0 copies, used by ",
		"leaf":     "[unused] ManagedSecret none, 0 copies, used by ",
		"login":    "[unmanaged] - none, 0 copies, used by ManagedSecret ~data/waiting",
		"pull":     "[unmanaged] - none, 0 copies, used by CronJob ~data/nightly, ServiceAccount ~data/puller",
		"waiting":  "[] ManagedSecret unknown, 0 copies, used by ",
	})
	expectCredentials(h, auditAt(h, time.Now().AddDate(0, 0, 31), "-A -l team=shop"), map[string]string{
		"db": "[overdue stale-pod] ManagedSecret none, 1 copies, used by Deployment ~shop/web, Pod ~shop/debug",
	})
	for _, format := range []string{"wide", "yaml", "csv", "html"} {
		output := prints(h, "audit -A -o "+format, "expiring", "~shop")
		if password := h.Secret(db).Data["password"]; strings.Contains(output, string(password)) || strings.Contains(output, "hand-made-value") {
			t.Errorf("-o %s prints a value", format)
		}
	}

	// A receiver sees the copy, and is told what their rights hide.
	expectCredentials(h, auditAt(h, time.Now(), "-n ~shop --as ~tenant"), map[string]string{
		"db":   "[stale-pod stale-copy?] SecretDelivery not-needed, 0 copies, used by Deployment ~shop/web, Pod ~shop/debug",
		"idle": "[unmanaged stale-copy? unused?] - none, 0 copies, used by ",
	})
	transcript(h, "audit -A --as ~tenant -n ~shop --fail-on expired", "...\nNot seen: you may not list Secrets in every namespace\n...\nkeyward: the audit fails: ... no telling\nexit status 1")
	transcript(h, "audit -n ~data --as ~tenant", "keyward: you may not list Secrets in namespace ~data, ...\nexit status 1")
	transcript(h, "audit msec/absent -n ~data", "keyward: found no credential that is Secret absent in namespace ~data; ...\nexit status 1")
	transcript(h, "status -n ~shop --as ~tenant", `
...
Copies received from elsewhere:
NAME SOURCE BY STATE CHANGED MESSAGE
secret/db ~data/db SecretDelivery ~data/db unknown ... you may not list Secrets in namespace ~data, so there is no telling whether it is current
...`)

	// A retained Secret is no longer managed, and its copy is judged by its content.
	h.WhileDown(func() {
		h.Patch("secret", shopDB, `{stringData: {password: edited-in-the-copy}}`)
		h.Delete(managed, "~data/leaf")
		prints(h, "audit db -n ~data", "stale-copy: the content of ~shop/db is not the source's")
		prints(h, "audit leaf -n ~data", "unmanaged: ManagedSecret ~data/leaf wrote it and no longer keeps it")
		transcript(h, "status -n ~shop", "...\nsecret/db ~data/db SecretDelivery ~data/db stale ... differs in password")
	})
	expectCostToFollowSources(h)
}

func followTheAuditGuide(h *harness.Harness, bin string) {
	text, err := os.ReadFile(harness.Path("docs/guides/audit.md"))
	must(h.T, err)
	steps := guide.Steps(string(text))
	if len(steps) < 5 {
		h.T.Fatalf("the guide has %d steps", len(steps))
	}
	for _, step := range steps {
		if strings.HasPrefix(step.Command, "keyward") {
			h.AwaitReady(managed, "billing/db")
		}
		if got, err := shell(h, bin, step.Command); err != nil || !agrees(got, step.Output) {
			h.T.Fatalf("%s: %v, and printed:\n%s", step.Command, err, got)
		}
	}
}

func makeCredentials(h *harness.Harness) {
	h.Namespace("~data")
	h.Namespace("~shop", "~data")
	h.Kubectl("", "create", "rolebinding", "editor", "-n", "~shop", "--clusterrole=edit", "--user=~tenant")
	produced(h, "spec: {values: {password: {password: {}, rotate: {every: 30d}}}, template: {metadata: {labels: {team: shop}}}}")
	delivered(h, toShop)
	h.Object(managed, "~data/ca", "spec: {values: {tls: {certificate: {isCA: true, commonName: ca}}}}")
	h.Object(managed, "~data/leaf", "spec: {values: {tls: {certificate: {dnsNames: [a.test], duration: 24h, issuer: {secretRef: {name: ca}}}}}}")
	h.Object(managed, "~data/waiting", "spec: {values: {a: {secretKeyRef: {name: login, key: absent}}}}")

	const handMade = "stringData: {token: hand-made-value}"
	for _, path := range []string{"~data/login", "~data/pull", "~data/injected", "~shop/idle"} {
		h.Object("secret", path, handMade)
	}
	h.Object("secret", "~data/release", "type: helm.sh/release.v1\n"+handMade)
	h.Object("secret", "~data/expired", tlsSecretUntil(h, time.Now().AddDate(0, 0, -1)))
	h.Object("secret", "~data/expiring", tlsSecretUntil(h, time.Now().AddDate(0, 0, 10)))
	h.Object("secret", "~data/issued", "  annotations: {cert-manager.io/certificate-name: site}\n"+tlsSecretUntil(h, time.Now().AddDate(0, 0, 80)))

	h.Object("ingresses.networking.k8s.io", "~data/site", "spec: {tls: [{hosts: [a.test], secretName: expiring}], rules: [{host: a.test}]}")
	h.Kubectl(h.Name(`
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: ~shop}
spec: {listeners: [{name: http}, {name: https, tls: {certificateRefs: [{name: expired, namespace: ~data}, {name: leaf, namespace: ~data, kind: Other}]}}]}`), "apply", "-f", "-")
	h.Object("serviceaccount", "~data/puller", "imagePullSecrets: [{name: pull}]")
	h.Object("cronjobs.batch", "~data/nightly",
		"spec: {schedule: '@daily', suspend: true, jobTemplate: {spec: {template: {spec: {restartPolicy: Never, imagePullSecrets: [{name: pull}], containers: [{name: c, image: i}]}}}}}")
	running(h, deployment, "~shop/web", consuming(readsPassword, ""))
	startPod(h, "~shop/debug", "", readsPassword)
	startContainer(h, "~shop/debug", time.Now().Add(-time.Hour))
	startPod(h, "~data/sidecar-1", of("Job", "sidecar"), strings.Replace(readsAll, "name: db", "name: injected", 1))
	startContainer(h, "~data/sidecar-1", time.Now().Add(time.Minute))
	h.AwaitReady(managed, "~data/leaf")
	h.Eventually(func() error {
		_, err := h.TryKubectl("", "get", "secrets", "-n", "~shop", "--as=~tenant")
		return err
	})
}

func tlsSecretUntil(h *harness.Harness, notAfter time.Time) string {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	must(h.T, err)
	template := &x509.Certificate{NotAfter: notAfter}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(h.T, err)
	return fmt.Sprintf("type: kubernetes.io/tls\nstringData: {tls.key: hand-made-value, tls.crt: %q}", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

// auditAt runs an audit in this process, whose clock shows now.
func auditAt(h *harness.Harness, now time.Time, flags string) (report audit.Report) {
	h.T.Helper()
	var output, failure strings.Builder
	args := append(strings.Fields(h.Name("audit -o json "+flags)), "--kubeconfig", h.Kubeconfig())
	if cli.Main(h.T.Context(), cli.Environment{Args: args, Stdout: &output, Stderr: &failure, Clock: clocktesting.NewFakeClock(now)}) != 0 {
		h.T.Fatalf("audit %s: %s", flags, &failure)
	}
	must(h.T, json.Unmarshal([]byte(output.String()), &report))
	return report
}

func expectCredentials(h *harness.Harness, report audit.Report, want map[string]string) {
	h.T.Helper()
	for _, c := range report.Items {
		manager := "-"
		if c.ManagedBy != nil {
			manager = c.ManagedBy.Kind
		}
		var consumers []string
		for _, consumer := range c.Consumers {
			consumers = append(consumers, consumer.String())
		}
		got := fmt.Sprintf("%v %s %s, %d copies, used by %s", c.FlagNames(), manager, c.Backup, len(c.Copies), strings.Join(consumers, ", "))
		if got != h.Name(want[c.Name]) {
			h.T.Errorf("%s is %q, want %q; not seen: %q", c.Name, got, h.Name(want[c.Name]), report.Unseen)
		}
	}
	if len(report.Items) != len(want) {
		h.T.Errorf("the audit has %d credentials, want %d", len(report.Items), len(want))
	}
}

// expectCostToFollowSources counts the calls of status and audit, at two numbers of pushed copies.
func expectCostToFollowSources(h *harness.Harness) {
	proxy, err := harness.NewProxy(h.Config())
	must(h.T, err)
	defer proxy.Close()
	kubeconfig := filepath.Join(h.Dir(), "kubeconfig")
	must(h.T, testbed.WriteKubeconfig(kubeconfig, proxy.Config(h.Config())))
	calls := func(command, text string) int {
		start := time.Now()
		prints(h, command+" -A --kubeconfig "+kubeconfig, text)
		// Whether a watch is opened before the command ends is a matter of timing.
		return len(proxy.Since(start, func(c harness.Call) bool {
			return !c.IsWatch() && !c.IsProbe() && !strings.Contains(c.Path, "resourcequotas")
		}))
	}
	h.Object("secret", "~data/pushed", pushTo("~team-.*")+firstValue)
	made := 0
	costAt := func(copies int) [2]int {
		for ; made < copies; made++ {
			h.Namespace(fmt.Sprint("~team-", made))
		}
		for i := range copies {
			h.AwaitSecret(fmt.Sprintf("~team-%d/pushed", i), nil)
		}
		return [2]int{calls("status", fmt.Sprintf("%d/%d", copies, copies)), calls("audit", "pushed")}
	}
	// Up to ten namespaces, workloads are listed in each one, which takes more calls.
	few, many := costAt(11), costAt(20)
	if few != many {
		h.T.Errorf("status and audit make %v calls for 11 copies, and %v for 20", few, many)
	}
	h.WhileDown(func() {
		h.Patch("secret", "~team-7/pushed", `{stringData: {password: edited-in-the-copy}}`)
		transcript(h, "status -A", "...\n~data secret/pushed replicator NotReady 19/20 ... Secret ~team-7/pushed is stale\n...")
	})
}
