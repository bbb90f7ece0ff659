package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/cli"
	"keyward.dev/keyward/test/guide"
	"keyward.dev/keyward/test/harness"
)

var agrees = guide.Agrees

// transcript runs the command line once. A failure is a last line with the exit status.
func transcript(h *harness.Harness, command, want string) {
	h.T.Helper()
	got, err := h.Keyward(strings.Fields(command)...)
	if err != nil {
		got += err.Error()
	}
	if !agrees(got, h.Name(want)) {
		h.T.Errorf("keyward %s printed:\n%s\nwant:%s", command, got, h.Name(want))
	}
}

// withEveryDialect has a source in ~data, and something of each dialect.
func withEveryDialect(t *testing.T) *harness.Harness {
	t.Helper()
	h := withData(t, promptly, "--trusted-namespaces=~trusted")
	h.Namespace("~shop", "~data")
	h.Namespace("~closed")
	h.Object("configmap", "~data/settings", "data: {host: db}")
	produced(h, "spec: {values: {password: {password: {}, rotate: {every: 30d}}, host: {configMapKeyRef: {name: settings, key: host}}}}")
	delivered(h, "spec: {source: {name: db}, to: [{namespaces: {names: [~shop, '~clos*']}}]}")
	h.Patch("secret", shopDB, "metadata:\n"+pushTo("~closed"))
	h.Object("secret", "~data/mirror", annotations("reflector.v1.k8s.emberstack.com/", "reflects", "~shop/db"))
	h.Object("certificates.secretgen.k14s.io", "~data/ca", "spec: {isCA: true, duration: 90}")
	h.Object(pp, "~data/lazy", selecting("{apiVersion: v1, kind: Secret, name: none}", "", "activationPreference: Lazy"))
	running(h, deployment, "~shop/web", consuming(readsPassword, ""))
	h.Object("cronjobs.batch", "~closed/nightly", "spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: {restartPolicy: Never, "+readsAll+"}}}}}")
	h.Object("serviceaccount", "~closed/puller", "imagePullSecrets: [{name: db}]")
	h.AwaitSecret("~closed/db", nil)
	h.AwaitSecret("~data/ca", nil)
	h.Settle()
	return h
}

func TestStatusTranscripts(t *testing.T) {
	h := withEveryDialect(t)
	transcript(h, "status -n ~data --check", `
NAME                    DIALECT    STATE     COPIES  AGE  NEXT            MESSAGE
certificate/ca          secretgen  Ready     -       ...  expires in 89d  -
managedsecret/db        native     Ready     -       ...  rotates in 29d  Secret db is current
propagationpolicy/lazy  karmada    NotReady  -       ...  -               PropagationPolicy ~data/lazy sends nothing, as Keyward cannot honour activationPreference; remove that
secret/mirror           reflector  NotReady  0/1     ...  -               Secret ~shop/db does not exist or does not allow namespace ~data to mirror it; ...
secretdelivery/db       native     Ready     1/1     ...  -               1 of 1 copies are current
keyward: 2 of 5 are not known to be ready
exit status 1`)
	transcript(h, "status -n ~shop --check", `
NAME            DIALECT     STATE  COPIES  AGE  NEXT  MESSAGE
deployment/web  native      Ready  -       ...  -     nothing that it reads has changed
secret/db       replicator  Ready  1/1     ...  -     -

Copies received from elsewhere:
NAME       SOURCE    BY                       STATE    CHANGED  MESSAGE
secret/db  ~data/db  SecretDelivery ~data/db  current  ...`)
	transcript(h, "status -A", "NAMESPACE NAME DIALECT STATE COPIES AGE NEXT MESSAGE\n...\n~shop secret/db replicator Ready 1/1 ...\n...")
	transcript(h, "status -n ~closed", "Copies received from elsewhere:\nNAME ...\nsecret/db ~shop/db Secret ~shop/db current ...")

	// With no controller, it is the content that shows what is wrong.
	h.Stop()
	h.Patch("secret", shopDB, `{stringData: {password: the-second-value}}`)
	h.Patch(delivery, db, `{spec: {suspend: true}}`)
	transcript(h, "status -n ~shop", `
NAME            DIALECT     STATE     COPIES  AGE  NEXT  MESSAGE
deployment/web  native      NotReady  -       ...  -     its pods lack a change to key password of Secret db
secret/db       replicator  NotReady  0/1     ...  -     Secret ~closed/db is stale

Copies received from elsewhere:
NAME       SOURCE    BY                       STATE    CHANGED  MESSAGE
secret/db  ~data/db  SecretDelivery ~data/db  stale    ...`)

	output, err := h.Keyward("status", "-n", "~data", "-o", "json")
	must(t, err)
	var report struct {
		Items []struct{ Kind, Name, State string }
	}
	must(t, json.Unmarshal([]byte(output), &report))
	equal(t, "the last item", fmt.Sprint(report.Items[len(report.Items)-1]), "{SecretDelivery db Pending}")

	var painted strings.Builder
	cli.Main(t.Context(), cli.Environment{
		Args: []string{"status", "-n", h.Name("~shop"), "--kubeconfig", h.Kubeconfig()}, Stdout: &painted, Stderr: &painted, Colour: true, Clock: clock.RealClock{},
	})
	equal(t, "colour on a terminal, and elsewhere", []bool{strings.Contains(painted.String(), "\x1b[31mNotReady"), strings.Contains(output, "\x1b")}, []bool{true, false})
}

