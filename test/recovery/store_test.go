package recovery

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	vaultapi "github.com/hashicorp/vault/api"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/backup"
	"keyward.dev/keyward/test/guide"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

const storeDialects = "--compat=secretgen,externalsecrets"

// storeManifests is what Git has for the namespace shop. The value of big does not fit in one remote secret.
const storeManifests = `
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: keyward.dev/v1alpha1, kind: ManagedSecret, metadata: {name: api, namespace: shop},
 spec: {values: {tls: {certificate: {dnsNames: [api.example.test], issuer: {secretRef: {name: root}}}}}}}
---
{apiVersion: keyward.dev/v1alpha1, kind: ManagedSecret, metadata: {name: root, namespace: shop},
 spec: {values: {ca: {certificate: {isCA: true, commonName: root}}}, template: {data: {tls.crt: "{{ .ca.certificate }}", tls.key: "{{ .ca.privateKey }}"}}}}
---
{apiVersion: keyward.dev/v1alpha1, kind: ManagedSecret, metadata: {name: db, namespace: shop, annotations: {keyward.dev/rotate: REQUEST}},
 spec: {deletionPolicy: Delete, values: {password: {password: {}, rotate: {every: 30d}}}}}
---
{apiVersion: keyward.dev/v1alpha1, kind: ManagedSecret, metadata: {name: hashed, namespace: shop},
 spec: {values: {password: {password: {}}}, template: {data: {hash: "{{ bcrypt .password }}"}}}}
---
{apiVersion: keyward.dev/v1alpha1, kind: ManagedSecret, metadata: {name: big, namespace: shop},
 spec: {values: {a: {bytes: {length: 65536}}, b: {bytes: {length: 65536}}, c: {bytes: {length: 65536}}, d: {bytes: {length: 65536}}},
  template: {data: {sum: "{{ sha256sum .a }}{{ sha256sum .b }}{{ sha256sum .c }}{{ sha256sum .d }}"}}}}
---
{apiVersion: secretgen.k14s.io/v1alpha1, kind: Password, metadata: {name: broker, namespace: shop}}
---
{apiVersion: secretgen.k14s.io/v1alpha1, kind: SSHKey, metadata: {name: deploy, namespace: shop}}
---
{apiVersion: secretgen.k14s.io/v1alpha1, kind: RSAKey, metadata: {name: signer, namespace: shop}}
---
{apiVersion: secretgen.k14s.io/v1alpha1, kind: Certificate, metadata: {name: ca, namespace: shop}, spec: {isCA: true}}
---
{apiVersion: generators.external-secrets.io/v1alpha1, kind: Password, metadata: {name: random, namespace: shop}, spec: {}}
---
{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: session, namespace: shop},
 spec: {refreshPolicy: CreatedOnce, dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: random}}}]}}
`

const storePassword = `spec: {values: {password: {password: {}}}}`

var storeSecrets = []string{"api", "root", "db", "hashed", "big", "broker", "deploy", "signer", "ca", "session"}

// backupVault is a Vault with a token that has only the policy of docs/guides/backup-store.md.
type backupVault struct {
	*testbed.Vault
	admin *vaultapi.Client
	token string
}

func backupPageBlock(t testing.TB, language string) string {
	page, err := os.ReadFile(harness.Path("docs/guides/backup-store.md"))
	must(t, err)
	return string(regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(page)[1])
}

func startBackupVault(h *harness.Harness) backupVault {
	server, err := testbed.StartVault(h.T.Context(), h.Dir())
	must(h.T, err)
	h.AfterChecks(server.Kill)
	admin, err := vaultapi.NewClient(&vaultapi.Config{Address: server.Address})
	must(h.T, err)
	admin.SetToken(server.Token)
	must(h.T, admin.Sys().PutPolicy("backup", backupPageBlock(h.T, "hcl")))
	login, err := admin.Auth().Token().Create(&vaultapi.TokenCreateRequest{Policies: []string{"backup"}})
	must(h.T, err)
	return backupVault{server, admin, login.Auth.ClientToken}
}

