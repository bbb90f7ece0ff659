package recovery

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	vaultapi "github.com/hashicorp/vault/api"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/compat/secretgen"
	"keyward.dev/keyward/internal/app/restore"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

const fileDialects = "--compat=secretgen,externalsecrets"

// fileManifests is what Git has for a namespace. The request on db is one that the former cluster has answered.
const fileManifests = `
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: db, namespace: NS, annotations: {keyward.dev/rotate: standing}}
spec:
  deletionPolicy: Delete
  values: {password: {password: {}, rotate: {every: 30d, keepPrevious: {for: 1h}}}}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: hashed, namespace: NS}
spec:
  values: {password: {password: {}}}
  template: {data: {hash: "{{ bcrypt .password }}"}}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: root, namespace: NS}
spec:
  values: {ca: {certificate: {isCA: true, commonName: root}}}
  template: {data: {tls.crt: "{{ .ca.certificate }}", tls.key: "{{ .ca.privateKey }}"}}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: api, namespace: NS}
spec:
  values: {tls: {certificate: {dnsNames: [api.example.test], issuer: {secretRef: {name: root}}}}}
  template: {data: {tls.crt: "{{ .tls.certificate }}", tls.key: "{{ .tls.privateKey }}"}}
---
apiVersion: secretgen.k14s.io/v1alpha1
kind: Password
metadata: {name: broker, namespace: NS}
---
apiVersion: secretgen.k14s.io/v1alpha1
kind: Password
metadata: {name: by-hand, namespace: NS}
spec: {secretTemplate: {type: Opaque, stringData: {dsn: "user:$(value)@db"}}}
---
apiVersion: secretgen.k14s.io/v1alpha1
kind: SSHKey
metadata: {name: deploy, namespace: NS}
---
apiVersion: secretgen.k14s.io/v1alpha1
kind: RSAKey
metadata: {name: signer, namespace: NS}
---
apiVersion: secretgen.k14s.io/v1alpha1
kind: Certificate
metadata: {name: ca, namespace: NS}
spec: {isCA: true}
---
apiVersion: secretgen.k14s.io/v1alpha1
kind: Certificate
metadata: {name: web, namespace: NS}
spec: {caRef: {name: ca}, alternativeNames: [web.example.test]}
---
apiVersion: generators.external-secrets.io/v1alpha1
kind: Password
metadata: {name: random, namespace: NS}
spec: {}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: session, namespace: NS}
spec: {refreshPolicy: CreatedOnce, dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: random}}}]}
`

const filePushManifests = `
apiVersion: v1
kind: Secret
metadata: {name: vault-token, namespace: late}
stringData: {token: %q}
---
apiVersion: external-secrets.io/v1
kind: SecretStore
metadata: {name: vault, namespace: late}
spec: {provider: {vault: {server: %q, path: secret, auth: {tokenSecretRef: {name: vault-token, key: token}}}}}
---
apiVersion: external-secrets.io/v1alpha1
kind: PushSecret
metadata: {name: db, namespace: late}
spec:
  secretStoreRefs: [{name: vault}]
  selector: {secret: {name: db}}
  deletionPolicy: Delete
  data: [{match: {secretKey: password, remoteRef: {remoteKey: orders/db, property: password}}}]
`

var fileSecrets = []string{"db", "hashed", "root", "api", "broker", "by-hand", "deploy", "signer", "ca", "web", "session"}

// backupFile is a backup and its key.
type backupFile struct{ path, keyPath, recipient string }

func newBackupFile(t *testing.T) backupFile {
	t.Helper()
	identity, err := age.GenerateHybridIdentity()
	must(t, err)
	dir := t.TempDir()
	f := backupFile{filepath.Join(dir, "keyward.age"), filepath.Join(dir, "key.txt"), identity.Recipient().String()}
	must(t, os.WriteFile(f.keyPath, []byte(identity.String()), 0o600))
	return f
}

func (f backupFile) save(h *harness.Harness) {
	h.T.Helper()
	if output, err := h.Keyward("backup", f.path, "-r", f.recipient); err != nil || strings.Contains(output, "Warning") {
		h.T.Fatalf("the backup ended with %v:\n%s", err, output)
	}
}

