package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/app/plan"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/test/guide"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

// world is what a plan makes claims about, as the clusters really have it.
type world struct {
	objects map[kube.Ref]data
	// values has the content of each value in a ledger, and retired those that have left their Secret.
	values    map[string]string
	retired   sets.Set[string]
	templates map[kube.Ref]string
}

// observeWorld takes each cluster by its name as a member, which is empty for the hub.
func observeWorld(t *testing.T, clusters map[string]*harness.Harness) world {
	t.Helper()
	w := world{map[kube.Ref]data{}, map[string]string{}, sets.New[string](), map[kube.Ref]string{}}
	for member, h := range clusters {
		var secrets corev1.SecretList
		var configMaps corev1.ConfigMapList
		var deployments appsv1.DeploymentList
		must(t, errors.Join(h.Client().List(t.Context(), &secrets), h.Client().List(t.Context(), &configMaps), h.Client().List(t.Context(), &deployments)))
		for _, secret := range secrets.Items {
			switch ref := (kube.Ref{Kind: kube.Secret, Namespace: secret.Namespace, Name: secret.Name, Member: member}); {
			case !strings.HasPrefix(ref.Namespace, h.Name("~")):
			case secret.Type == kube.LedgerType:
				w.addLedger(t, &kube.Meta{Ref: ref, Annotations: secret.Annotations}, secret.Data)
			default:
				w.objects[ref] = harness.DataOf(&secret)
			}
		}
		for _, configMap := range configMaps.Items {
			if strings.HasPrefix(configMap.Namespace, h.Name("~")) && configMap.Name != "kube-root-ca.crt" {
				w.objects[kube.Ref{Kind: kube.ConfigMap, Namespace: configMap.Namespace, Name: configMap.Name, Member: member}] = configMap.Data
			}
		}
		for _, d := range deployments.Items {
			w.templates[kube.Ref{Kind: "Deployment", Namespace: d.Namespace, Name: d.Name, Member: member}] = d.Spec.Template.String()
		}
	}
	return w
}

func (w world) addLedger(t *testing.T, meta *kube.Meta, stored map[string][]byte) {
	t.Helper()
	content := sensitive.Data{}
	for key, value := range stored {
		content[key] = sensitive.New(value)
	}
	decoded, err := ledger.Decode(content)
	must(t, err)
	for name, entry := range decoded.Entries {
		id := name + " of " + owned.Produced.Read(meta).Owner.Self().String()
		for _, part := range slices.Sorted(maps.Keys(entry.Current.Parts)) {
			w.values[id] += string(entry.Current.Parts[part].Reveal())
		}
		if !entry.Retired.IsZero() {
			w.retired.Insert(id)
		}
	}
}

// since returns all that has happened, in the words of claimsOf.
func (w world) since(before world) sets.Set[string] {
	happened := sets.New[string]()
	for ref := range sets.KeySet(w.objects).Union(sets.KeySet(before.objects)) {
		former, existed := before.objects[ref]
		present, exists := w.objects[ref]
		if existed != exists {
			happened.Insert(fmt.Sprint(map[bool]string{true: "create ", false: "delete "}[exists], ref))
		}
		for key := range sets.KeySet(former).Union(sets.KeySet(present)) {
			had, wasThere := former[key]
			switch value, isThere := present[key]; {
			case !wasThere:
				happened.Insert(fmt.Sprint("add ", key, " in ", ref))
			case !isThere:
				happened.Insert(fmt.Sprint("remove ", key, " in ", ref))
			case value != had:
				happened.Insert(fmt.Sprint("change ", key, " in ", ref))
			}
		}
	}
	formerValues, valuesInUse := sets.New(slices.Collect(maps.Values(before.values))...), sets.New[string]()
	for id, value := range w.values {
		if !w.retired.Has(id) {
			valuesInUse.Insert(value)
		}
	}
	for id := range sets.KeySet(w.values).Union(sets.KeySet(before.values)) {
		switch had, value := before.values[id], w.values[id]; {
		case had == "" && formerValues.Has(value):
			happened.Insert("keep " + id)
		case had == "":
			happened.Insert("generate " + id)
		case value == "" && !valuesInUse.Has(had):
			happened.Insert("lose " + id)
		case value != "" && value != had:
			happened.Insert("rotate " + id)
		case w.retired.Has(id) && !before.retired.Has(id) && !valuesInUse.Has(had):
			happened.Insert("retire " + id)
		}
	}
	for ref, template := range before.templates {
		if present, exists := w.templates[ref]; exists && present != template {
			happened.Insert(fmt.Sprint("restart ", ref))
		}
	}
	return happened
}

