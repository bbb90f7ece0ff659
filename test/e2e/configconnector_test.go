package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/store/gcp/gcptest"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/harness"
)

const (
	cnrmSecret  = "secretmanagersecret"
	cnrmVersion = "secretmanagersecretversion"
	cnrm        = "cnrm.cloud.google.com/"
	cnrmSource  = "secretData: {valueFrom: {secretKeyRef: {name: source, key: k}}}"
)

// cnrmBed is a controller whose Google is on loopback. The project is ~app.
type cnrmBed struct {
	*harness.Harness
	google *gcptest.Server
	wire   *storetest.Proxy
}

func newCNRMBed(t *testing.T, open func(*testing.T) *harness.Harness) cnrmBed {
	google := gcptest.Start()
	t.Cleanup(google.Close)
	h := cnrmBed{google: google, wire: storetest.NewProxy(t, google.URL), Harness: open(t)}
	h.Namespace("~app")
	return h
}

func (h cnrmBed) start(flags ...string) { h.Start(append(flags, "--gcp-endpoint", h.wire.URL)...) }

func (h cnrmBed) remote(key string) string { return gcptest.Name(h.Name("~app"), key) }

func (h cnrmBed) source(value string) {
	h.Object("secret", "~app/source", "stringData: {k: "+value+"}")
}

// holds waits for a secret's versions: the payload of each that is enabled, or else its state.
func (h cnrmBed) holds(name string, want ...string) {
	h.T.Helper()
	h.Eventually(func() error {
		var got []string
		for _, v := range h.google.Versions(name) {
			if v.State != gcptest.Enabled {
				v.Data = []byte(v.State)
			}
			got = append(got, string(v.Data))
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("%s has %q, want %q", name, got, want)
		}
		return nil
	})
}

func (h cnrmBed) awaitVersion(path, number string) {
	h.T.Helper()
	h.Eventually(func() error {
		status := harness.Get[api.SecretManagerSecretVersion](h.Harness, cnrmVersion, path).Status
		if status.Version != number || !strings.HasSuffix(status.Name, "/versions/"+number) || !strings.HasSuffix(status.ExternalRef, "/versions/"+number) {
			return fmt.Errorf("%s: want version %s, have %+v", path, number, status)
		}
		return nil
	})
	h.AwaitReady(cnrmVersion, path)
}

func (h cnrmBed) remove(kind, path string) {
	h.T.Helper()
	h.Delete(kind, path)
	h.AwaitGone(kind, path)
}

func TestConfigConnectorRenewedCertificate(t *testing.T) {
	h := newCNRMBed(t, harness.Stopped)
	h.start()
	h.Kubectl(h.Example("configconnector/certificate.yaml", "storefront"), "apply", "-f", "-")
	const path, first, second = "~storefront/web-cert", "not-a-real-certificate", "the-renewed-certificate"
	name := gcptest.Name(h.Name("~storefront"), "web-cert")
	h.awaitVersion(path, "1")
	h.google.LagLatest(true)
	for i, value := range []string{second, first} {
		h.Patch("secret", "~storefront/web-tls", "stringData: {tls.crt: "+value+"}")
		h.awaitVersion(path, fmt.Sprint(i+2))
	}
	transcript(h.Harness, "trace web-tls -n ~storefront", "Secret ~storefront/web-tls\n└─ .../versions/3 in Google Secret Manager current by SecretManagerSecretVersion ~storefront/web-cert ...")
	writes := h.google.Writes()
	h.Patch("secret", "~storefront/web-tls", "{metadata: {labels: {a: b}}, stringData: {tls.key: some-other-value}}")
	h.Patch(cnrmVersion, path, "metadata: {labels: {a: b}}")
	h.WhileDown(func() {})
	h.Settle()
	equal(t, "writes", h.google.Writes(), writes)

	h.Patch(cnrmVersion, path, "spec: {enabled: false}")
	h.holds(name, first, second, "DISABLED")
	h.Patch("secret", "~storefront/web-tls", "stringData: {tls.crt: "+second+"}")
	h.Settle()
	h.holds(name, first, second, "DISABLED")
	h.Patch(cnrmVersion, path, "spec: {enabled: true}")
	h.awaitVersion(path, "4")
	h.remove(cnrmVersion, path)
	h.holds(name, first, second, first, "DESTROYED")
	h.remove(cnrmSecret, path)
	equal(t, "deleted", h.google.Secret(name) == nil, true)
}

