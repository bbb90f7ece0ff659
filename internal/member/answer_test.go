package member

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/cert"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
)

const deliveredValue = "a-value-that-was-delivered"

func clientOf(t *testing.T, access Access) corev1client.CoreV1Interface {
	t.Helper()
	config, err := onLoopback.config(t.Context(), access, func() {})
	if err != nil {
		t.Fatal(err)
	}
	return corev1client.NewForConfigOrDie(config)
}

func refusing(status metav1.Status) http.HandlerFunc {
	status.APIVersion, status.Kind, status.Status = "v1", "Status", metav1.StatusFailure
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(int(status.Code))
		_ = json.NewEncoder(w).Encode(status)
	}
}

func TestNoErrorQuotesWhatAMemberSaid(t *testing.T) {
	quote := deliveredValue + " " + secretToken
	for name, test := range map[string]struct {
		answer http.HandlerFunc
		// understood is what callers must still be able to tell.
		understood func(error) bool
	}{
		"a webhook": {
			refusing(metav1.Status{Code: 400, Reason: metav1.StatusReason(quote), Message: `admission webhook "w" denied the request: ` + quote}),
			func(err error) bool { return strings.Contains(err.Error(), "admission") },
		},
		"a namespace that is going": {
			refusing(metav1.Status{Code: 403, Reason: metav1.StatusReasonForbidden, Message: quote, Details: &metav1.StatusDetails{
				Name: quote, Causes: []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause, Message: quote, Field: quote}},
			}}),
			func(err error) bool { return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) },
		},
		"absence, in protobuf": {
			func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "application/vnd.kubernetes.protobuf")
				w.WriteHeader(http.StatusNotFound)
				_ = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme).Encode(&metav1.Status{
					TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: 404, Reason: metav1.StatusReasonNotFound, Message: quote,
				}, w)
			},
			kube.IsGone,
		},
		"a proxy's 404": {
			func(w http.ResponseWriter, _ *http.Request) { http.Error(w, quote, http.StatusNotFound) },
			func(err error) bool { return !kube.IsGone(err) },
		},
		"a proxy's page": {
			func(w http.ResponseWriter, _ *http.Request) { http.Error(w, quote, http.StatusForbidden) },
			apierrors.IsForbidden,
		},
		"a redirect": {
			func(w http.ResponseWriter, r *http.Request) {
				http.Redirect(w, r, "https://127.0.0.1:1/"+deliveredValue, http.StatusFound)
			},
			func(err error) bool { return strings.Contains(err.Error(), "redirects") },
		},
		"no HTTP": {
			func(w http.ResponseWriter, _ *http.Request) {
				conn, _, _ := http.NewResponseController(w).Hijack()
				_, _ = fmt.Fprintf(conn, "%s\r\n\r\n", deliveredValue)
				_ = conn.Close()
			},
			func(err error) bool { return strings.Contains(err.Error(), "the connection fails") },
		},
	} {
		_, err := clientOf(t, serve(t, test.answer)).Namespaces().Create(t.Context(), &corev1.Namespace{}, metav1.CreateOptions{})
		if text := fmt.Sprintf("%v %#v", err, err); err == nil || strings.Contains(text, deliveredValue) || strings.Contains(text, secretToken) || !test.understood(err) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// The writer knows the Secret's values and takes them out. It does not know our token.
func TestTheRefusalOfASecretKeepsItsWordsButNotTheToken(t *testing.T) {
	access := serve(t, refusing(metav1.Status{Code: 400, Message: "a label is missing, says Bearer " + secretToken}))
	_, err := clientOf(t, access).Secrets("shop").Create(t.Context(), &corev1.Secret{}, metav1.CreateOptions{})
	if want := "a label is missing, says Bearer " + sensitive.Redacted; fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestPEMThatWasJoinedOrDamaged(t *testing.T) {
	chain, key, err := cert.GenerateSelfSignedCertKey("client", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	access := serve(t, echo)
	ca := string(access.CA.Reveal())
	access.CA = sensitive.FromString(strings.TrimSpace(string(chain)) + ca)
	access.Certificate, access.Key = sensitive.FromString(strings.ReplaceAll(string(chain), "-----\n-----", "----------")), sensitive.New(key)
	if got, err := caller(t, onLoopback, access)(); !strings.HasSuffix(got, "certificates: 2") {
		t.Errorf("the server saw %q, %v", got, err)
	}
	collected, err := access.kubeconfig("one", "shop", access.Token)
	if theirs, _ := FromKubeconfig(collected, ""); err != nil || string(theirs.CA.Reveal()) != string(chain)+ca {
		t.Errorf("kubectl could not read the CAs of a collected kubeconfig: %v", err)
	}

	access.CA = sensitive.FromString(string(chain) + ca[:100])
	if _, err := caller(t, onLoopback, access)(); err == nil || !strings.Contains(explain(err).Message, "damaged") {
		t.Errorf("got %v", err)
	}
	// A member that the rest of the bundle verifies stays in use.
	access.CA = sensitive.FromString(ca + string(chain[:100]))
	if _, err := caller(t, onLoopback, access)(); err != nil {
		t.Error(err)
	}
}