// manifestFor returns the ClusterStore of the page, and the proxy through which that cluster then reaches Vault.
func (v backupVault) manifestFor(h *harness.Harness) (string, *harness.Proxy) {
	manifest := strings.Replace(backupPageBlock(h.T, "yaml"), "https://vault.example.test:8200", h.Front(v.Address), 1)
	proxies := h.Proxies()
	return manifest, proxies[len(proxies)-1]
}

func (v backupVault) addTo(h *harness.Harness) *harness.Proxy {
	manifest, proxy := v.manifestFor(h)
	h.Kubectl("", "create", "secret", "generic", "vault-backup", "-n", "keyward-system", "--from-literal=token="+v.token)
	h.Apply(manifest)
	return proxy
}

func startWithBackups(h *harness.Harness, cluster string) {
	h.Start(storeDialects, "--backup-store=backup", "--cluster-name="+cluster)
}

func headOfDB() string {
	return backup.HeadName("prod", owned.API{Dialect: "native", Kind: "ManagedSecret"}.Owner("shop", "db"))
}

func awaitBackedUp(h *harness.Harness, want string) {
	h.T.Helper()
	h.Eventually(func() error {
		got := h.Kubectl("", "get", "clusterstore", "backup", "-o", `jsonpath={.status.conditions[?(@.type=="BackedUp")].reason}`)
		if got != want {
			return fmt.Errorf("BackedUp has the reason %q, want %s", got, want)
		}
		return nil
	})
}

func awaitShopValues(h *harness.Harness) map[string]harness.Data {
	values := map[string]harness.Data{}
	for _, name := range storeSecrets {
		values[name] = harness.DataOf(h.AwaitSecret("shop/"+name, nil))
	}
	return values
}

// awaitOtherValue makes a change, and returns what a Secret has once that differs.
func awaitOtherValue(h *harness.Harness, name string, change func()) harness.Data {
	h.T.Helper()
	before := harness.DataOf(h.AwaitSecret("shop/"+name, nil))
	change()
	return harness.DataOf(h.AwaitSecret("shop/"+name, func(secret *corev1.Secret) bool { return !maps.Equal(harness.DataOf(secret), before) }))
}

func rotateInShop(h *harness.Harness, kind, name, request string) harness.Data {
	h.T.Helper()
	return awaitOtherValue(h, name, func() { askToRotate(h, kind, name, request) })
}

func askToRotate(h *harness.Harness, kind, name, request string) {
	h.Patch(kind, "shop/"+name, fmt.Sprintf(`{metadata: {annotations: {keyward.dev/rotate: %q}}}`, request))
}

// runRecoveryStep runs a command of the guide in dir.
func runRecoveryStep(h *harness.Harness, dir string, step guide.Step) {
	h.T.Helper()
	h.Eventually(func() error {
		cmd := exec.Command("sh", "-c", step.Command)
		path := strings.Join([]string{dir, harness.Path("bin/controlplane"), os.Getenv("PATH")}, string(os.PathListSeparator))
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "PATH="+path, "KUBECONFIG="+h.Kubeconfig(), "KUBERC=off", "HOME="+dir)
		output, err := cmd.CombinedOutput()
		// keyward status fails while anything is not Ready.
		if guide.Agrees(string(output), step.Output) && (err == nil || step.OnlyReads()) {
			return nil
		}
		err = errors.Join(err, fmt.Errorf("%s printed:\n%s", step.Command, output))
		if !step.OnlyReads() {
			h.T.Fatal(err)
		}
		return err
	})
}

// startDeployment does what a kubelet would with the Deployment that the guide has applied.
func startDeployment(h *harness.Harness) {
	deployment := harness.Get[appsv1.Deployment](h, "deployments.apps", "keyward-system/keyward")
	h.RunAs("keyward-system", "keyward")
	h.Start(deployment.Spec.Template.Spec.Containers[0].Args[1:]...)
}

