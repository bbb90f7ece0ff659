// Package externalsecrets tests the dialect of External Secrets Operator, on a real control plane and a real Vault.
package externalsecrets

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/test/harness"
)

func TestMain(m *testing.M) { harness.MainWith(m, "all,externalsecrets") }

type data = harness.Data

// The kinds, as the harness takes them. secretgen has a Password too.
const (
	externalSecret        = "externalsecret"
	clusterExternalSecret = "clusterexternalsecret"
	secretStore           = "secretstore"
	clusterSecretStore    = "clustersecretstore"
	pushSecret            = "pushsecret"
	clusterPushSecret     = "clusterpushsecret"
	password              = "passwords.generators.external-secrets.io"
)

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// reporter is any of the operator's kinds that has a status.
type reporter struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		RefreshTime           metav1.Time     `json:"refreshTime"`
		SyncedResourceVersion string          `json:"syncedResourceVersion"`
		Conditions            []api.Condition `json:"conditions"`
	} `json:"status"`
}

// isSynced reports whether the status is about the object as it is now. It is true for a kind whose status does not say.
func (r *reporter) isSynced() bool {
	synced := r.Status.SyncedResourceVersion
	return synced == "" || synced == operator.SyncedVersion(r)
}

// awaitReady waits for Ready to be true for that reason, with a message that has each of mentions.
// It does not wait for a refresh, which some policies leave out. awaitSynced does.
func awaitReady(h *harness.Harness, kind, path, reason string, mentions ...string) {
	h.T.Helper()
	awaitCondition(h, kind, path, corev1.ConditionTrue, reason, mentions)
}

// awaitFailure waits for Ready to be false for that reason, with a message that has each of mentions.
func awaitFailure(h *harness.Harness, kind, path, reason string, mentions ...string) {
	h.T.Helper()
	awaitCondition(h, kind, path, corev1.ConditionFalse, reason, mentions)
}

func awaitCondition(h *harness.Harness, kind, path string, status corev1.ConditionStatus, reason string, mentions []string) {
	h.T.Helper()
	h.Eventually(func() error {
		object := harness.Get[reporter](h, kind, path)
		if object == nil {
			return fmt.Errorf("there is no %s %s", kind, path)
		}
		ready := operator.ReadyIn(object.Status.Conditions)
		lacksMention := slices.ContainsFunc(mentions, func(part string) bool { return !strings.Contains(ready.Message, h.Name(part)) })
		if ready.Status != status || ready.Reason != reason || lacksMention {
			return fmt.Errorf("%s %s: want Ready=%s %s %q, have %+v", kind, path, status, reason, mentions, ready)
		}
		return nil
	})
}

// awaitSynced waits for an ExternalSecret or a PushSecret to be Ready with its present spec, labels and annotations.
func awaitSynced(h *harness.Harness, kind, path string) {
	h.T.Helper()
	h.Eventually(func() error {
		object := harness.Get[reporter](h, kind, path)
		if object == nil || !object.isSynced() || operator.ReadyIn(object.Status.Conditions).Status != corev1.ConditionTrue {
			return fmt.Errorf("%s %s has not been synced: %+v", kind, path, object)
		}
		return nil
	})
}