// restore runs the command, and checks how many entries have each action, as in "2 create, 1 keep".
func (f backupFile) restore(h *harness.Harness, want string, flags ...string) (report restore.Report, succeeded bool) {
	h.T.Helper()
	cmd := exec.Command(harness.Build(h.T, "./cmd/keyward"), "restore", f.path, "-i", f.keyPath, "-o", "json", "--kubeconfig", h.Kubeconfig())
	cmd.Args = append(cmd.Args, flags...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if json.Unmarshal(output, &report) != nil {
		h.T.Fatalf("the restore ended with %v:\n%s%s", err, output, &stderr)
	}
	var counts []string
	for _, action := range restore.Actions {
		if count := report.Count(action); count > 0 {
			counts = append(counts, fmt.Sprint(count, " ", action))
		}
	}
	if got := strings.Join(counts, ", "); got != want {
		h.T.Fatalf("restore %v did %s, and not %s:\n%s", flags, got, want, output)
	}
	for _, secret := range allSecrets(h) {
		for key, content := range secret.Data {
			if len(content) > 16 && strings.Contains(string(output)+stderr.String(), string(content)) {
				h.T.Fatalf("the restore printed key %s of Secret %s", key, secret.Name)
			}
		}
	}
	return report, err == nil
}

func allSecrets(h *harness.Harness) []corev1.Secret {
	var list corev1.SecretList
	must(h.T, h.Client().List(h.T.Context(), &list))
	return list.Items
}

// writesNoSecret fails the test if any Secret changes during run, or as a result of it.
func writesNoSecret(h *harness.Harness, run func()) {
	h.T.Helper()
	versions := func() map[client.ObjectKey]string {
		h.Settle()
		found := map[client.ObjectKey]string{}
		for _, secret := range allSecrets(h) {
			found[client.ObjectKeyFromObject(&secret)] = secret.ResourceVersion
		}
		return found
	}
	before := versions()
	run()
	equal(h.T, "the versions of the Secrets", versions(), before)
}

func syncFromGit(h *harness.Harness, namespace string) {
	h.T.Helper()
	h.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: " + namespace + "}}")
	h.Apply(strings.ReplaceAll(fileManifests, "NS", namespace))
}

func awaitValuesOf(h *harness.Harness, namespace string) map[string]harness.Data {
	h.T.Helper()
	values := map[string]harness.Data{}
	for _, name := range fileSecrets {
		values[namespace+"/"+name] = harness.DataOf(h.AwaitSecret(namespace+"/"+name, nil))
	}
	return values
}

func awaitRestored(h *harness.Harness, namespace string, values map[string]harness.Data) {
	h.T.Helper()
	for _, name := range fileSecrets {
		h.AwaitData(namespace+"/"+name, values[namespace+"/"+name])
	}
	for _, name := range []string{"db", "hashed", "root", "api"} {
		h.AwaitReady("managedsecret", namespace+"/"+name)
	}
	h.AwaitTrue("certificates.secretgen.k14s.io", namespace+"/web", secretgen.ReconcileSucceeded)
	h.Settle()
	for path, got := range awaitValuesOf(h, namespace) {
		equal(h.T, path+" once settled", got, values[path])
	}
}

func rotateNow(h *harness.Harness, args ...string) {
	h.T.Helper()
	if output, err := h.Keyward(append([]string{"rotate", "--wait"}, args...)...); err != nil {
		h.T.Fatalf("the rotation ended with %v:\n%s", err, output)
	}
}

func isIssuedBy(certificate, ca []byte) bool {
	block, _ := pem.Decode(certificate)
	leaf, err := x509.ParseCertificate(block.Bytes)
	roots := x509.NewCertPool()
	if err == nil && roots.AppendCertsFromPEM(ca) {
		_, err = leaf.Verify(x509.VerifyOptions{Roots: roots})
	}
	return err == nil
}