func TestTraceTranscripts(t *testing.T) {
	h := withEveryDialect(t)
	h.Namespace("~archive", "~data")
	h.Object(delivery, "~data/once", "spec: {source: {name: db}, deletionPolicy: Retain, to: [{namespaces: {names: [~archive]}}]}")
	h.AwaitReady(delivery, "~data/once")
	h.Delete(delivery, "~data/once")
	h.Settle()
	transcript(h, "trace db -n ~closed", `
Secret ~data/db  by ManagedSecret ~data/db  (generates password)
├─ from ConfigMap ~data/settings
├─ Secret ~archive/db  detached  by SecretDelivery ~data/once  (has the same values for now)
├─ Secret ~closed/db  skipped  by SecretDelivery ~data/db  (namespace ~closed has not agreed to deliveries from ~data; ...)
└─ Secret ~shop/db  current  by SecretDelivery ~data/db
   ├─ Secret ~closed/db (this one)  current  by Secret ~shop/db
   │  ├─ used by CronJob ~closed/nightly  (reads all keys; each run reads it anew)
   │  └─ used by ServiceAccount ~closed/puller  (pulls images with it)
   ├─ Secret ~data/mirror  missing  by Secret ~data/mirror  (Secret ~shop/db does not exist or does not allow ...)
   └─ used by Deployment ~shop/web  current  (reads password)`)
	transcript(h, "trace cm/settings -n ~data", "ConfigMap ~data/settings\n└─ Secret ~data/db  by ManagedSecret ~data/db  (made from it)\n...")
	transcript(h, "trace db -n ~data --why ~closed", `
SecretDelivery ~data/db has Secret ~closed/db as skipped: namespace ~closed has not agreed to deliveries from ~data; add ~data to its annotation keyward.dev/accept-from
...
Secret ~shop/db has Secret ~closed/db as current
...`)
	transcript(h, "trace ca -n ~data --why ~shop", "nothing delivers Secret ~data/ca to namespaces, and nothing in ~shop asks for it")
	transcript(h, "trace nothing -n ~data", "keyward: there is no Secret ~data/nothing, and nothing is copied from one\nexit status 1")

	h.Stop()
	h.Patch("secret", db, `{stringData: {password: the-second-value}}`)
	transcript(h, "trace db -n ~data", `
...
├─ Secret ~archive/db  detached  by SecretDelivery ~data/once  (differs in password)
...
└─ Secret ~shop/db  stale  by SecretDelivery ~data/db  (differs in password)
...`)
	output, err := h.Keyward("trace", "db", "-n", "~data", "-o", "json")
	if must(t, err); !json.Valid([]byte(output)) || !strings.Contains(output, `"state": "stale"`) || strings.Contains(output, "-value") {
		t.Errorf("no stale copy, or a value, in:\n%s", output)
	}
}

func TestTheCommandLineHasOnlyItsCallersRights(t *testing.T) {
	h := withEveryDialect(t)
	h.Kubectl("", "create", "rolebinding", "editor", "-n", "~shop", "--clusterrole=edit", "--user=~tenant")
	h.Eventually(func() error {
		_, err := h.TryKubectl("", "get", "secrets", "-n", "~shop", "--as=~tenant")
		return err
	})
	transcript(h, "trace db -n ~shop --as ~tenant", `
Secret ~data/db  unknown
└─ Secret ~shop/db (this one)  unknown  by SecretDelivery ~data/db  (...)
   └─ used by Deployment ~shop/web  unknown  (reads password)

...
Not seen: you may not list Secrets in every namespace
...`)
	transcript(h, "trace db -n ~data --as ~tenant", "keyward: you may not list the kind Secret in namespace ~data\nexit status 1")
	transcript(h, "status -n ~data --as ~tenant --check", "Found nothing ...\n\n...\nNot seen: you may not list ...ManagedSecret... in ~data\n...\nkeyward: some kinds could not be listed, so there is no telling\nexit status 1")
}

