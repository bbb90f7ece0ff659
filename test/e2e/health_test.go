package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"keyward.dev/keyward/test/harness"
)

// argoHealth runs a script as Argo CD does: with the object in obj, and without the libraries string, math and io.
func argoHealth(t *testing.T, script string, object *unstructured.Unstructured) (health, message string) {
	t.Helper()
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	for _, open := range []lua.LGFunction{lua.OpenPackage, lua.OpenBase, lua.OpenTable} {
		must(t, state.CallByParam(lua.P{Fn: state.NewFunction(open), Protect: true}))
	}
	state.SetGlobal("obj", luaValue(state, object.Object))
	must(t, state.DoString(script))
	result := state.CheckTable(-1)
	return result.RawGetString("status").String(), result.RawGetString("message").String()
}

func luaValue(state *lua.LState, value any) lua.LValue {
	switch value := value.(type) {
	case bool:
		return lua.LBool(value)
	case int64:
		return lua.LNumber(value)
	case string:
		return lua.LString(value)
	case []any:
		list := state.NewTable()
		for _, item := range value {
			list.Append(luaValue(state, item))
		}
		return list
	case map[string]any:
		fields := state.NewTable()
		for name, item := range value {
			fields.RawSetString(name, luaValue(state, item))
		}
		return fields
	}
	return lua.LNil
}

func TestArgoCDAndFluxReadOurStatus(t *testing.T) {
	h := harness.Stopped(t)
	h.Namespace("~data")
	h.Namespace("~shop", "~data")
	h.Kubectl("", "create", "configmap", "argocd-cm", "-n", "~data", "--from-literal=url=stays")
	h.Kubectl("", "patch", "configmap", "argocd-cm", "-n", "~data", "--patch-file", harness.Path("deploy/argocd/health.yaml"))
	scripts := harness.Get[corev1.ConfigMap](h, "configmap", "~data/argocd-cm").Data
	crds, err := filepath.Glob(harness.Path("deploy/chart/files/crds/keyward.dev_*"))
	must(t, err)
	equal(t, "the keys besides the one that was there", len(scripts)-1, len(crds))

	expect := func(kind, path, wantArgo string, wantFlux kstatus.Status) {
		t.Helper()
		object := harness.Get[unstructured.Unstructured](h, kind, path)
		health, message := argoHealth(t, scripts["resource.customizations.health.keyward.dev_"+object.GetKind()], object)
		flux, err := kstatus.Compute(object)
		must(t, err)
		if health != wantArgo || flux.Status != wantFlux || message == "nil" {
			t.Errorf("%s %s is %s (%s) and %s, want %s and %s; its status is %v", kind, path, health, message, flux.Status, wantArgo, wantFlux, object.Object["status"])
		}
	}
	const toShop = "spec: {source: {name: db}, to: [{namespaces: {names: [~shop]}}]}"
	vault := "vault: {address: '" + uncalledStore(h) + "', auth: {token: {name: absent, key: token}}}"
	objects := []struct{ kind, path, body string }{
		{managed, db, onePassword},
		{managed, "~data/broken", onePassword + "  template: {data: {url: '{{ .absent }}'}}"},
		{managed, "~data/waiting", "spec: {values: {host: {configMapKeyRef: {name: absent, key: host}}}}"},
		{delivery, db, toShop},
		{delivery, "~data/keyless", "spec: {source: {name: db}, keys: {include: [absent]}, to: [{namespaces: {names: [~shop]}, name: other}]}"},
		{"stores.keyward.dev", "~data/vault", "spec: {" + vault + "}"},
		{"clusterstores.keyward.dev", "~vault", "spec: {" + vault + "}"},
	}
	for _, o := range objects {
		h.Object(o.kind, o.path, o.body)
		expect(o.kind, o.path, "Progressing", kstatus.InProgressStatus)
	}

	h.Proxy.Hang(func(c harness.Call) bool { return c.IsWrite() && strings.Contains(c.Path, h.Name("/~shop/secrets")) })
	h.Start()
	h.AwaitNotReady(delivery, db, "Progressing")
	expect(delivery, db, "Progressing", kstatus.InProgressStatus)
	h.Proxy.Intercept(nil)
	h.Proxy.Sever()

	h.Joined("~one")
	h.AwaitReady(managed, db)
	h.AwaitReady(delivery, db)
	h.AwaitTrue(managed, "~data/broken", "Stalled")
	h.AwaitNotReady(delivery, "~data/keyless", "KeyMissing")
	h.AwaitNotReady(managed, "~data/waiting", "InputMissing")
	expect(managed, db, "Healthy", kstatus.CurrentStatus)
	expect(delivery, db, "Healthy", kstatus.CurrentStatus)
	expect(membercluster, "~one", "Healthy", kstatus.CurrentStatus)
	expect(managed, "~data/broken", "Degraded", kstatus.FailedStatus)
	expect(delivery, "~data/keyless", "Degraded", kstatus.InProgressStatus)
	expect(managed, "~data/waiting", "Progressing", kstatus.InProgressStatus)
	for _, store := range objects[len(objects)-2:] {
		h.AwaitNotReady(store.kind, store.path, "CredentialMissing")
		expect(store.kind, store.path, "Progressing", kstatus.InProgressStatus)
	}
	h.Patch(delivery, db, "{spec: {suspend: true}}")
	h.AwaitReady(delivery, db, "suspended")
	expect(delivery, db, "Suspended", kstatus.CurrentStatus)

	// Neither a success nor a failure may count for a spec that the controller has not seen.
	h.WhileDown(func() {
		for _, path := range []string{db, "~data/broken"} {
			h.Object(managed, path, onePassword+"  template: {data: {url: '{{ .password }}'}}")
			expect(managed, path, "Progressing", kstatus.InProgressStatus)
		}
	})
	h.AwaitReady(managed, "~data/broken")
	expect(managed, "~data/broken", "Healthy", kstatus.CurrentStatus)

	page, err := os.ReadFile(harness.Path("docs/guides/gitops.md"))
	must(t, err)
	if command := "kubectl patch configmap argocd-cm -n argocd --patch-file deploy/argocd/health.yaml"; !strings.Contains(string(page), command) {
		t.Errorf("the page on GitOps lacks the command that this test runs: %s", command)
	}
}
