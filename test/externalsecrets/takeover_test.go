package externalsecrets

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/harness"
)

// installation is what testdata/takeover-external-secrets.yaml holds, loaded into a cluster of its own.
// Its names stay as they are, because the operator's marks are digests of them.
type installation struct {
	h     *harness.Harness
	vault *vault
	// before is the Secrets as they were loaded.
	before map[string]*corev1.Secret
}

// loadInstallation gives every object the last refresh at that time.
func loadInstallation(t *testing.T, h *harness.Harness, refreshed time.Time) *installation {
	t.Helper()
	v := newVault(t, h)
	v.put("shop/db", data{"user": "orders", "password": "throwaway-db"})
	v.put("shop/mail", data{"token": "throwaway-mail"})
	v.put("shop/pushed", data{"password": "5Jgi9rMYnov0LBAGC8TU3dj7"})
	_, err := v.admin.Logical().Write("secret/metadata/shop/pushed", map[string]any{"custom_metadata": data{"managed-by": "external-secrets"}})
	must(t, err)

	dump, err := os.ReadFile("testdata/takeover-external-secrets.yaml")
	must(t, err)
	text := strings.ReplaceAll(string(dump), "http://127.0.0.1:38555", v.URL)
	h.LoadText(regexp.MustCompile(`refreshTime: '.*'`).ReplaceAllString(text, "refreshTime: '"+refreshed.UTC().Format(time.RFC3339)+"'"))
	h.Patch("secret", "es-app/vault-token", fmt.Sprintf("{stringData: {token: %q}}", v.admin.Token()))
	return &installation{h: h, vault: v, before: h.Secrets("es-app", "es-other")}
}

func (in *installation) externalSecrets() []api.ExternalSecret {
	var list struct{ Items []api.ExternalSecret }
	must(in.h.T, json.Unmarshal([]byte(in.h.Kubectl("", "get", "externalsecrets", "-A", "-o", "json")), &list))
	return list.Items
}

// awaitTakenOver waits until no finalizer of the operator is left, and the controller has settled.
func (in *installation) awaitTakenOver() {
	h := in.h
	h.T.Helper()
	h.Eventually(func() error {
		for _, kind := range []string{"Namespace", "ExternalSecret", "ClusterExternalSecret", "SecretStore", "PushSecret"} {
			if held := in.withFinalizers(kind); len(held) > 0 {
				return fmt.Errorf("these of the kind %s still have finalizers: %v", kind, held)
			}
		}
		return nil
	})
	h.Settle()
}

func (in *installation) withFinalizers(kind string) (names []string) {
	version := map[string]schema.GroupVersion{"Namespace": corev1.SchemeGroupVersion, "PushSecret": push.GroupVersion}
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(cmp.Or(version[kind], api.GroupVersion).WithKind(kind + "List"))
	must(in.h.T, in.h.Client().List(context.Background(), &list))
	for _, object := range list.Items {
		if len(object.Finalizers) > 0 {
			names = append(names, object.Name)
		}
	}
	return names
}

// checkUnchanged fails if any Secret has ever had other data or another UID, or if Vault has a new version.
func (in *installation) checkUnchanged() {
	t := in.h.T
	t.Helper()
	for path, before := range in.before {
		for _, version := range append(in.h.History(path), in.h.Secret(path)) {
			if path == "es-app/vault-token" {
				continue
			}
			if version == nil || version.UID != before.UID {
				t.Fatalf("%s was deleted", path)
			}
			equal(t, "the data of "+path, harness.DataOf(version), harness.DataOf(before))
		}
	}
	for _, key := range []string{"shop/db", "shop/mail", "shop/pushed"} {
		_, version := in.vault.get(key)
		equal(t, "the version of "+key, version, 1)
	}
}

// checkOperatorWouldRest fails if a returning operator would refresh an ExternalSecret before that is due, or would not know its Secret.
func (in *installation) checkOperatorWouldRest() {
	t := in.h.T
	t.Helper()
	for _, object := range in.externalSecrets() {
		path := object.Namespace + "/" + object.Name
		secret := in.h.Secret(object.Namespace + "/" + object.Status.Binding.Name)
		equal(t, "Ready of "+path, operator.ReadyIn(object.Status.Conditions).Status, corev1.ConditionTrue)
		equal(t, "the synced version of "+path, object.Status.SyncedResourceVersion, operator.SyncedVersion(&object))
		equal(t, "the label managed for "+path, secret.Labels["reconcile.external-secrets.io/managed"], "true")
		equal(t, "the data hash for "+path, secret.Annotations["reconcile.external-secrets.io/data-hash"], operator.Hash(fmt.Sprint(secret.Data)))
		if object.Spec.Target.CreationPolicy == api.CreateOwner {
			equal(t, "the label created-by for "+path, secret.Labels["reconcile.external-secrets.io/created-by"], operator.Hash(path))
			equal(t, "the controller of the Secret of "+path, metav1.IsControlledBy(secret, &object), true)
		}
	}
	metadata, err := in.vault.admin.KVv2("secret").GetMetadata(context.Background(), "shop/pushed")
	must(t, err)
	equal(t, "the mark of the pushed secret", metadata.CustomMetadata["managed-by"], any("external-secrets"))
}

// The operator's finalizers outlive it, also on Namespaces.
func TestTakingOverChangesNothingAndReleasesTheFinalizers(t *testing.T) {
	h := harness.Alone(t, "--compat=externalsecrets")
	in := loadInstallation(t, h, time.Now())
	// The dump itself shows that this check computes the marks as the operator does.
	in.checkOperatorWouldRest()

	report, err := h.Keyward("takeover", "--compat=externalsecrets")
	must(t, err)
	for _, line := range []string{
		`adopt +Secret es-app/generated +externalsecrets: ExternalSecret es-app/generated `,
		`adopt +Secret es-app/db-login +externalsecrets: ExternalSecret es-app/template-with-a-renamed-target `,
		`keep +ExternalSecret es-other/everywhere +externalsecrets: ClusterExternalSecret everywhere `,
		`externalsecrets: PushSecret es-app/push `,
		`finalizers.*ClusterExternalSecret \(1\), ExternalSecret \(8\), Namespace \(2\), SecretStore \(1\)`,
		`need no further flag`,
		`Uninstalling the operator's chart can delete its CRDs`,
	} {
		if !regexp.MustCompile(line).MatchString(report) {
			t.Errorf("the report lacks %q:\n%s", line, report)
		}
	}
	if regexp.MustCompile(`(?m)^(delete|repair|refuse|create) `).MatchString(report) {
		t.Errorf("the report foresees a change:\n%s", report)
	}

	h.Start("--compat=externalsecrets")
	in.awaitTakenOver()
	in.checkUnchanged()
	in.checkOperatorWouldRest()
	for _, call := range in.vault.Calls() {
		if strings.Contains(call.Path, "/data/shop/db") || strings.Contains(call.Path, "/data/shop/mail") {
			t.Errorf("Vault was read before a refresh was due: %v", call)
		}
	}

	// What was taken over is repaired, with no store and no new value.
	in.vault.Inject(storetest.Always(http.StatusServiceUnavailable))
	for _, name := range []string{"generated", "generated-url", "orphan", "db-login"} {
		h.Delete("secret", "es-app/"+name)
		h.AwaitData("es-app/"+name, harness.DataOf(in.before["es-app/"+name]))
	}
	in.vault.Inject(nil)
}