func TestConfigConnectorFailures(t *testing.T) {
	h := newCNRMBed(t, harness.Stopped)
	h.start()
	const a, b = "the-first-value", "the-second-value"
	h.Object(cnrmSecret, "~app/db", "")
	h.Object(cnrmVersion, "~app/db", "spec: {secretRef: {name: db}, "+cnrmSource+"}")
	h.AwaitNotReady(cnrmVersion, "~app/db", "DependencyNotFound", "Secret ~app/source")
	h.source(a)
	h.awaitVersion("~app/db", "1")

	crashAfterAdding := func(versions ...string) {
		h.Proxy.Refuse(http.StatusServiceUnavailable, func(c harness.Call) bool {
			return strings.HasSuffix(c.Path, "/status") && strings.Contains(string(c.Body), `"reason":"UpToDate"`)
		})
		h.source(versions[len(versions)-1])
		h.holds(h.remote("db"), versions...)
		h.Crash()
		h.Proxy.Intercept(nil)
	}
	// The doubt outlasts a failure, and the older version with this value is not trusted.
	crashAfterAdding(a, b)
	h.source(a)
	h.google.DenyReads()
	h.start()
	h.AwaitNotReady(cnrmVersion, "~app/db", "UpdateFailed", "403", "may have been added")
	h.holds(h.remote("db"), a, b)
	h.google.Mend()
	h.awaitVersion("~app/db", "3")

	crashAfterAdding(a, b, a, b)
	h.start()
	h.awaitVersion("~app/db", "4")

	h.wire.Inject(func(c storetest.Call) storetest.Fault {
		if strings.HasSuffix(c.Path, ":addVersion") {
			return storetest.DropReply
		}
		return storetest.Pass
	})
	h.source(a)
	h.awaitVersion("~app/db", "5")

	h.Object("secret", "~app/ledger", "type: keyward.dev/ledger\nstringData: {k: a-ledger-value}")
	h.Object(cnrmVersion, "~app/ledger", "spec: {secretRef: {name: db}, secretData: {valueFrom: {secretKeyRef: {name: ledger, key: k}}}}")
	h.AwaitNotReady(cnrmVersion, "~app/ledger", "DependencyInvalid", "is a ledger")

	h.google.Fail(gcptest.PermissionDenied)
	h.Delete(cnrmVersion, "~app/db")
	h.AwaitNotReady(cnrmVersion, "~app/db", "DeleteFailed", "403")
	h.google.Mend()
	h.google.Fail(gcptest.PermissionDenied, gcptest.DestroySecretVersion)
	h.Skip(time.Hour)
	h.AwaitGone(cnrmVersion, "~app/db")
	h.AwaitEvent("~app/db", "Abandoned", "gave up")
	h.holds(h.remote("db"), a, b, a, b, a)

	// An object is renamed, and the old one goes before the new one has a record.
	h.Object(cnrmSecret, "~app/renamed", "spec: {resourceID: db, ttl: soon}")
	h.AwaitNotReady(cnrmSecret, "~app/renamed", "UpdateFailed", "ttl")
	h.remove(cnrmSecret, "~app/db")
	h.holds(h.remote("db"), a, b, a, b, a)
}

func TestConfigConnectorFields(t *testing.T) {
	h := newCNRMBed(t, harness.Stopped)
	h.Namespace("~team")
	h.Namespace("~outside")
	h.Patch("namespace", "~team", "metadata: {annotations: {"+cnrm+"project-id: ~app}}")
	h.start("--configconnector-namespaces", h.Name("~app,~t*"))
	const key = "projects/p/locations/global/keyRings/r/cryptoKeys/k"
	h.Object(cnrmSecret, "~app/keyed", `spec: {expireTime: "2099-01-01T00:00:00Z", replication: {auto: {customerManagedEncryption: {kmsKeyRef: {external: `+key+"}}}}}")
	h.Object(cnrmSecret, "~outside/db", "")
	h.Object(cnrmSecret, "~app/named", "spec: {topics: [{topicRef: {name: news}}]}")
	h.Object(cnrmSecret, "~team/db", `  labels: {tier: gold, example.test/skipped: x}
spec:
  resourceID: shared
  replication: {userManaged: {replicas: [{location: europe-west1}]}}
  topics: [{topicRef: {external: projects/p/topics/t}}]
  rotation: {nextRotationTime: "2099-01-01T00:00:00Z", rotationPeriod: 3600s}
  ttl: 7200s
  annotations: {note: hello}
  versionAliases: {live: "2"}`)
	h.AwaitNotReady(cnrmSecret, "~outside/db", "Unmanaged", "--configconnector-namespaces")
	h.AwaitNotReady(cnrmSecret, "~app/named", "DependencyInvalid", "PubSubTopic", "external")
	h.AwaitNotReady(cnrmSecret, "~team/db", "DependencyNotReady", "live")
	h.AwaitReady(cnrmSecret, "~app/keyed")
	keyed := h.google.Secret(h.remote("keyed"))
	equal(t, "key", keyed.Replication.GetAutomatic().GetCustomerManagedEncryption().GetKmsKeyName(), key)
	equal(t, "expiry", keyed.GetExpireTime().AsTime().Format(time.RFC3339), "2099-01-01T00:00:00Z")

	// Siblings with one value get a version each.
	const value, parent = "the-shared-value", "secretRef: {name: db, namespace: ~team}"
	h.Object(cnrmVersion, "~app/one", "spec: {"+parent+", deletionPolicy: ABANDON, secretData: {value: "+value+"}}")
	h.awaitVersion("~app/one", "1")
	h.Object(cnrmVersion, "~app/two", "spec: {"+parent+", deletionPolicy: DISABLE, isSecretDataBase64: true, secretData: {value: "+base64.StdEncoding.EncodeToString([]byte(value))+"}}")
	h.awaitVersion("~app/two", "2")
	h.AwaitReady(cnrmSecret, "~team/db")
	got := h.google.Secret(h.remote("shared"))
	equal(t, "labels", got.Labels, data{"tier": "gold", "managed-by-cnrm": "true"})
	equal(t, "the rest", fmt.Sprintln(got.Annotations["note"], got.VersionAliases, len(got.Topics), got.Rotation != nil, got.GetExpireTime() != nil), "hello map[live:2] 1 true true\n")

	h.Object(cnrmVersion, "~app/pin", `spec: {secretRef: {external: projects/~app/secrets/shared}, resourceID: "1"}`)
	h.awaitVersion("~app/pin", "1")
	h.remove(cnrmVersion, "~app/pin")
	h.remove(cnrmVersion, "~app/one")
	// A namespace that is not served has no say.
	h.Object(cnrmVersion, "~outside/pin", `spec: {secretRef: {external: projects/~app/secrets/shared}, resourceID: "2"}`)
	h.AwaitNotReady(cnrmVersion, "~outside/pin", "Unmanaged")
	h.remove(cnrmVersion, "~app/two")
	h.Patch(cnrmSecret, "~team/db", "metadata: {annotations: {"+cnrm+"project-id: elsewhere, "+cnrm+"deletion-policy: abandon}}")
	h.AwaitNotReady(cnrmSecret, "~team/db", "UpdateFailed", "cannot move")
	h.remove(cnrmSecret, "~team/db")
	h.holds(h.remote("shared"), value, "DISABLED")

	h.google.PutVersion(h.remote("named"), []byte("never-managed"))
	h.remove(cnrmSecret, "~app/named")
	h.holds(h.remote("named"), "never-managed")
}