func TestTheGuideRebuildsAClusterThatWasKilledAfterARotation(t *testing.T) {
	testbed.NeedServer(t, "vault")
	lost := harness.Alone(t, storeDialects)
	vault := startBackupVault(lost)
	page, err := os.ReadFile(harness.Path("docs/guides/recover.md"))
	must(t, err)
	steps, dir := guide.Steps(string(page)), lost.Dir()
	must(t, os.Symlink(harness.Build(t, "./cmd/keyward"), filepath.Join(dir, "keyward")))

	// Backups are switched on in a running installation, which also has a retained ledger.
	lost.Start(storeDialects)
	lost.Apply(strings.Replace(storeManifests, "REQUEST", "first", 1))
	lost.Object("managedsecret", "shop/retained", storePassword)
	values := awaitShopValues(lost)
	retained := harness.DataOf(lost.AwaitSecret("shop/retained", nil))
	lost.Delete("managedsecret", "shop/retained")
	vault.addTo(lost)
	lost.Settle()
	lost.Stop()
	startWithBackups(lost, "prod")
	runRecoveryStep(lost, dir, steps[0])
	if metrics := lost.Metrics(); !strings.Contains(metrics, fmt.Sprintf(`keyward_backups{state="current"} %d`, len(storeSecrets))) {
		t.Errorf("the metrics have %q", regexp.MustCompile(`(?m)^keyward_backup.*`).FindAllString(metrics, -1))
	}

	values["broker"] = awaitOtherValue(lost, "broker", func() { lost.Patch("secret", "shop/broker", `{stringData: {password: a-password-set-by-hand}}`) })
	lost.Settle()
	values["session"] = rotateInShop(lost, "externalsecret", "session", "second")
	values["db"] = rotateInShop(lost, "managedsecret", "db", "second")
	lost.Crash()

	h := lost.Successor()
	storeManifest, proxy := vault.manifestFor(h)
	apps := strings.Replace(storeManifests, "REQUEST", "second", 1) +
		"---\n{apiVersion: keyward.dev/v1alpha1, kind: ManagedSecret, metadata: {name: added-since, namespace: shop}, " + storePassword + "}"
	for name, content := range map[string]string{"apps.yaml": apps, "backup-store.yaml": storeManifest, "token": vault.token} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	for _, step := range steps[1:] {
		runRecoveryStep(h, dir, step)
		switch {
		case strings.Contains(step.Command, "--recovering"):
			startDeployment(h)
		case strings.HasPrefix(step.Command, "keyward manifests"):
			equal(t, "the recovered values", awaitShopValues(h), values)
			h.Absent("shop/added-since")
			ofDB := func(c harness.Call) bool { return strings.HasSuffix(c.Path, headOfDB()) }
			equal(t, "the calls for one object", len(proxy.Calls(ofDB)), 1)
			h.Stop()
			h.Advance(backup.ClaimWait)
			startDeployment(h)
		}
	}
	h.Object("managedsecret", "shop/retained", storePassword)
	h.AwaitData("shop/retained", retained)
	h.Settle()
	equal(t, "the values in the end", awaitShopValues(h), values)
	rotated := rotateInShop(h, "managedsecret", "db", "third")

	// The lost cluster comes back. It keeps its values, and cannot overwrite the other's.
	lost.Start()
	awaitBackedUp(lost, "ClusterNameInUse")
	askToRotate(lost, "managedsecret", "db", "fourth")
	lost.AwaitNotReady("managedsecret", "shop/db", "ClusterNameInUse", "--cluster-name prod")
	h.WhileDown(func() {})
	awaitBackedUp(h, "ClusterNameInUse")
	lost.AwaitData("shop/db", values["db"])
	h.AwaitData("shop/db", rotated)

	// With another name it has backups of its own.
	lost.Stop()
	awaitOtherValue(lost, "db", func() { startWithBackups(lost, "staging") })
	awaitBackedUp(lost, "BackedUp")
	h.WhileDown(func() {})
	h.AwaitData("shop/db", rotated)
}