func TestAFileRebuildsALostClusterInEachOrder(t *testing.T) {
	testbed.NeedServer(t, "vault")
	lost := harness.Alone(t, fileDialects)
	vault, err := testbed.StartVault(t.Context(), lost.Dir())
	must(t, err)
	lost.AfterChecks(vault.Kill)
	admin, err := vaultapi.NewClient(&vaultapi.Config{Address: vault.Address})
	must(t, err)
	admin.SetToken(vault.Token)
	awaitPushed := func(h *harness.Harness) {
		h.Eventually(func() error {
			pushed, err := admin.KVv2("secret").Get(h.T.Context(), "orders/db")
			if err != nil || pushed.Data["password"] != string(h.Secret("late/db").Data["password"]) {
				return errors.Join(errors.New("the store does not have the current password"), err)
			}
			return nil
		})
	}
	pushManifests := fmt.Sprintf(filePushManifests, vault.Token, vault.Address)

	// The namespaces are named for when Git syncs them: after the restore, under --recovering, and too early.
	namespaces := []string{"after", "held", "late"}
	lost.Start(fileDialects)
	for _, namespace := range namespaces {
		syncFromGit(lost, namespace)
	}
	lost.Apply(pushManifests)
	lost.Object("secret", "keyward-system/keyward-digest-key", "stringData: {key: a-key-of-at-least-thirty-two-bytes}")
	values := map[string]harness.Data{}
	for _, namespace := range namespaces {
		awaitValuesOf(lost, namespace)
		lost.Patch("secret", namespace+"/by-hand", "stringData: {dsn: set-by-hand-in-"+namespace+"}")
		rotateNow(lost, "password/broker", "-n", namespace)
		rotateNow(lost, "db", "-n", namespace)
		maps.Copy(values, awaitValuesOf(lost, namespace))
	}
	awaitPushed(lost)
	lost.Settle()
	lost.Crash()
	file := newBackupFile(t)
	file.save(lost)

	t.Run("the new cluster", func(t *testing.T) {
		h := harness.Alone(t, fileDialects)
		h.Start(fileDialects, "--recovering")

		_, succeeded := file.restore(h, "11 blocked", "-n", "after")
		equal(t, "success with no namespace", succeeded, false)
		writesNoSecret(h, func() { file.restore(h, "35 create", "--dry-run", "--create-namespaces") })
		equal(t, "the namespace after a dry run", harness.Get[corev1.Namespace](h, "namespace", "after"), nil)
		_, succeeded = file.restore(h, "11 create", "-n", "after", "--create-namespaces")
		equal(t, "success", succeeded, true)

		syncFromGit(h, "held")
		h.AwaitNotReady("managedsecret", "held/db", "Recovering")
		h.Settle()
		file.restore(h, "11 create", "-n", "held")
		awaitRestored(h, "held", values)

		h.Stop()
		h.Start(fileDialects)
		syncFromGit(h, "after")
		awaitRestored(h, "after", values)

		syncFromGit(h, "late")
		h.Apply(pushManifests)
		h.Object("managedsecret", "late/added", "spec: {values: {tls: {certificate: {dnsNames: [added.example.test], issuer: {secretRef: {name: root}}}}}}")
		h.Object("certificates.secretgen.k14s.io", "late/extra", "spec: {caRef: {name: ca}, alternativeNames: [extra.example.test]}")
		regenerated := awaitValuesOf(h, "late")
		h.AwaitSecret("late/added", nil)
		h.AwaitSecret("late/extra", nil)
		h.AwaitEvent("late/db", "Generated")
		_, succeeded = file.restore(h, "1 create, 22 unchanged, 11 regenerated, 1 blocked", "--take-over-pushes")
		equal(t, "success with regenerated values", succeeded, false)
		equal(t, "the values without the flag", awaitValuesOf(h, "late"), regenerated)

		report, succeeded := file.restore(h, "1 update, 11 replace, 23 unchanged", "--replace-regenerated", "--take-over-pushes")
		equal(t, "success with the flag", succeeded, true)
		awaitRestored(h, "late", values)
		h.AwaitSecret("late/added", func(s *corev1.Secret) bool {
			return isIssuedBy(s.Data["tls.crt"], []byte(values["late/root"]["tls.crt"]))
		})
		equal(t, "the notes", report.Notes, []string{
			"Certificate late/extra is signed by a CA that is not the current one. Renew it with: keyward rotate certificate/extra -n late",
			fmt.Sprintf("To take over the former cluster's copies on members, run the controller with --hub-id=%q.", harness.Get[corev1.Namespace](lost, "namespace", "kube-system").UID),
		})
		rotateNow(h, "certificate/extra", "-n", "late")
		equal(t, "whether the renewed certificate matches", isIssuedBy(h.Secret("late/extra").Data["crt.pem"], []byte(values["late/ca"]["crt.pem"])), true)
		h.Kubectl("", "wait", "pushsecret/db", "-n", "late", "--for=condition=Ready", "--timeout=60s")
		writesNoSecret(h, func() { file.restore(h, "35 unchanged", "--replace-regenerated", "--take-over-pushes") })

		// What changes from now on is newer than the file, and a regenerated value can still be had.
		rotateNow(h, "db", "-n", "late", "--purge")
		awaitPushed(h)
		rotateNow(h, "password/broker", "-n", "after")
		_, err := h.Keyward("rollback", "password/broker", "-n", "late", "--to-revision", "1", "--wait")
		must(t, err)
		h.AwaitData("late/broker", regenerated["late/broker"])
		writesNoSecret(h, func() { file.restore(h, "32 unchanged, 3 keep", "--replace-regenerated") })
	})
}