func claimsOf(planned plan.Plan) sets.Set[string] {
	claims := sets.New[string]()
	for _, c := range planned.Changes {
		hasData := c.Object.Kind == kube.Secret || c.Object.Kind == kube.ConfigMap
		switch {
		case c.Uncertain || c.Step == plan.Problems || c.Action == plan.Hold:
		case c.Step == plan.Values:
			claims.Insert(fmt.Sprint(string(c.Action), " ", c.Value, " of ", c.Object))
		case c.Step == plan.Workloads, hasData && c.Action != plan.Update:
			claims.Insert(fmt.Sprint(string(c.Action), " ", c.Object))
		}
		for verb, keys := range map[string][]string{"add ": c.Keys.Added, "change ": c.Keys.Changed, "remove ": c.Keys.Removed} {
			for _, key := range keys {
				claims.Insert(fmt.Sprint(verb, key, " in ", c.Object))
			}
		}
	}
	return claims
}

// planner runs `keyward plan` through a proxy of its own, and fails the test if it writes or shows a value.
type planner struct {
	*harness.Harness
	clusters   map[string]*harness.Harness
	proxy      *harness.Proxy
	kubeconfig string
}

func newPlanner(h *harness.Harness, clusters map[string]*harness.Harness) planner {
	proxy, err := harness.NewProxy(h.Config())
	must(h.T, err)
	h.T.Cleanup(proxy.Close)
	p := planner{h, clusters, proxy, filepath.Join(h.Dir(), "kubeconfig")}
	must(h.T, testbed.WriteKubeconfig(p.kubeconfig, proxy.Config(h.Config())))
	return p
}

func (p planner) run(t *testing.T, flag, manifests string, args ...string) (output string, code int) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "manifests.yaml")
	must(t, os.WriteFile(file, []byte(p.Name(manifests)), 0o600))
	before := observeWorld(t, p.clusters)
	output, err := p.Keyward(append([]string{"plan", flag, file, "--kubeconfig", p.kubeconfig, "--timeout=1m"}, args...)...)
	if exit, hasExited := errors.AsType[*exec.ExitError](err); hasExited {
		code = exit.ExitCode()
	} else {
		must(t, err)
	}
	if writes := p.proxy.Calls(func(c harness.Call) bool { return c.Method != http.MethodGet && c.Query.Get("dryRun") != "All" }); len(writes) > 0 {
		t.Fatalf("the plan has written: %v", writes)
	}
	equal(t, "what has happened during the plan", sets.List(observeWorld(t, p.clusters).since(before)), []string{})
	for id, value := range before.values {
		if strings.Contains(output, value) {
			t.Errorf("the plan shows %s", id)
		}
	}
	if strings.Contains(output, "typed-by-hand") || strings.Contains(output, "\x1b") {
		t.Errorf("the plan shows a value of the manifests, or has colour in a pipe:\n%s", output)
	}
	return output, code
}

func (p planner) expect(t *testing.T, flag, manifests string, args []string, wantCode int, mentions ...string) {
	t.Helper()
	output, code := p.run(t, flag, manifests, args...)
	words := strings.Join(strings.Fields(output), " ")
	if code != wantCode || slices.ContainsFunc(mentions, func(text string) bool { return !strings.Contains(words, p.Name(text)) }) {
		t.Errorf("the plan ended with %d, want %d and %q:\n%s", code, wantCode, mentions, output)
	}
}

// holdAgainstReality makes a plan, and then has kubectl do what was planned. mustClaim keeps the comparison from being an empty one.
func (p planner) holdAgainstReality(t *testing.T, verb, manifests, mustClaim string) {
	t.Helper()
	before := observeWorld(t, p.clusters)
	flag := "-f"
	if verb == "delete" {
		flag = "--delete"
	}
	output, code := p.run(t, flag, manifests, "-o", "json")
	var planned plan.Plan
	if err := json.Unmarshal([]byte(output), &planned); err != nil || code != 1 {
		t.Fatalf("the plan for %q ended with %d:\n%s", mustClaim, code, output)
	}
	claims := claimsOf(planned)
	if !claims.Has(p.Name(mustClaim)) || len(planned.Unseen) > 0 {
		t.Errorf("the plan lacks %q, or has not seen everything:\n%s", mustClaim, output)
	}
	p.Kubectl(manifests, append(strings.Fields(verb), "-f", "-")...)
	compare := func() error {
		if diff := cmp.Diff(sets.List(claims), sets.List(observeWorld(t, p.clusters).since(before))); diff != "" {
			return fmt.Errorf("the plan for %q was wrong (-planned +happened):\n%s", mustClaim, diff)
		}
		return nil
	}
	p.Eventually(compare)
	p.Settle()
	must(t, compare())
}