func TestUsersTextStaysTextOnATerminal(t *testing.T) {
	h := withData(t)
	setSource(h, first)
	h.Patch("secret", db, `{metadata: {annotations: {keyward.dev/produced: '{"format":1,"on":"~data/db","owner":{"kind":"X\u001b[2J\n\u009b"},"values":["\u001b]0;x\u009b"]}'}}}`)
	for _, format := range []string{"", "json"} {
		if output, err := h.Keyward("trace", "db", "-n", "~data", "-o", format); err != nil || strings.ContainsAny(output, "\x1b\u009b") || !strings.Contains(output, "2J") {
			t.Errorf("%v: %q", err, output)
		}
	}
}

// shell runs a line as a user would, with the project's kubectl and keyward first on the path.
func shell(h *harness.Harness, bin, line string) (string, error) {
	cmd := exec.Command("sh", "-c", line)
	path := strings.Join([]string{bin, harness.Path("bin/controlplane"), os.Getenv("PATH")}, string(os.PathListSeparator))
	cmd.Dir, cmd.Env = harness.Path(""), append(os.Environ(), "PATH="+path, "KUBECONFIG="+h.Kubeconfig(), "KUBERC=off", "HOME="+bin)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func installed(t *testing.T, names ...string) (bin string) {
	t.Helper()
	bin = t.TempDir()
	for _, name := range names {
		must(t, os.Symlink(harness.Build(t, "./cmd/keyward"), filepath.Join(bin, name)))
	}
	return bin
}

func TestThePluginAndCompletion(t *testing.T) {
	h := withData(t)
	produced(h, onePassword)
	bin := installed(t, "keyward", "kubectl-keyward", "kubectl_complete-keyward")
	for line, want := range map[string]string{
		"kubectl keyward trace db -n ~data":            "Secret ~data/db by ManagedSecret ~data/db (generates password)",
		"kubectl keyward status --help":                "...\n kubectl keyward status [[KIND/]NAME] [flags]\n\nExamples:\n...",
		"kubectl __complete keyward rotate -n ~data d": "...\ndb\n:4\n...",
		"keyward __complete trace -n ~dat":             "~data\n:4\n...",
		"keyward completion bash":                      "# bash completion V2 for keyward ...\n...",
	} {
		if got, err := shell(h, bin, h.Name(line)); err != nil || !agrees(got, h.Name(want)) {
			t.Errorf("%s: %v\n%s", line, err, got)
		}
	}
}

// playKubelet finishes each Deployment's rollouts, until the test ends.
func playKubelet(h *harness.Harness) {
	ctx, cancel := context.WithCancel(context.Background())
	h.AfterChecks(cancel)
	go func() {
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			var list appsv1.DeploymentList
			_ = h.Client().List(ctx, &list) // it is tried again
			for _, d := range list.Items {
				if n := *d.Spec.Replicas; d.Status.ObservedGeneration != d.Generation {
					d.Status = appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Replicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n}
					_ = h.Client().Status().Update(ctx, &d)
				}
			}
		}
	}()
}

// TestTheWalkThroughs runs each console block of the pages. A command that only
// reads may be asked again, as a person would.
func TestTheWalkThroughs(t *testing.T) {
	h := harness.Alone(t, "--compat=all")
	h.Start(promptly)
	playKubelet(h)
	bin := installed(t, "keyward")
	for _, page := range []string{"docs/guides/rotate.md", "docs/guides/leak.md"} {
		text, err := os.ReadFile(harness.Path(page))
		must(t, err)
		steps := guide.Steps(string(text))
		if len(steps) < 4 {
			t.Fatalf("%s has %d steps", page, len(steps))
		}
		for _, step := range steps {
			h.Eventually(func() error {
				got, err := shell(h, bin, step.Command)
				if err != nil || !agrees(got, step.Output) {
					err = errors.Join(err, fmt.Errorf("%s: %s printed:\n%s", page, step.Command, got))
					if !step.OnlyReads() {
						t.Fatal(err)
					}
				}
				return err
			})
		}
	}
}
