package kubernetes

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/testbed"
)

var loopback = egress.Network{LoopbackOnly: true}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func wantProblem(t *testing.T, err error, reason problem.Reason, says string) {
	t.Helper()
	if !problem.Is(err, reason) || errors.Is(err, store.ErrNotFound) || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), storetest.Canary) {
		t.Fatalf("got %v, want %s with %q", err, reason, says)
	}
}

// cluster is a real control plane.
type cluster struct {
	*testbed.Cluster
	core *corev1client.CoreV1Client
	// plainURL leads to the API server without TLS, as a storetest.Proxy needs.
	plainURL string
}

func startCluster(t *testing.T) *cluster {
	root, err := testbed.Root()
	must(t, err)
	if _, err := os.Stat(filepath.Join(root, "bin", "controlplane")); testing.Short() || err != nil && os.Getenv("CI") != "true" {
		t.Skip("this needs the control plane, which `make test` builds")
	}
	started, err := testbed.Start(t.Context(), testbed.Options{Dir: t.TempDir()})
	must(t, err)
	t.Cleanup(started.Stop)
	core, err := corev1client.NewForConfig(started.Config)
	must(t, err)

	target, err := url.Parse(started.Config.Host)
	must(t, err)
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(started.Config))
	must(t, err)
	plain := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: transport})
	t.Cleanup(plain.Close)
	return &cluster{Cluster: started, core: core, plainURL: plain.URL}
}

func (c *cluster) admin() Access {
	return Access{Server: c.Config.Host, CA: c.Config.CAData, Token: sensitive.FromString(c.Config.BearerToken)}
}

func connect(t *testing.T, access Access, namespace string) *Client {
	t.Helper()
	client, err := New(Config{Access: access, Namespace: namespace, Network: loopback})
	must(t, err)
	t.Cleanup(func() { client.Close(context.Background()) })
	return client
}

// namespace makes one, and returns its name and its Secrets.
func (c *cluster) namespace(t *testing.T) (string, corev1client.SecretInterface) {
	t.Helper()
	name := storetest.NewKey()
	must(t, errorOf(c.core.Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})))
	return name, c.core.Secrets(name)
}

// serve returns a client of a server of our own.
func serve(t *testing.T, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return connect(t, Access{Server: server.URL, Token: sensitive.FromString("token")}, "shop")
}
