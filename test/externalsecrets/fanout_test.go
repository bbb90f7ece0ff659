package externalsecrets

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/test/harness"
)

// awaitProvisioned waits for a ClusterExternalSecret or a ClusterPushSecret to list exactly these namespaces.
func awaitProvisioned(h *harness.Harness, kind, name string, namespaces ...string) {
	h.T.Helper()
	h.Eventually(func() error {
		status := harness.Get[struct {
			Status api.FanOutStatus `json:"status"`
		}](h, kind, name).Status
		if got, want := strings.Join(status.ProvisionedNamespaces, " "), h.Name(strings.Join(namespaces, " ")); got != want {
			return fmt.Errorf("%s %s has provisioned %q, want %q", kind, name, got, want)
		}
		return nil
	})
}

func awaitMetric(h *harness.Harness, series string) {
	h.T.Helper()
	h.Eventually(func() error {
		if !slices.Contains(strings.Split(h.Metrics(), "\n"), h.Name(series)) {
			return fmt.Errorf("the metrics lack %s", h.Name(series))
		}
		return nil
	})
}

// Under the operator, a ClusterExternalSecret was Ready while its children failed, and its finalizer stayed on a namespace that it no longer chose.
func TestAClusterExternalSecretFollowsItsNamespacesAndAnswersForItsChildren(t *testing.T) {
	h, v := withVault(t)
	v.put("db", data{"password": "the-first-password"})
	h.Namespace("~late")
	h.Namespace("~taken")
	h.Object(externalSecret, "~taken/db", "spec: {secretStoreRef: {name: own}, data: [{secretKey: p, remoteRef: {key: db}}]}")
	h.Object(clusterExternalSecret, "~db", `
spec:
  externalSecretName: db
  externalSecretMetadata: {labels: {team: orders}}
  namespaces: [~app]
  namespaceSelectors: [{matchLabels: {wants: ~db}}]
  externalSecretSpec: {secretStoreRef: {name: vault}, dataFrom: [{extract: {key: db}}]}`)
	h.AwaitData("~app/db", data{"password": "the-first-password"})
	awaitReady(h, clusterExternalSecret, "~db", "")
	awaitMetric(h, `clusterexternalsecret_status_condition{condition="Ready",name="~db",namespace="",status="True"} 1`)

	// One namespace has no store yet, and in the other the name is taken.
	for _, namespace := range []string{"~late", "~taken"} {
		h.Patch("namespace", namespace, "{metadata: {labels: {wants: ~db}}}")
	}
	awaitFailure(h, clusterExternalSecret, "~db", "", "one or more namespaces failed: 2 in all", "~late", "vault")
	awaitProvisioned(h, clusterExternalSecret, "~db", "~app", "~late")
	failed := harness.Get[api.ClusterExternalSecret](h, clusterExternalSecret, "~db").Status.FailedNamespaces
	if !strings.HasPrefix(failed[1].Reason, "external secret already exists in namespace") {
		t.Errorf("the failures are %v", failed)
	}
	awaitMetric(h, `externalsecret_status_condition{condition="Ready",name="db",namespace="~late",status="False"} 1`)
	awaitMetric(h, `externalsecret_status_condition{condition="Ready",name="db",namespace="~app",status="False"} 0`)
	awaitMetric(h, `secretstore_status_condition{condition="Ready",name="vault",namespace="~app",status="True"} 1`)
	awaitMetric(h, `externalsecret_sync_calls_error{name="db",namespace="~app"} 0`)

	v.addStore("~late")
	h.Patch("namespace", "~taken", "{metadata: {labels: {wants: null}}}")
	awaitReady(h, clusterExternalSecret, "~db", "")
	equal(t, "the store of the other ExternalSecret", harness.Get[api.ExternalSecret](h, externalSecret, "~taken/db").Spec.SecretStoreRef.Name, "own")

	// An edit of a child is undone, and the parent's request reaches every child.
	v.put("db", data{"password": "the-second-password"})
	h.Patch(externalSecret, "~app/db", "{spec: {refreshInterval: '0'}}")
	h.Patch(clusterExternalSecret, "~db", "{metadata: {annotations: {external-secrets.io/force-sync: '1'}}}")
	h.AwaitData("~app/db", data{"password": "the-second-password"})
	h.AwaitData("~late/db", data{"password": "the-second-password"})

	h.WhileDown(func() { h.Patch("namespace", "~late", "{metadata: {labels: {wants: null}}}") })
	h.AwaitGone(externalSecret, "~late/db")
	awaitProvisioned(h, clusterExternalSecret, "~db", "~app")
	equal(t, "the finalizers of a chosen namespace", harness.Get[corev1.Namespace](h, "namespace", "~app").Finalizers, nil)

	// A selector that cannot be read takes nothing away.
	h.Patch(clusterExternalSecret, "~db", "{spec: {namespaces: [], namespaceSelectors: [{matchExpressions: [{key: a, operator: Near}]}]}}")
	awaitFailure(h, clusterExternalSecret, "~db", "", "selector is invalid", "Near")
	awaitReady(h, externalSecret, "~app/db", "SecretSynced")
}

func TestAClusterPushSecretPushesFromEachNamespaceThatItChooses(t *testing.T) {
	h, v := withVault(t)
	h.Object("secret", "~app/login", "stringData: {password: the-first-password}")
	h.Object(clusterPushSecret, "~login", `
spec:
  pushSecretName: login
  namespaceSelectors: [{matchLabels: {kubernetes.io/metadata.name: ~app}}]
  pushSecretSpec:
    deletionPolicy: Delete
    secretStoreRefs: [{name: vault}]
    selector: {secret: {name: login}}
    data: [{match: {remoteRef: {remoteKey: login}}}]`)
	v.await("login", data{"password": "the-first-password"})
	awaitReady(h, clusterPushSecret, "~login", "")
	awaitProvisioned(h, clusterPushSecret, "~login", "~app")
	awaitMetric(h, `pushsecret_status_condition{condition="Ready",name="login",namespace="~app",status="True"} 1`)

	h.Patch(clusterPushSecret, "~login", "{spec: {namespaceSelectors: []}}")
	h.AwaitGone(pushSecret, "~app/login")
	v.await("login", nil)
}