func TestConfigConnectorSparesAVersionItOnlyFound(t *testing.T) {
	h := newCNRMBed(t, harness.Stopped)
	const theirs, ours = "another-writers-value", "a-value-of-our-own"
	h.google.PutVersion(h.remote("db"), []byte(theirs))
	h.source(theirs)
	h.start()
	h.Object(cnrmSecret, "~app/db", "spec: {resourceID: db}")
	create := func() {
		h.Object(cnrmVersion, "~app/db", "spec: {secretRef: {name: db}, "+cnrmSource+"}")
		h.awaitVersion("~app/db", "1")
	}
	create()
	h.WhileDown(func() {})
	h.remove(cnrmVersion, "~app/db")
	h.holds(h.remote("db"), theirs)

	create()
	h.source(ours)
	h.awaitVersion("~app/db", "2")
	h.remove(cnrmVersion, "~app/db")
	h.holds(h.remote("db"), theirs, "DESTROYED")
}

func TestConfigConnectorTakeoverAndUninstall(t *testing.T) {
	h := newCNRMBed(t, func(t *testing.T) *harness.Harness { return harness.Alone(t, "--compat", "configconnector") })
	const finalizers = "  finalizers: [" + cnrm + "finalizer, " + cnrm + "deletion-defender]\n"
	values := []string{"the-first-value", base64.StdEncoding.EncodeToString([]byte("the-inline-value")), "the-first-value", "a-later-value"}
	for _, value := range values {
		h.google.PutVersion(h.remote("db"), []byte(value))
	}
	numbered := "projects/" + gcptest.ProjectNumber(h.Name("~app")) + "/secrets/db"
	leave := func(kind, name, spec, field, text string) {
		h.Object(kind, "~app/"+name, finalizers+"spec: {"+spec+"}")
		h.Kubectl("", "patch", kind, name, "-n", "~app", "--subresource=status", "--type=merge", "-p", fmt.Sprintf(`{"status":{%q:%q}}`, field, text))
	}
	h.source(values[0])
	leave(cnrmSecret, "db", "resourceID: db", "name", numbered)
	leave(cnrmVersion, "legacy", "secretRef: {name: db}, "+cnrmSource, "name", numbered+"/versions/1")
	leave(cnrmVersion, "direct", "secretRef: {name: db}, secretData: {value: the-inline-value}", "externalRef", h.remote("db")+"/versions/2")
	h.Object(cnrmVersion, "~app/restored", `spec: {secretRef: {name: db}, resourceID: "3", `+cnrmSource+"}")
	h.start("--compat", "configconnector")
	for i, name := range []string{"legacy", "direct", "restored"} {
		h.awaitVersion("~app/"+name, fmt.Sprint(i+1))
	}
	h.AwaitReady(cnrmSecret, "~app/db")

	for _, kind := range []string{cnrmVersion, cnrmSecret} {
		h.Kubectl("", "delete", "crd", kind+"s."+api.GroupVersion.Group, "--timeout=30s")
	}
	h.holds(h.remote("db"), values...)
	// The closing restart needs the kinds.
	crds, err := h.Keyward("manifests", "--compat", "configconnector", "--crds-only")
	must(t, err)
	h.Apply(crds)
}
