package externalsecrets

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

// installOldCRDs installs the four kinds as releases before v0.16 had them: in v1beta1 alone. There are no PushSecrets and no generators.
func installOldCRDs(h *harness.Harness) {
	for _, plural := range []string{"externalsecrets", "clusterexternalsecrets", "secretstores", "clustersecretstores"} {
		text, err := os.ReadFile(harness.Path("deploy/chart/files/crds/external-secrets.io_" + plural + ".yaml"))
		must(h.T, err)
		crds, err := harness.Decode(string(text))
		must(h.T, err)
		versions, _, err := unstructured.NestedSlice(crds[0].Object, "spec", "versions")
		must(h.T, err)
		versions = slices.DeleteFunc(versions, func(version any) bool { return version.(map[string]any)["name"] != "v1beta1" })
		versions[0].(map[string]any)["storage"] = true
		must(h.T, unstructured.SetNestedSlice(crds[0].Object, versions, "spec", "versions"))
		must(h.T, h.Client().Create(context.Background(), crds[0]))
	}
	h.Kubectl("", "wait", "--for=condition=Established", "crd", "--all")
}

const oldManifests = `
apiVersion: external-secrets.io/v1beta1
kind: ClusterSecretStore
metadata: {name: ~fake}
spec: {provider: {fake: {data: [{key: db, valueMap: {password: the-first-password}}]}}}
---
apiVersion: external-secrets.io/v1beta1
kind: ClusterExternalSecret
metadata: {name: ~db}
spec:
  externalSecretName: db
  namespaces: [~app]
  externalSecretSpec: {secretStoreRef: {kind: ClusterSecretStore, name: ~fake}, dataFrom: [{extract: {key: db}}]}
`

func TestAClusterWhoseCRDsHaveOnlyV1beta1IsServed(t *testing.T) {
	h := harness.Alone(t, "--compat=externalsecrets", "--compat-crds=false")
	installOldCRDs(h)
	h.Namespace("~app")
	h.Apply(oldManifests)

	report, err := h.Keyward("takeover", "--compat=externalsecrets")
	must(t, err)
	if !strings.Contains(report, h.Name("ExternalSecret ~app/db")) || !strings.Contains(report, "PushSecret.external-secrets.io cannot be read, as its CRD is not installed") {
		t.Errorf("the report is:\n%s", report)
	}

	h.Start("--compat=externalsecrets")
	secret := h.AwaitData("~app/db", data{"password": "the-first-password"})
	awaitReady(h, clusterExternalSecret, "~db", "")
	equal(t, "the version of the Secret's owner", metav1.GetControllerOf(secret).APIVersion, "external-secrets.io/v1beta1")
	for _, command := range [][]string{{"status"}, {"trace", "db"}, {"refresh", "db"}} {
		if output, err := h.Keyward(append(command, "-n", "~app")...); err != nil || !strings.Contains(strings.ToLower(output), "externalsecret") {
			t.Errorf("keyward %s: %v: %s", command[0], err, output)
		}
	}

	// Keyward's own CRDs can replace those, and go on serving the old manifests.
	h.WhileDown(func() {
		crds, err := testbed.Manifests(t.Context(), harness.Build(t, "./cmd/keyward"), "--compat=externalsecrets", "--crds-only")
		must(t, err)
		_, err = h.TryKubectl(string(crds), "apply", "-f", "-")
		must(t, err)
		h.Kubectl("", "wait", "--for=condition=Established", "crd", "--all")
	})
	h.Apply(strings.ReplaceAll(oldManifests, "the-first-password", "the-second-password"))
	equal(t, "the Secret's UID", h.AwaitData("~app/db", data{"password": "the-second-password"}).UID, secret.UID)
}
