package externalsecrets

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/test/harness"
)

// addKubernetesStore gives ~app the SecretStore "cluster", whose kubeconfig has more fields for its user, for the Secrets of ~remote.
func addKubernetesStore(h *harness.Harness, userFields string) {
	h.T.Helper()
	config := h.Config()
	kubeconfig := fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}], `+
		`clusters: [{name: c, cluster: {server: %q, certificate-authority-data: %s}}], users: [{name: u, user: {token: %s, %s}}]}`,
		config.Host, base64.StdEncoding.EncodeToString(config.CAData), config.BearerToken, userFields)
	h.Object("secret", "~app/kubeconfig", fmt.Sprintf("stringData: {config: %q}", kubeconfig))
	h.Object(secretStore, "~app/cluster", "spec: {provider: {kubernetes: {remoteNamespace: ~remote, authRef: {name: kubeconfig, key: config}}}}")
}

// The operator gives a tenant the token of any ServiceAccount in its namespace, and runs the commands of its kubeconfig.
func TestATenantsKubernetesStoreGetsOnlyWhatIsGranted(t *testing.T) {
	h := harness.New(t)
	for _, namespace := range []string{"~checkout", "~databases", "~app", "~remote"} {
		h.Namespace(namespace)
	}
	h.Object("secret", "~databases/orders", "stringData: {password: orders-password-1}")
	h.Object("secret", "~databases/payroll", "stringData: {password: payroll-password-1}")
	h.Object("configmap", "~checkout/kube-root-ca.crt", fmt.Sprintf("data: {ca.crt: %q}", h.Config().CAData))
	h.Apply(strings.ReplaceAll(h.Example("externalsecrets/kubernetes.yaml", "checkout", "databases"), "kubernetes.default", h.Config().Host))
	awaitFailure(h, secretStore, "~checkout/cluster", "InvalidProviderConfig", "--externalsecrets-api-token-namespaces")
	awaitFailure(h, externalSecret, "~checkout/orders", "SecretSyncedError")
	h.Absent("~checkout/orders")

	addKubernetesStore(h, "exec: {apiVersion: client.authentication.k8s.io/v1, command: absent-helper}")
	awaitFailure(h, secretStore, "~app/cluster", "InvalidProviderConfig", "sets exec")

	h.Stop()
	h.Start(h.Name("--externalsecrets-api-token-namespaces=~checkout"))
	h.AwaitData("~checkout/orders", data{"password": "orders-password-1"})
	h.Object(externalSecret, "~checkout/payroll", "spec: {secretStoreRef: {name: cluster}, dataFrom: [{extract: {key: payroll}}]}")
	awaitFailure(h, externalSecret, "~checkout/payroll", "SecretSyncedError", "right to get Secrets")
}

func TestKubernetesSecretsAreFoundDescribedAndMissed(t *testing.T) {
	h := harness.New(t)
	h.Namespace("~app")
	h.Namespace("~remote")
	addKubernetesStore(h, "")
	h.Object("secret", "~remote/db", "  labels: {team: shop}\nstringData: {password: remote-password-1}")
	h.Object("secret", "~remote/other", "stringData: {password: remote-password-2}")
	const store = "secretStoreRef: {name: cluster}, target: {deletionPolicy: Delete}"
	h.Object(externalSecret, "~app/found", "spec: {"+store+", dataFrom: [{find: {tags: {team: shop}}}], "+
		"data: [{secretKey: team, remoteRef: {key: db, metadataPolicy: Fetch, property: labels.team}}]}")
	h.Object(externalSecret, "~app/extracted", "spec: {"+store+", dataFrom: [{extract: {key: other}}]}")
	h.Object(externalSecret, "~app/named", "spec: {"+store+", data: [{secretKey: password, remoteRef: {key: other, property: password}}]}")
	h.AwaitData("~app/found", data{"db": `{"password":"remote-password-1"}`, "team": "shop"})
	h.AwaitData("~app/extracted", data{"password": "remote-password-2"})
	named := h.AwaitData("~app/named", data{"password": "remote-password-2"})

	h.Object("secret", "~remote/binary", "data: {blob: /wAB}")
	h.Object(externalSecret, "~app/damaged", "spec: {"+store+", data: [{secretKey: all, remoteRef: {key: binary}}]}")
	awaitReady(h, externalSecret, "~app/damaged", "SecretSynced", "damaged in JSON")

	// As in the operator, a missing Secret counts as deleted for extract, and is an error for data.
	h.Delete("secret", "~remote/other")
	for _, name := range []string{"~app/extracted", "~app/named"} {
		h.Patch(externalSecret, name, `metadata: {annotations: {force-sync: "1"}}`)
	}
	h.AwaitGone("secret", "~app/extracted")
	awaitFailure(h, externalSecret, "~app/named", "SecretSyncedError", "does not exist")
	equal(t, "the data", harness.DataOf(h.Secret("~app/named")), harness.DataOf(named))
}

// The operator's pushes to Kubernetes overwrite and delete whatever Secret has the name.
func TestPushesToKubernetesTouchOnlyWhatWasPushed(t *testing.T) {
	h := harness.Stopped(t)
	h.Namespace("~app")
	h.Namespace("~remote")
	addKubernetesStore(h, "")
	h.Object("secret", "~app/source", "  labels: {team: shop}\nstringData: {password: pushed-password-1}")
	h.Object("secret", "~remote/unrelated", "stringData: {password: their-password-1}")
	h.Object("secret", "~remote/shared", "stringData: {theirs: their-password-2}")
	h.Object("secret", "~remote/inherited", "stringData: {password: pushed-password-1}")
	push := func(name string, entries ...string) {
		h.Object(pushSecret, "~app/"+name, "spec: {deletionPolicy: Delete, secretStoreRefs: [{name: cluster}], selector: {secret: {name: source}}, data: ["+strings.Join(entries, ", ")+"]}")
	}
	whole := func(key string) string { return "{match: {remoteRef: {remoteKey: " + key + "}}}" }
	push("clash", whole("unrelated"))
	push("ours", whole("new"), whole("inherited"), "{match: {secretKey: password, remoteRef: {remoteKey: shared, property: ours}}}")
	h.PatchStatus(pushSecret, "~app/ours", "status: {syncedPushSecrets: {SecretStore/cluster: {inherited: "+whole("inherited")+"}}}")
	unrelated := h.Secret("~remote/unrelated")

	h.Start()
	awaitFailure(h, pushSecret, "~app/clash", "Errored", "unrelated", "did not create")
	awaitSynced(h, pushSecret, "~app/ours")
	h.AwaitSecret("~remote/new", func(secret *corev1.Secret) bool { return secret.Labels["team"] == "shop" })
	push("rival", whole("new"))
	awaitFailure(h, pushSecret, "~app/rival", "Errored", "belongs to another")

	h.Patch("secret", "~app/source", "stringData: {password: pushed-password-2}")
	h.AwaitData("~remote/inherited", data{"password": "pushed-password-2"})
	h.AwaitData("~remote/shared", data{"theirs": "their-password-2", "ours": "pushed-password-2"})
	ours := h.AwaitData("~remote/new", data{"password": "pushed-password-2"})

	for _, name := range []string{"~app/clash", "~app/rival"} {
		h.Delete(pushSecret, name)
		h.AwaitGone(pushSecret, name)
	}
	h.Settle()
	h.Untouched(unrelated, ours)
	h.Delete(pushSecret, "~app/ours")
	h.AwaitGone("secret", "~remote/new")
	h.AwaitGone("secret", "~remote/inherited")
	h.AwaitData("~remote/shared", data{"theirs": "their-password-2"})
}

func TestEachEntryLabelsTheSecretThatItIsPushedTo(t *testing.T) {
	h := harness.New(t)
	h.Namespace("~app")
	h.Namespace("~remote")
	addKubernetesStore(h, "")
	h.Object("secret", "~app/source", "stringData: {a: value-of-key-a, b: value-of-key-b}")
	labelling := func(key string) string {
		return fmt.Sprintf("{match: {secretKey: %s, remoteRef: {remoteKey: both, property: %[1]s}}, "+
			"metadata: {apiVersion: kubernetes.external-secrets.io/v1alpha1, kind: PushSecretMetadata, spec: {labels: {%[1]s: set, last: %[1]s}}}}", key)
	}
	pushTo(h, "both", "cluster", labelling("a"), labelling("b"))
	pushed := h.AwaitData("~remote/both", data{"a": "value-of-key-a", "b": "value-of-key-b"})
	equal(t, "the labels", pushed.Labels, map[string]string{"a": "set", "b": "set", "last": "b"})
}
