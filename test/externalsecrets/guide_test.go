package externalsecrets

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

// shell runs commands as a reader of the guide would: in a checkout, with the operator's chart at hand.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func newShell(t *testing.T, h *harness.Harness) *shell {
	t.Helper()
	helm, missing := testbed.Server("helm")
	harness.Require(t, missing)
	dir := h.Dir()
	for _, name := range []string{"deploy", "examples"} {
		must(t, os.Symlink(harness.Path(name), filepath.Join(dir, name)))
	}
	// Helm takes the name of a repository's chart for a folder, if there is one.
	chart := filepath.Join(dir, "external-secrets", "external-secrets")
	must(t, os.CopyFS(chart, os.DirFS("testdata/operator-chart")))
	must(t, os.Mkdir(filepath.Join(chart, "files"), 0o700))
	crds, err := filepath.Glob(harness.Path("deploy/chart/files/crds/*external-secrets.io_*"))
	must(t, err)
	for _, crd := range crds {
		text, err := os.ReadFile(crd)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(chart, "files", filepath.Base(crd)), text, 0o600))
	}
	programs := []string{filepath.Dir(harness.Build(t, "./cmd/keyward")), harness.Path("bin/controlplane"), filepath.Dir(helm), os.Getenv("PATH")}
	return &shell{t, dir, []string{
		"PATH=" + strings.Join(programs, string(filepath.ListSeparator)), "HOME=" + h.Dir(), "KUBECONFIG=" + h.Kubeconfig(),
		"VERSION=2.9.0", "IMAGE=registry.example.test/keyward:1",
	}}
}

func (s *shell) run(commands string) string {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), "sh", "-ec", commands)
	cmd.Dir = s.dir
	cmd.Env = s.env
	output, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s\n%v: %s", commands, err, output)
	}
	return string(output)
}

// guide has each block of commands of the migration guide.
type guide struct{ report, stopOperator, startKeyward, check, uninstall, writeHashes, goBack string }

func readGuide(t *testing.T) (g guide) {
	t.Helper()
	page, err := os.ReadFile(harness.Path("docs/guides/migrate/migrate-externalsecrets.md"))
	must(t, err)
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	fields := []*string{&g.report, &g.stopOperator, &g.startKeyward, &g.check, &g.uninstall, &g.writeHashes, &g.goBack}
	equal(t, "the number of blocks in the guide", len(blocks), len(fields))
	for i, field := range fields {
		*field = blocks[i][1]
	}
	return g
}

func TestTheMigrationGuide(t *testing.T) {
	h := harness.Alone(t)
	sh, guide := newShell(t, h), readGuide(t)
	// Nothing answers for the webhooks, so they come on only after the objects are in.
	sh.run("helm install external-secrets external-secrets/external-secrets -n external-secrets --create-namespace --set webhook.create=false\n" +
		"kubectl wait --for=condition=Established crd --all")
	in := loadInstallation(t, h, time.Now().Add(-2*time.Hour))
	sh.run(fmt.Sprintf("helm upgrade external-secrets external-secrets/external-secrets -n external-secrets --set webhook.create=true,webhook.url=https://%s/", testbed.FreeAddress()))

	report := sh.run(guide.report)
	for _, part := range []string{"externalsecret-validate and secretstore-validate", "can delete its CRDs", "ClusterRoles external-secrets-edit", "externalsecrets is still running"} {
		if !strings.Contains(report, part) {
			t.Errorf("the report lacks %q:\n%s", part, report)
		}
	}

	// The control plane runs no pods, so the test starts the controller in place of each of the chart's.
	migrate := func() {
		sh.run(guide.stopOperator)
		sh.run(guide.startKeyward)
		h.RunAs("keyward-system", "keyward")
		h.Start("--compat=externalsecrets")
		in.awaitTakenOver()
		sh.run(guide.check)
	}
	migrate()
	in.checkUnchanged()
	for _, object := range in.externalSecrets() {
		wasDue := !strings.HasPrefix(object.Name, "generated")
		equal(t, "whether "+object.Name+" was refreshed", time.Since(object.Status.RefreshTime.Time) < time.Hour, wasDue)
	}

	// Keyward serves a change, and then the operator comes back.
	in.vault.put("shop/db", data{"user": "orders", "password": "the-second-password"})
	h.Patch(externalSecret, "es-app/owner", "{metadata: {annotations: {force-sync: '1'}}}")
	h.AwaitData("es-app/owner", data{"user": "orders", "password": "the-second-password"})
	sh.run(guide.writeHashes)
	h.Stop()
	h.Start("--compat=externalsecrets", "--externalsecrets-data-hash")
	h.Settle()
	h.Stop()
	sh.run(guide.goBack)
	in.checkOperatorWouldRest()
	equal(t, "the operator's replicas", h.Kubectl("", "get", "deployment/external-secrets", "-n", "external-secrets", "-o", "jsonpath={.spec.replicas}"), "1")

	migrate()
	sh.run(guide.uninstall)
	h.Settle()
	equal(t, "the number of ExternalSecrets", len(in.externalSecrets()), 8)
	for path, before := range in.before {
		equal(t, "the UID of "+path, h.Secret(path).UID, before.UID)
	}
	equal(t, "the generated password", harness.DataOf(h.Secret("es-app/generated")), harness.DataOf(in.before["es-app/generated"]))
}

func TestTheExample(t *testing.T) {
	h := harness.New(t)
	h.Kubectl(h.Example("externalsecrets/login.yaml", "orders"), "apply", "-f", "-")
	h.Kubectl("", "wait", "-n", "~orders", "--for=condition=Ready", "externalsecret/login")
	if url := harness.DataOf(h.Secret("~orders/login"))["url"]; !regexp.MustCompile(`^postgres://app:[a-zA-Z0-9]{24}@db\.example\.test/app$`).MatchString(url) {
		t.Errorf("the URL is %q", url)
	}
	table := h.Kubectl("", "get", "es,ss", "-n", "~orders")
	for _, row := range []string{
		`NAME +STORETYPE +STORE +REFRESH INTERVAL +STATUS +READY +LAST SYNC\n\S+/login +demo +1h0m0s +SecretSynced +True +\d+s`,
		`NAME +AGE +STATUS +CAPABILITIES +READY\n\S+/demo +\d+s +Valid +ReadWrite +True`,
	} {
		if !regexp.MustCompile(row).MatchString(table) {
			t.Errorf("no row %q in:\n%s", row, table)
		}
	}
}
