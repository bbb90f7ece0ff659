package externalsecrets

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/produce/source/github/githubtest"
	"keyward.dev/keyward/test/harness"
)

// generatedOnce is the body of an ExternalSecret that takes the keys of generators, each given as Kind/name.
func generatedOnce(generators ...string) string {
	var entries []string
	for _, generator := range generators {
		kind, name, _ := strings.Cut(generator, "/")
		entries = append(entries, fmt.Sprintf("{sourceRef: {generatorRef: {kind: %s, name: %s}}}", kind, name))
	}
	return "spec: {refreshPolicy: CreatedOnce, dataFrom: [" + strings.Join(entries, ", ") + "]}"
}

func TestGeneratorsFillSecrets(t *testing.T) {
	h := harness.Alone(t, "--compat=externalsecrets")
	v := newVault(t, h)
	github := githubtest.Start(h.Lasting(), githubtest.Grant{})
	// An early release of the operator has no CRD for this kind.
	h.Kubectl("", "delete", "crd", "uuids.generators.external-secrets.io")
	h.Start("--compat=externalsecrets")
	h.Namespace("~app")
	v.addStore("~app")

	page, err := os.ReadFile(harness.Path("docs/reference/externalsecrets/generators.md"))
	must(t, err)
	_, rest, _ := strings.Cut(string(page), "```yaml\n")
	example, _, _ := strings.Cut(rest, "```")
	h.Apply(strings.ReplaceAll(example, "namespace: shop", "namespace: ~app"))

	provider := fmt.Sprintf("provider: {server: %q, auth: {tokenSecretRef: {name: vault-token, key: token}}}", v.URL)
	h.Object("secret", "~app/github", fmt.Sprintf("stringData: {pem: %q}", github.PrivateKey))
	h.Object(password, "~app/dotted", "spec: {secretKeys: [db.password]}")
	h.Object("sshkeys.generators.external-secrets.io", "~app/deploy", "spec: {keyType: rsa}")
	h.Object("vaultdynamicsecret", "~app/nothing", "spec: {path: cubbyhole/absent, allowEmptyResponse: true, "+provider+"}")
	h.Object("vaultdynamicsecret", "~app/random", "spec: {path: /sys/tools/random, method: POST, parameters: {format: hex}, "+provider+"}")
	h.Object("clustergenerator", "~github", fmt.Sprintf(
		"spec: {kind: GithubAccessToken, generator: {githubAccessTokenSpec: {url: %q, appID: '%d', installID: '%d', auth: {privateKey: {secretRef: {name: github, key: pem}}}}}}",
		github.URL, githubtest.AppID, githubtest.InstallationID))
	h.Object(externalSecret, "~app/many", generatedOnce("Password/dotted", "SSHKey/deploy", "VaultDynamicSecret/nothing", "VaultDynamicSecret/random"))
	h.Object(externalSecret, "~app/token", generatedOnce("ClusterGenerator/~github"))
	h.Object(password, "~app/long", "spec: {length: 64}")
	for name, generator := range map[string]string{"long": "Password/long", "late": "UUID/late", "other": "Grafana/other"} {
		h.Object(externalSecret, "~app/"+name, generatedOnce(generator))
	}

	equal(t, "the length of the example's password", len(h.AwaitSecret("~app/db", nil).Data["password"]), 32)
	many := harness.DataOf(h.AwaitSecret("~app/many", nil))
	_, err = ssh.ParsePrivateKey([]byte(many["privateKey"]))
	must(t, err)
	equal(t, "the lengths", []int{len(many), len(many["db.password"]), len(many["random_bytes"])}, []int{4, 24, 64})
	first := string(h.AwaitSecret("~app/token", nil).Data["token"])
	awaitFailure(h, externalSecret, "~app/other", "SecretSyncedError", "does not support the generator Grafana")

	// A generator that is mended, and one whose CRD comes later, reach their users.
	awaitFailure(h, externalSecret, "~app/long", "SecretSyncedError", "Password ~app/long", "set allowRepeat")
	awaitFailure(h, externalSecret, "~app/late", "SecretSyncedError", "CRD of its kind is not installed")
	h.Patch(password, "~app/long", "spec: {allowRepeat: true}")
	h.Kubectl("", "apply", "-f", harness.Path("deploy/chart/files/crds/generators.external-secrets.io_uuids.yaml"))
	h.Kubectl("", "wait", "--for=condition=Established", "crd/uuids.generators.external-secrets.io")
	h.Apply("{apiVersion: generators.external-secrets.io/v1alpha1, kind: UUID, metadata: {name: late, namespace: ~app}}")
	equal(t, "the length of the mended password", len(h.AwaitSecret("~app/long", nil).Data["password"]), 64)
	equal(t, "the length of the UUID", len(h.AwaitSecret("~app/late", nil).Data["uuid"]), 36)

	// The values come back from the ledger. Only the token, which lasts an hour, is replaced.
	h.WhileDown(func() {
		h.Delete("secret", "~app/many")
		h.Advance(45 * time.Minute)
	})
	h.AwaitData("~app/many", many)
	renewed := h.AwaitSecret("~app/token", func(secret *corev1.Secret) bool { return string(secret.Data["token"]) != first })
	if _, isValid := github.GrantOf(string(renewed.Data["token"])); !isValid {
		t.Error("GitHub does not know the new token")
	}
}

// The operator rewrites a Secret at each refresh if its template has a salted or random function.
func TestSaltedAndRandomResultsOutliveRefreshesAndRepairs(t *testing.T) {
	h, v := withVault(t)
	v.put("db", data{"password": "the-first-password"})
	h.Object(externalSecret, "~app/db", `
spec:
  secretStoreRef: {name: vault}
  dataFrom: [{extract: {key: db}}]
  target:
    template:
      data:
        hash: "{{ bcrypt .password }}"
        random: "{{ randAlphaNum 32 }}"
        time: "{{ now | unixEpoch }} by the controller's clock"
        certificate: '{{ (genCAWithKey "ca" 3 (genPrivateKey "ecdsa")).Cert }}'
        error: "{{ b64dec .password }}"`)
	awaitReady(h, externalSecret, "~app/db", "SecretSynced", "b64dec has given the text of an error", "its clock shows")
	first := h.Secret("~app/db")
	must(t, bcrypt.CompareHashAndPassword(first.Data["hash"], []byte("the-first-password")))

	h.Patch(externalSecret, "~app/db", "metadata: {annotations: {force-sync: now}}")
	awaitSynced(h, externalSecret, "~app/db")
	h.Untouched(first)
	h.WhileDown(func() { h.Delete("secret", "~app/db") })
	h.AwaitData("~app/db", harness.DataOf(first))

	// Two days on, the password has changed and the certificate is due.
	v.put("db", data{"password": "the-second-password"})
	h.Skip(49 * time.Hour)
	h.AwaitSecret("~app/db", func(secret *corev1.Secret) bool {
		isNew := func(key string) bool { return string(secret.Data[key]) != string(first.Data[key]) }
		return isNew("hash") && isNew("time") && isNew("certificate") && !isNew("random")
	})
}
