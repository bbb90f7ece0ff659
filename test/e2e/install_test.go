package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

const image = "registry.example.test/keyward:1"

// helm runs Helm against the cluster of that kubeconfig, which need not exist, and returns its output.
func helm(t *testing.T, kubeconfig string, args ...string) (string, error) {
	t.Helper()
	program, missing := testbed.Server("helm")
	harness.Require(t, missing)
	var complaint strings.Builder
	cmd := exec.CommandContext(t.Context(), program, append(args, "--kubeconfig", kubeconfig)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "HOME="+t.TempDir()), &complaint
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("helm %s: %w: %s", args[0], err, &complaint)
	}
	return string(output), err
}

func chart(verb string, settings ...string) []string {
	return []string{verb, "keyward", harness.Path("deploy/chart"), "--namespace=keyward-system", "--set", strings.Join(append(settings, "image="+image), ",")}
}

// grantsOf spells a role's rules out, one right each.
func grantsOf(t *testing.T, object *unstructured.Unstructured) []string {
	t.Helper()
	var role rbacv1.Role
	must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &role))
	grants := sets.New[string]()
	for _, rule := range role.Rules {
		for _, resource := range rule.Resources {
			for _, verb := range rule.Verbs {
				grants.Insert(fmt.Sprint(verb, " ", resource, " ", rule.APIGroups, slices.Sorted(slices.Values(rule.ResourceNames))))
			}
		}
	}
	return sets.List(grants)
}

// meaningOf is a stream's objects by name, less what only differs in spelling.
func meaningOf(t *testing.T, stream string) map[string]any {
	t.Helper()
	objects, err := harness.Decode(stream)
	must(t, err)
	meaning := map[string]any{}
	for _, object := range objects {
		if strings.HasSuffix(object.GetKind(), "Role") {
			object.Object["rules"] = grantsOf(t, object)
		}
		delete(object.Object, "status")
		unstructured.RemoveNestedField(object.Object, "spec", "strategy")
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", "helm.sh/resource-policy")
		if object.GetKind() != "Namespace" {
			meaning[object.GetKind()+" "+object.GetNamespace()+"/"+object.GetName()] = object.Object
		}
	}
	return meaning
}

func TestTheChartAndTheManifestsAgree(t *testing.T) {
	t.Parallel()
	const all = "secretgen,replicator,reflector,configconnector,karmada"
	for flags, settings := range map[string][]string{
		"": nil,
		"--restarts=false --account-jobs --replicas=1": {"restarts=false", "accountJobs=true", "replicas=1"},
		"--compat=reloader":                            {"compat={reloader}"},
		"--compat=replicator,secretgen --compat-crds=false --trusted-namespaces=a,b-*":        {"compat={replicator,secretgen}", "trustedNamespaces={a,b-*}"},
		"--compat=" + all + " --replicator-roles --admission-guard":                           {"compat={" + all + "}", "compatCRDs=always", "replicatorRoles=true", "admissionGuard=true"},
		"--compat=" + all + " --replicator-roles --watch-namespaces=shop --compat-crds=false": {"compat={" + all + "}", "replicatorRoles=true", `watchNamespaces={shop}`},
	} {
		printed, err := testbed.Manifests(t.Context(), harness.Build(t, "./cmd/keyward"), append(strings.Fields(flags), "--image="+image)...)
		must(t, err)
		rendered, err := helm(t, "none", chart("template", settings...)...)
		must(t, err)
		equal(t, "the chart, against "+flags, meaningOf(t, rendered), meaningOf(t, string(printed)))

		objects, _ := harness.Decode(string(printed))
		for _, object := range objects {
			for _, grant := range grantsOf(t, object) {
				escalates := strings.HasPrefix(grant, "escalate ") || strings.HasPrefix(grant, "bind ")
				everywhere := object.GetKind() == "ClusterRole" && strings.Contains(grant, " secrets ")
				if strings.Contains(grant, "*") || escalates && !strings.Contains(flags, "--replicator-roles") || everywhere && strings.Contains(flags, "--watch") {
					t.Errorf("%q grants %s", flags, grant)
				}
			}
		}
	}
	for setting, want := range map[string]string{"compat={karmad}": "compat", "replica=3": "replica", "compat={reloader},restarts=false": "restarts", "watchNamespaces={a*}": "watchNamespaces"} {
		if _, err := helm(t, "none", chart("template", setting)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", setting, err)
		}
	}
	monitoring, err := helm(t, "none", chart("template", "monitoring.podMonitor=true,monitoring.prometheusRule=true,monitoring.dashboard=true")...)
	must(t, err)
	for _, name := range []string{"PodMonitor keyward-system/keyward", "PrometheusRule keyward-system/keyward", "ConfigMap keyward-system/keyward-dashboard"} {
		equal(t, name+" is there", meaningOf(t, monitoring)[name] != nil, true)
	}
}