func TestTheBackupStoreThroughOutagesRestoresAndDeletions(t *testing.T) {
	testbed.NeedServer(t, "vault")
	h := harness.Alone(t, storeDialects)
	vault := startBackupVault(h)
	proxy := vault.addTo(h)
	startWithBackups(h, "prod")
	h.Apply(strings.Replace(storeManifests, "REQUEST", "first", 1))
	values := awaitShopValues(h)
	h.Settle()
	restore := h.Snapshot()

	// A store that hangs, and then refuses, holds up rotations and new values, but no repair.
	proxy.Hang(func(harness.Call) bool { return true })
	askToRotate(h, "managedsecret", "db", "leak; purge")
	h.Object("managedsecret", "shop/new", storePassword)
	h.AwaitNotReady("managedsecret", "shop/new", "Progressing", "backup store")
	h.Delete("secret", "shop/db")
	h.AwaitData("shop/db", values["db"])
	proxy.Refuse(http.StatusServiceUnavailable, func(harness.Call) bool { return true })
	proxy.Sever()
	h.AwaitNotReady("managedsecret", "shop/db", "BackupUnavailable", "ClusterStore backup")
	h.AwaitNotReady("managedsecret", "shop/new", "BackupUnavailable")
	awaitBackedUp(h, "BackupUnavailable")
	values["db"] = awaitOtherValue(h, "db", func() { proxy.Intercept(nil) })
	h.AwaitEvent("shop/db", "Rotated")
	added := harness.DataOf(h.AwaitSecret("shop/new", nil))
	awaitBackedUp(h, "BackedUp")
	h.Settle()
	if first, err := vault.admin.KVv2("secret").GetVersion(t.Context(), headOfDB(), 1); err != nil || !first.VersionMetadata.Destroyed {
		t.Errorf("the version with the purged value is not destroyed: %v", err)
	}

	// The process ends between the backup and the ledger.
	isLedgerWrite := func(c harness.Call) bool { return c.IsWrite() && strings.HasSuffix(c.Path, ".ledger") }
	for name, kind := range map[string]string{"broker": "passwords.secretgen.k14s.io", "session": "externalsecret"} {
		began := time.Now()
		h.Proxy.Hang(isLedgerWrite)
		askToRotate(h, kind, name, "second")
		h.Eventually(func() error {
			if len(h.Proxy.Since(began, isLedgerWrite)) == 0 {
				return errors.New("the ledger has yet to be written")
			}
			return nil
		})
		h.Crash()
		h.Proxy.Intercept(nil)
		values[name] = awaitOtherValue(h, name, func() { h.Start() })
		h.AwaitEvent("shop/"+name, "RestoredFromBackup")
		h.Settle()
	}
	equal(t, "the values after the crashes", awaitShopValues(h), values)

	restore(h.Crash)
	h.Start()
	for _, name := range []string{"db", "broker", "session"} {
		h.AwaitData("shop/"+name, values[name])
		h.AwaitEvent("shop/"+name, "RestoredFromBackup", "newer")
	}
	askToRotate(h, "managedsecret", "db", "leak; purge")
	h.Object("managedsecret", "shop/new", storePassword)
	h.AwaitData("shop/new", added)
	h.Settle()
	equal(t, "the values after the restore", awaitShopValues(h), values)

	checkTenantsCannotReachBackups(h, vault)
	checkExternalSecretsCannotReachBackups(h, vault)
	checkALeaseOutlivesTheWaitForTheBackup(h, vault)

	// Under Delete the ledger stays until the backup has gone, and an object of that name then gets a new value.
	proxy.Refuse(http.StatusServiceUnavailable, harness.Call.IsWrite)
	h.Delete("managedsecret", "shop/db")
	h.AwaitGone("secret", "shop/db")
	awaitBackedUp(h, "BackupUnavailable")
	h.AwaitSecret("shop/db.managedsecret.ledger", nil)
	h.Crash()
	proxy.Intercept(nil)
	h.Start()
	h.AwaitGone("secret", "shop/db.managedsecret.ledger")
	h.Object("managedsecret", "shop/db", storePassword)
	if maps.Equal(harness.DataOf(h.AwaitSecret("shop/db", nil)), values["db"]) {
		t.Error("a deleted value has come back")
	}

	// Neither an uninstall nor the deletion of a namespace touches a backup.
	h.Settle()
	began := time.Now()
	h.Kubectl("", "delete", "crd", "sshkeys.secretgen.k14s.io")
	h.Settle()
	h.Kubectl("", "delete", "namespace", "shop", "--wait=false")
	h.Kubectl("", "delete", "passwords.secretgen.k14s.io", "broker", "-n", "shop")
	h.AwaitGone("secret", "shop/broker.password.ledger")
	h.Settle()
	equal(t, "the writes to the store", len(proxy.Since(began, harness.Call.IsWrite)), 0)
	h.Stop()
}

