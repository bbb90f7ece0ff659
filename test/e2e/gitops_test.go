package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

const (
	dockerStub  = "type: kubernetes.io/dockerconfigjson\ndata: {.dockerconfigjson: e30=}"
	dockerLogin = `{"auths":{"r.test":{"username":"u","password":"a-registry-password","auth":""}}}`
)

func TestWithTheGuardTheStubIsNeverStored(t *testing.T) {
	harness.NeedRelease(t, 36)
	h := harness.Alone(t, "--compat=all", "--admission-guard")
	h.Start()
	h.Namespace("~data")
	h.Namespace("~shop")
	h.Object("secret", db, fmt.Sprintf("  annotations: {%[1]sreplication-allowed: \"true\", %[1]sreplication-allowed-namespaces: ~shop, %[2]sreflection-allowed: \"true\"}\n"+
		"type: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson: %[3]q}", replicator, reflector, dockerLogin))
	h.Object("secretexport", db, "spec: {toNamespace: ~shop}")
	h.Object(delivery, db, `spec: {source: {name: db}, to: [{namespaces: {names: [~shop]}, name: native}]}`)
	filled := data{".dockerconfigjson": dockerLogin}

	placeholders := map[string]string{
		"~shop/native": annotations("keyward.dev/", "fill-from", db), "~shop/replicator": pullFromData,
		"~shop/reflector": mirrorOfData, "~shop/secretgen": annotations("secretgen.carvel.dev/", "image-pull-secret", ""),
	}
	manifests := ""
	for path, asks := range placeholders {
		manifests += "---\n" + h.Manifest("secret", path, asks+dockerStub)
	}
	h.Kubectl(manifests, "apply", "-f", "-")
	for path := range placeholders {
		h.AwaitData(path, filled)
	}
	h.Settle()
	h.Eventually(func() error {
		trial := h.Secret("~shop/native")
		trial.Data[".dockerconfigjson"] = []byte("{}")
		if err := h.Client().Update(t.Context(), trial, client.DryRunAll); err != nil || !has(".dockerconfigjson", dockerLogin)(trial) {
			return errors.Join(errors.New("the guard is not in force"), err)
		}
		return nil
	})

	for _, sync := range [][]string{{"apply"}, {"replace"}, {"apply", "--server-side", "--force-conflicts"}} {
		h.Kubectl(manifests, append(sync, "-f", "-")...)
		h.Settle()
	}
	h.Kubectl(manifests, "diff", "--server-side", "-f", "-")
	for path := range placeholders {
		wasFilled := false
		for _, version := range h.History(path) {
			isFilled := maps.Equal(harness.DataOf(version), filled)
			if wasFilled && !isFilled {
				t.Errorf("%s held %q after it was filled", path, version.Data)
			}
			wasFilled = wasFilled || isFilled
		}
	}

	// It guards only our keys, only from others, and only while the object asks.
	h.Patch("secret", "~shop/native", `{stringData: {own: stays}}`)
	h.Patch("secret", db, `{stringData: {.dockerconfigjson: '{"auths":{}}'}}`)
	h.AwaitData("~shop/native", data{"own": "stays", ".dockerconfigjson": `{"auths":{}}`})
	h.Kubectl(h.Manifest("secret", "~shop/replicator", dockerStub), "replace", "-f", "-")
	h.Settle()
	equal(t, "data once it no longer asks", harness.DataOf(h.Secret("~shop/replicator")), data{".dockerconfigjson": "{}"})

	// A stub in data for a key that is in binaryData must not make the write invalid.
	h.Object("configmap", db, allowing("~shop")+"data: {text: real}\nbinaryData: {raw: /w==}")
	stub := h.Manifest("configmap", shopDB, pullFromData+"data: {raw: stub, own: stays}")
	h.Kubectl(stub, "create", "-f", "-")
	const whole = "map[own:stays text:real] map[raw:[255]]"
	awaitField(h, "configmap", shopDB, configData, whole)
	h.WhileDown(func() {
		h.Kubectl(stub, "replace", "-f", "-")
		equal(t, "the ConfigMap", configData(harness.Get[corev1.ConfigMap](h, "configmap", shopDB)), whole)
	})
}