func TestEachPlanComesTrue(t *testing.T) {
	const compat = "--compat=all,reloader,externalsecrets"
	testbed.NeedServer(t, string(testbed.Valkey))
	h := harness.Alone(t, compat)
	server, err := testbed.StartDatabase(context.Background(), testbed.DatabaseOptions{Kind: testbed.Valkey})
	must(t, err)
	h.AfterChecks(server.Stop)
	must(t, server.CreateAccount(t.Context(), "shop", ""))
	h.Start(compat, promptly)
	playKubelet(h)
	followThePlanGuide(h)
	one := h.Joined("~one", open...)
	p := newPlanner(h, map[string]*harness.Harness{"": h, h.Name("~one"): one.Harness})

	manifest := func(kind, path, body string) string { return "---\n" + h.Manifest(kind, path, body) }
	namespace := func(name, metadata string) string {
		return "---\n{apiVersion: v1, kind: Namespace, metadata: {name: " + name + ", " + metadata + "}}\n"
	}
	const accepts = "annotations: {keyward.dev/accept-from: ~data}"
	database := func(request, values string) string {
		return manifest(managed, db, "  annotations: {"+request+"}\nspec: {deletionPolicy: Delete, values: {"+values+"}}")
	}
	const password, host = "password: {password: {}}", "host: {configMapKeyRef: {name: settings, key: host}}"
	const rotated = "keyward.dev/rotate: 'one; values=password'"
	plain := func(keys string) string {
		return manifest("secret", "~data/plain", annotations(replicator, "replicate-to", "~shop")+"stringData: {"+keys+"}")
	}
	reloaded := func(image string) string {
		return manifest(deployment, "~shop/reloaded", "  annotations: {reloader.stakater.com/auto: 'true'}\nspec: {selector: {matchLabels: {app: a}}, "+
			"template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: "+image+", envFrom: [{secretRef: {name: plain}}]}]}}}")
	}
	account := func(request string) string {
		return manifest(managed, "~data/cache", fmt.Sprintf("  annotations: {%s}\nspec: {values: {login: {account: {redis: {address: %q, admin: {name: admin}, tls: {ca: %q}, user: shop}}}}}",
			request, server.Address, server.CA))
	}
	secretgen := manifest("passwords.secretgen.k14s.io", "~data/carvel", "spec: {}")
	everywhere := "---\n" + `{apiVersion: external-secrets.io/v1, kind: ClusterExternalSecret, metadata: {name: token}, spec: {namespaceSelectors: [{matchLabels: {team: shop}}],
  externalSecretSpec: {refreshPolicy: CreatedOnce, dataFrom: [{sourceRef: {generatorRef: {apiVersion: generators.external-secrets.io/v1alpha1, kind: UUID, name: id}}}]}}}` + "\n"
	first := namespace("~data", "") + namespace("~shop", "labels: {team: shop}, "+accepts) + namespace("~other", accepts) +
		manifest("configmap", "~data/settings", "data: {host: first}") + database("", password+", "+host+", spare: {password: {}}") +
		manifest(delivery, db, "spec: {source: {name: db}, to: [{namespaces: {selector: {matchLabels: {team: shop}}}}]}") +
		manifest("secret", "~data/admin", fmt.Sprintf("stringData: {username: %s, password: %s}", testbed.DatabaseAdmin, server.AdminPassword)) +
		plain("a: typed-by-hand-1, b: typed-by-hand-2") + secretgen + account("") + manifest("uuids.generators.external-secrets.io", "~shop/id", "spec: {}")
	p.holdAgainstReality(t, "apply", first, "create Secret ~shop/db")
	h.Kubectl(manifest(deployment, "~shop/web", consuming(readsPassword, ""))+manifest(deployment, "~shop/all", consuming(readsAll, ""))+reloaded("i"), "apply", "--server-side", "-f", "-")
	for _, path := range []string{"~shop/web", "~shop/all", "~shop/reloaded"} {
		awaitField(h, deployment, path, func(d *appsv1.Deployment) bool { return d.Annotations["keyward.dev/consumed"] != "" }, true)
	}
	must(t, server.CreateAccount(t.Context(), "legacy", "the-password-of-before"))
	legacy := func(existing string) string {
		return manifest(managed, "~data/legacy", fmt.Sprintf("spec: {values: {login: {account: {redis: {address: %q, admin: {name: admin}, tls: {ca: %q}, user: legacy}, %s}}}}",
			server.Address, server.CA, existing))
	}
	h.Kubectl(legacy("existing: {username: legacy}"), "apply", "-f", "-")
	h.AwaitReady(managed, "~data/legacy")
	h.Settle()

	login := harness.DataOf(h.Secret("~data/cache"))
	h.Kubectl("", "create", "rolebinding", "tenant", "-n", "~data", "--clusterrole=cluster-admin", "--user=tenant")
	// These plans change nothing, so they can wait for the server at the same time.
	var running sync.WaitGroup
	expect := func(flag, manifests string, args []string, wantCode int, mentions ...string) {
		running.Go(func() {
			t.Run("", func(t *testing.T) { p.expect(t, flag, manifests, args, wantCode, mentions...) })
		})
	}
	expect("-f", first, nil, 0, "No changes.")
	expect("-f", legacy(""), nil, 1, "! RETIRE login of ManagedSecret ~data/legacy", "account.existing")
	expect("-f", account("keyward.dev/rotate: 'leak; purge'"), nil, 1, "! ROTATE login of ManagedSecret ~data/cache", "assume that its server accepts")
	expect("-f", manifest(managed, db, "spec: {values: {password: {store: {name: absent, key: k}}}}"), nil, 1, "refuse", "absent")
	expect("--delete", namespace("~data", ""), nil, 1, "! LOSE password of ManagedSecret ~data/db", "! DELETE Secret ~shop/db")
	expect("-f", manifest("secret", "~data/plain", "type: other\nstringData: {a: typed-by-hand-9}"), nil, 2, "manifests.yaml:2", "would refuse it")
	expect("-f", first, []string{"--no-such-flag"}, 2, "unknown flag")
	expect("-f", database(rotated, password), []string{"--as=tenant", "-n", "~data"}, 1, "rotate password of", "! RETIRE spare of", "the plan covers only ~data")
	expect("-f", manifest("stores.keyward.dev", "~data/vault", "spec: {vault: {address: '"+uncalledStore(h)+"', auth: {token: {name: admin, key: password}}}}")+
		database("", "password: {store: {name: vault, key: k}}"), nil, 1, "may write Secret ~data/db", "may write Secret ~shop/db", "may restart Deployment ~shop/web")
	running.Wait()
	must(t, server.LogIn(t.Context(), login["login.username"], login["login.password"]))

	for _, edit := range []struct{ verb, manifests, mustClaim string }{
		{"apply", manifest(delivery, "~data/remote", toMembers("{names: [~one]}", "name: remote")) + everywhere, "create Secret ~shop/token"},
		{"apply", database(rotated, password+", "+host+", spare: {password: {}}") + account("keyward.dev/rotate: one"), "restart Deployment ~shop/web"},
		{"apply", manifest("configmap", "~data/settings", "data: {host: second}") + plain("a: typed-by-hand-3"), "restart Deployment ~shop/reloaded"},
		{"apply", database(rotated, password+", "+host+", extra: {password: {}, renamedFrom: spare}") + namespace("~other", "labels: {team: shop}, "+accepts), "keep extra of ManagedSecret ~data/db"},
		{"apply", database(rotated, password+", "+host) + namespace("~other", "labels: {team: shop}"), "delete Secret ~other/db"},
		{"apply --server-side", reloaded("newer"), "restart Deployment ~shop/reloaded"},
		{"delete", database("", password) + secretgen, "lose password of ManagedSecret ~data/db"},
	} {
		p.holdAgainstReality(t, edit.verb, edit.manifests, edit.mustClaim)
	}
}

// uncalledStore returns the address of a server that fails the test if it is called.
func uncalledStore(h *harness.Harness) string {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { h.T.Errorf("the store was called: %s", r.URL) }))
	h.AfterChecks(server.Close)
	return server.URL
}

func followThePlanGuide(h *harness.Harness) {
	text, err := os.ReadFile(harness.Path("docs/guides/plan.md"))
	must(h.T, err)
	bin := h.Dir()
	must(h.T, os.Symlink(harness.Build(h.T, "./cmd/keyward"), filepath.Join(bin, "keyward")))
	steps := guide.Steps(string(text))
	if len(steps) == 0 {
		h.T.Fatal("the guide has no example")
	}
	for _, step := range steps {
		// Each plan of the page has changes, so its exit code is 1.
		if got, _ := shell(h, bin, step.Command+" --timeout=1m"); !guide.Agrees(got, step.Output) {
			h.T.Errorf("%s printed:\n%s", step.Command, got)
		}
	}
}