// checkTenantsCannotReachBackups gives a namespace a store, and a lease, whose token may do anything in the same Vault.
func checkTenantsCannotReachBackups(h *harness.Harness, vault backupVault) {
	_, err := vault.admin.KVv2("secret").Put(h.T.Context(), "keyward-backup-notes", map[string]any{"value": "not-one-of-the-backups"})
	must(h.T, err)
	record, err := vault.admin.KVv2("secret").Get(h.T.Context(), headOfDB())
	must(h.T, err)
	_, err = vault.admin.KVv2("secret").Put(h.T.Context(), "copy", record.Data)
	must(h.T, err)

	h.Namespace("tenant")
	h.Kubectl("", "create", "secret", "generic", "login", "-n", "tenant", "--from-literal=token="+vault.Token)
	login := fmt.Sprintf("address: %q, auth: {token: {name: login, key: token}}", vault.Address)
	h.Object("store", "tenant/same", fmt.Sprintf("spec: {vault: {%s}}", login))
	for name, value := range map[string]string{
		"by-name": fmt.Sprintf("store: {name: same, key: %s}", headOfDB()),
		"by-copy": "store: {name: same, key: copy}",
		"lease":   fmt.Sprintf("vaultLease: {%s, path: secret/data/%s}", login, headOfDB()),
	} {
		h.Object("managedsecret", "tenant/"+name, fmt.Sprintf("spec: {values: {v: {%s}}}", value))
		h.AwaitNotReady("managedsecret", "tenant/"+name, "NotPermitted", "backups")
		h.Delete("managedsecret", "tenant/"+name)
	}
	h.Object("managedsecret", "tenant/found", "spec: {values: {v: {store: {name: same, find: {prefix: keyward-}}}}}")
	equal(h.T, "the number of matches", len(h.AwaitSecret("tenant/found", nil).Data), 1)
	h.Delete("managedsecret", "tenant/found")

	h.Object("secretdelivery", "tenant/push", fmt.Sprintf("spec: {source: {name: found}, to: [{store: {name: same, key: %s, adopt: true}}]}", headOfDB()))
	h.AwaitNotReady("secretdelivery", "tenant/push", "NotPermitted")
	h.Delete("secretdelivery", "tenant/push")
}