func TestAFileBringsNewerValuesBackAfterEtcdIsRestored(t *testing.T) {
	h := harness.Alone(t, fileDialects)
	h.Start(fileDialects)
	syncFromGit(h, "shop")
	before := awaitValuesOf(h, "shop")
	h.Settle()
	h.Stop()
	restoreEtcd := h.Snapshot()
	h.Start()

	const newRequest = "metadata: {annotations: {keyward.dev/rotate: from-git}}"
	differsFrom := func(former harness.Data) func(*corev1.Secret) bool {
		return func(s *corev1.Secret) bool { return !maps.Equal(harness.DataOf(s), former) }
	}
	h.Patch("managedsecret", "shop/hashed", newRequest)
	h.AwaitSecret("shop/hashed", differsFrom(before["shop/hashed"]))
	h.Patch("secret", "shop/by-hand", "stringData: {dsn: set-by-hand-after-the-snapshot}")
	h.Object("managedsecret", "shop/later", "spec: {deletionPolicy: Delete, values: {password: {password: {}}}}")
	later := harness.DataOf(h.AwaitSecret("shop/later", nil))
	for _, name := range []string{"password/broker", "sshkey/deploy", "externalsecret/session", "root"} {
		rotateNow(h, name, "-n", "shop")
	}
	h.AwaitSecret("shop/api", differsFrom(before["shop/api"]))
	rotateNow(h, "db", "-n", "shop", "--purge")
	h.Settle()
	values := awaitValuesOf(h, "shop")
	h.Crash()
	file := newBackupFile(t)
	file.save(h)

	restoreEtcd(func() {})
	h.Start()
	h.AwaitData("shop/db", before["shop/db"])
	// Git brings its request again, and the controller answers it with another value than before.
	h.Patch("managedsecret", "shop/hashed", newRequest)
	h.AwaitSecret("shop/hashed", differsFrom(before["shop/hashed"]))
	h.Settle()

	report, _ := file.restore(h, "1 create, 7 update, 3 unchanged, 1 regenerated", "--dry-run")
	equal(t, "the notes", len(report.Notes), 1)
	file.restore(h, "1 create, 7 update, 1 replace, 3 unchanged", "--replace-regenerated")
	awaitRestored(h, "shop", values)
	h.Object("managedsecret", "shop/later", "spec: {deletionPolicy: Delete, values: {password: {password: {}}}}")
	h.AwaitData("shop/later", later)
	for key, content := range h.Secret("shop/db.managedsecret.ledger").Data {
		equal(t, "whether "+key+" is the purged password", string(content) == before["shop/db"]["password"], false)
	}
	writesNoSecret(h, func() { file.restore(h, "12 unchanged", "--replace-regenerated") })
}