func TestHelmUpgradesAPlaceholder(t *testing.T) {
	program, missing := testbed.Server("helm")
	harness.Require(t, missing)
	h := withNamespaces(t, "~shop")
	h.Object("secret", db, allowing("~shop")+fmt.Sprintf("stringData: {.dockerconfigjson: %q}", dockerLogin))
	chart := t.TempDir()
	must(t, os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	must(t, os.WriteFile(filepath.Join(chart, "Chart.yaml"), []byte("{apiVersion: v2, name: shop, version: 1.0.0}"), 0o600))
	placeholder := h.Name(h.Manifest("secret", shopDB, "  labels: {revision: \"{{ .Release.Revision }}\"}\n"+pullFromData+dockerStub))
	must(t, os.WriteFile(filepath.Join(chart, "templates", "secret.yaml"), []byte(placeholder), 0o600))

	for revision, verb := range []string{"install", "upgrade", "upgrade"} {
		helm := exec.CommandContext(t.Context(), program, verb, "shop", chart, "--namespace", h.Name("~shop"), "--kubeconfig", h.Kubeconfig())
		helm.Env = append(os.Environ(), "HOME="+t.TempDir())
		if output, err := helm.CombinedOutput(); err != nil {
			t.Fatalf("helm %s: %v\n%s", verb, err, output)
		}
		equal(t, "revision", h.AwaitData(shopDB, data{".dockerconfigjson": dockerLogin}).Labels["revision"], fmt.Sprint(revision+1))
		h.Settle()
	}
}

// undo keeps damaging a Secret, as a rival controller would, until it is stopped.
func undo(h *harness.Harness, path string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	secret, done := h.Secret(path), make(chan struct{})
	go func() {
		defer close(done)
		for tick := time.Tick(30 * time.Millisecond); ctx.Err() == nil; <-tick {
			_ = h.Client().Patch(ctx, secret, client.RawPatch(types.MergePatchType, []byte(`{"stringData":{"password":"undone"}}`)), client.FieldOwner("rival-operator"))
		}
	}()
	h.T.Cleanup(cancel)
	return func() {
		cancel()
		<-done
	}
}

func TestAFightIsReportedAndEnds(t *testing.T) {
	h := withData(t)
	h.Namespace("~shop", "~data")
	value := produced(h, onePassword)
	delivered(h, toShop)
	for path, kind := range map[string]string{shopDB: delivery, db: managed} {
		stop := undo(h, path)
		h.AwaitNotReady(kind, db, "Contended", path, `"rival-operator"`)
		h.AwaitEvent(db, "Contended", path, `"rival-operator"`)
		stop()
		h.AwaitReady(kind, db)
		h.AwaitData(path, value)
		h.AwaitData(shopDB, value)
	}
}

func TestPullSecretExample(t *testing.T) {
	h := harness.New(t)
	const account, owner = "~team-red/default", "~platform/registry"
	listed := func(a *corev1.ServiceAccount) string { return fmt.Sprint(a.ImagePullSecrets) }
	h.Kubectl(h.Example("pull-secret.yaml", "platform", "team-"), "apply", "-f", "-")
	awaitField(h, "serviceaccount", account, listed, "[{registry}]")

	h.Patch("serviceaccount", account, `{imagePullSecrets: [{name: theirs}]}`)
	awaitField(h, "serviceaccount", account, listed, "[{theirs} {registry}]")
	h.Object("serviceaccount", "~team-red/by-hand", "imagePullSecrets: [{name: registry}]")
	h.Patch(delivery, owner, `{spec: {to: [{namespaces: {names: [~team-red]}, attachTo: ["b*"]}]}}`)
	awaitField(h, "serviceaccount", account, listed, "[{theirs}]")
	h.Object("serviceaccount", "~team-red/builder", "")
	awaitField(h, "serviceaccount", "~team-red/builder", listed, "[{registry}]")
	h.AwaitReady(delivery, owner)

	h.WhileDown(func() {
		h.Delete(delivery, owner)
		h.Delete("secret", "~team-red/registry")
	})
	awaitField(h, "serviceaccount", "~team-red/builder", listed, "[]")
	h.Settle()
	awaitField(h, "serviceaccount", "~team-red/by-hand", listed, "[{registry}]")

	// One Secret's invitation is not the namespace's.
	h.Namespace("~guarded")
	h.Object("secret", "~guarded/registry", annotations("keyward.dev/", "fill-from", owner)+dockerStub)
	h.Object(delivery, owner, `spec: {source: {name: registry}, to: [{namespaces: {names: [~guarded]}, attachTo: [default]}]}`)
	h.AwaitNotReady(delivery, owner, "NoConsent", "as a whole")
}