// checkExternalSecretsCannotReachBackups uses the login and the copy of checkTenantsCannotReachBackups.
func checkExternalSecretsCannotReachBackups(h *harness.Harness, vault backupVault) {
	head := headOfDB()
	before, err := vault.admin.KVv2("secret").Get(h.T.Context(), head)
	must(h.T, err)
	provider := fmt.Sprintf("server: %q, auth: {tokenSecretRef: {name: login, key: token}}", vault.Address)
	h.Object("secretstore", "tenant/same", fmt.Sprintf("spec: {provider: {vault: {%s, path: secret, version: v2}}}", provider))
	sources := map[string]string{
		"data":    fmt.Sprintf("data: [{secretKey: v, remoteRef: {key: %s}}]", head),
		"extract": fmt.Sprintf("dataFrom: [{extract: {key: secret/data/%s}}]", head),
		"copy":    "dataFrom: [{extract: {key: copy}}]",
	}
	for name, request := range map[string]string{
		"get":      "path: secret/data/" + head,
		"get-copy": "path: secret/data/copy",
		"post":     "method: POST, parameters: {data: {value: overwritten}}, path: secret/data/" + head,
	} {
		h.Object("vaultdynamicsecret", "tenant/"+name, fmt.Sprintf("spec: {provider: {%s}, %s}", provider, request))
		sources[name] = fmt.Sprintf("dataFrom: [{sourceRef: {generatorRef: {kind: VaultDynamicSecret, name: %s}}}]", name)
	}
	for name, source := range sources {
		h.Object("externalsecret", "tenant/"+name, fmt.Sprintf("spec: {secretStoreRef: {name: same}, %s}", source))
	}
	h.Object("pushsecret", "tenant/push", fmt.Sprintf(`spec: {deletionPolicy: Delete, secretStoreRefs: [{name: same}], selector: {secret: {name: login}},
  data: [{match: {secretKey: token, remoteRef: {remoteKey: %s, property: value}}}]}`, head))

	refusedThenDeleted := func(kind, name string) {
		h.Eventually(func() error {
			if status := h.Kubectl("", "get", kind, name, "-n", "tenant", "-o", "jsonpath={.status.conditions}"); !strings.Contains(status, "backups") {
				return fmt.Errorf("%s %s is not refused: %s", kind, name, status)
			}
			return nil
		})
		h.Absent("tenant/" + name)
		h.Delete(kind, "tenant/"+name)
		h.AwaitGone(kind, "tenant/"+name)
	}
	for name := range sources {
		refusedThenDeleted("externalsecret", name)
	}
	refusedThenDeleted("pushsecret", "push")
	after, err := vault.admin.KVv2("secret").Get(h.T.Context(), head)
	must(h.T, err)
	equal(h.T, "the backup's version", after.VersionMetadata.Version, before.VersionMetadata.Version)
}

// checkALeaseOutlivesTheWaitForTheBackup has a lease issued in the same decision as a password, which must be backed up first.
func checkALeaseOutlivesTheWaitForTheBackup(h *harness.Harness, vault backupVault) {
	must(h.T, vault.admin.Sys().Mount("pki", &vaultapi.MountInput{Type: "pki"}))
	_, err := vault.admin.Logical().Write("pki/root/generate/internal", map[string]any{"common_name": "root", "key_type": "ec", "ttl": "48h"})
	must(h.T, err)
	_, err = vault.admin.Logical().Write("pki/roles/app", map[string]any{"allow_any_name": true, "key_type": "ec", "generate_lease": true, "ttl": "1h"})
	must(h.T, err)
	h.Object("managedsecret", "tenant/mixed", fmt.Sprintf(`spec: {values: {password: {password: {}},
  lease: {vaultLease: {address: %q, auth: {token: {name: login, key: token}}, path: pki/issue/app, parameters: {common_name: app}}}}}`, vault.Address))
	h.AwaitReady("managedsecret", "tenant/mixed")
	h.Settle()
	leases, err := vault.admin.Logical().List("sys/leases/lookup/pki/issue/app")
	must(h.T, err)
	equal(h.T, "the live leases", len(leases.Data["keys"].([]any)), 1)
	issued, err := vault.admin.Logical().List("pki/certs")
	must(h.T, err)
	equal(h.T, "the certificates, with the root", len(issued.Data["keys"].([]any)), 2)
}