func TestTheChartsLife(t *testing.T) {
	h := harness.Alone(t)
	run := func(args ...string) {
		t.Helper()
		_, err := helm(t, h.Kubeconfig(), args...)
		must(t, err)
	}
	crd := func(name string) *metav1.PartialObjectMetadata {
		return harness.Get[metav1.PartialObjectMetadata](h, "customresourcedefinitions", name)
	}
	h.Object("namespace", "keyward-system", "  labels: {pod-security.kubernetes.io/enforce: restricted}")
	h.Namespace("~data")
	h.Namespace("~shop", "~data")
	// Another tool has installed this one.
	const theirs = "passwords.secretgen.k14s.io"
	h.Kubectl("", "apply", "-f", harness.Path("deploy/chart/files/crds/secretgen.k14s.io_passwords.yaml"))
	h.Kubectl("", "wait", "--for=condition=Established", "crd", theirs)
	before := crd(theirs)

	settings := []string{"compat={secretgen,replicator,karmada}", h.Name("watchNamespaces={~data,~shop}")}
	// Ours are there already too, from trying Keyward out.
	crds, err := h.Keyward("manifests", "--crds-only")
	must(t, err)
	h.Kubectl(crds, "apply", "-f", "-")
	run(append(chart("install", append(settings, "compatCRDs=never")...), "--take-ownership", "--force-conflicts")...)
	pod := harness.Get[appsv1.Deployment](h, deployment, "keyward-system/keyward").Spec.Template.Spec
	must(t, h.Client().Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "keyward-system", Name: "restricted"}, Spec: pod}, client.DryRunAll))

	// It runs as the chart would have it: with that account, and those arguments.
	h.RunAs("keyward-system", "keyward")
	h.Start(append(pod.Containers[0].Args[1:], "--leader-elect=true")...)
	if _, err := h.TryKubectl("", "get", "secrets", "-n", "default", "--as=system:serviceaccount:keyward-system:keyward"); err == nil {
		t.Error("it may read Secrets outside its namespaces")
	}
	value := produced(h, onePassword)
	delivered(h, toShop)
	running(h, deployment, "~shop/web", consuming(readsAll, ""))
	h.Joined("~one")
	if metrics := h.Metrics(); strings.Contains(metrics, "keyward_kinds_missing 0") || strings.Contains(h.Log(), "forbidden") {
		t.Errorf("it misses no CRD, or lacks a right:\n%s", h.Log())
	}
	transcript(h, "status -n ~data", "...\nNot seen: the CRDs of secretgen.carvel.dev are not installed, so that dialect waits for them\n...")

	// An upgrade brings the missing CRDs, and puts ours right.
	h.Patch("customresourcedefinitions", "stores.keyward.dev", `{spec: {names: {categories: [older]}}}`)
	run(append(chart("upgrade", settings...), "--force-conflicts")...)
	equal(t, "the category", h.Kubectl("", "get", "crd", "stores.keyward.dev", "-o", "jsonpath={.spec.names.categories[0]}"), "keyward")
	equal(t, "the version of their CRD", crd(theirs).ResourceVersion, before.ResourceVersion)
	h.Eventually(func() error {
		_, err := h.TryKubectl(h.Name("{apiVersion: secretgen.k14s.io/v1alpha1, kind: SSHKey, metadata: {name: late, namespace: ~data}, spec: {}}"), "apply", "-f", "-")
		return err
	})
	h.AwaitSecret("~data/late", nil)
	h.Settle()
	h.Stop()

	run("uninstall", "keyward", "--namespace=keyward-system")
	for _, name := range []string{"managedsecrets.keyward.dev", "sshkeys.secretgen.k14s.io", theirs} {
		equal(t, name+" is there", crd(name) != nil && crd(name).DeletionTimestamp == nil, true)
	}
	equal(t, "the copy", harness.DataOf(h.Secret(shopDB)), value)
}

func TestDeletingANativeCRDDestroysNothing(t *testing.T) {
	h := harness.Alone(t, "--compat=all")
	vault, _ := newVault(t, h)
	vault.serve()
	one := h.Joined("~one", append(open, "--collect-tokens")...)
	h.Namespace("~shop", "~data")
	value := produced(h, onePassword)["password"]
	delivered(h, `spec: {source: {name: db}, to: [{namespaces: {names: [~shop]}}, {clusters: {selector: {}}}, {store: {name: remote, key: db, raw: password}}]}`)
	tokenFor(h, "robot", "collect: {name: robot}")
	h.AwaitReady(delivery, robotToken)
	h.Settle()
	here, there := h.Secrets("~data", "~shop"), one.Secrets("~data")

	for _, plural := range []string{"memberclusters", "stores", "clusterstores", "managedsecrets", "secretdeliveries"} {
		h.Kubectl("", "delete", "crd", plural+".keyward.dev")
		h.Settle()
	}
	h.Stop()
	asJSON := func(secrets map[string]*corev1.Secret) string {
		text, err := json.Marshal(secrets)
		must(t, err)
		return string(text)
	}
	equal(t, "the hub's Secrets", asJSON(h.Secrets("~data", "~shop")), asJSON(here))
	equal(t, "the member's Secrets", asJSON(one.Secrets("~data")), asJSON(there))
	vault.await("db", value)
}
