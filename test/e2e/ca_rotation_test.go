package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/test/harness"
)

const (
	rootCA, serverSecret, trustSecret = "~pki/root", "~shop/web", "~customers/trust"

	readsCertificate = "containers: [{name: c, image: i, env: [{name: C, valueFrom: {secretKeyRef: {name: web, key: tls.crt}}}]}]"
	readsTrust       = "containers: [{name: c, image: i, envFrom: [{secretRef: {name: trust}}]}]"
)

// withCAExample applies the example that the page on certificates begins with.
func withCAExample(t *testing.T, flags ...string) *harness.Harness {
	t.Helper()
	h := harness.New(t, flags...)
	h.Apply(h.Example("ca.yaml", "pki", "shop", "customers"))
	h.AwaitReady(managed, serverSecret)
	h.AwaitReady(delivery, "~pki/trust")
	return h
}

// tlsTraffic has every client shake hands with every server, over and over. Each is a pod that keeps
// what it read as it started, or one that starts just now with what a Secret has.
type tlsTraffic struct {
	h        *harness.Harness
	listener net.Listener
	// readers return the Secrets that pods start from.
	readers []func() (data, error)

	mu       sync.Mutex
	pods     map[string]data
	rounds   int
	failures []error
}

func readerOf(h *harness.Harness, path string) func() (data, error) {
	namespace, name, _ := strings.Cut(h.Name(path), "/")
	return func() (data, error) {
		var secret corev1.Secret
		err := h.Client().Get(context.Background(), client.ObjectKey{Namespace: namespace, Name: name}, &secret)
		return harness.DataOf(&secret), err
	}
}

func startTraffic(h *harness.Harness, readers ...func() (data, error)) *tlsTraffic {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(h.T, err)
	traffic := &tlsTraffic{h: h, listener: listener, readers: readers, pods: map[string]data{}}
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		ticker := time.NewTicker(50 * time.Millisecond)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				traffic.round()
			}
		}
	})
	h.T.Cleanup(func() {
		stop()
		running.Wait()
		_ = listener.Close()
	})
	return traffic
}

// round holds the lock, so that no pod is replaced and no stage can end twice between its reads.
func (tr *tlsTraffic) round() {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	all := slices.Collect(maps.Values(tr.pods))
	for _, read := range tr.readers {
		content, err := read()
		if err != nil {
			tr.failures = append(tr.failures, err)
			return
		}
		all = append(all, content)
	}
	for _, server := range all {
		for _, visitor := range all {
			if server["tls.crt"] == "" || visitor["ca.bundle.crt"] == "" {
				continue
			}
			if err := tr.shakeHands(server, visitor["ca.bundle.crt"]); err != nil {
				tr.failures = append(tr.failures, err)
			}
		}
	}
	tr.rounds++
}

func (tr *tlsTraffic) shakeHands(server data, bundle string) error {
	pair, err := tls.X509KeyPair([]byte(server["tls.crt"]), []byte(server["tls.key"]))
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(bundle))
	outgoing, err := net.Dial("tcp", tr.listener.Addr().String())
	if err != nil {
		return err
	}
	defer outgoing.Close()
	incoming, err := tr.listener.Accept()
	if err != nil {
		return err
	}
	defer incoming.Close()
	served := make(chan error, 1)
	go func() { served <- tls.Server(incoming, &tls.Config{Certificates: []tls.Certificate{pair}}).Handshake() }()
	return errors.Join(tls.Client(outgoing, &tls.Config{RootCAs: roots, ServerName: tr.h.Name("web.~shop.svc")}).Handshake(), <-served)
}

// run gives a pod its content. With nil, the pod has ended.
func (tr *tlsTraffic) run(pod string, content data) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.pods[pod] = content
}

// failed makes one more round, and returns every failure so far.
func (tr *tlsTraffic) failed() error {
	tr.round()
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if len(tr.failures) == 0 {
		return nil
	}
	return fmt.Errorf("%d handshakes failed in %d rounds, the first with: %w", len(tr.failures), tr.rounds, tr.failures[0])
}

// awaitStage waits until the root is in a stage, and waits for just as many as there are texts, in order.
func awaitStage(h *harness.Harness, stage v1alpha1.Stage, behind ...string) {
	h.T.Helper()
	h.Eventually(func() error {
		rollout := harness.Get[v1alpha1.ManagedSecret](h, managed, rootCA).Status.Values[0].Rollout
		begins := func(clause, text string) bool { return strings.HasPrefix(clause, h.Name(text)) }
		if rollout == nil || rollout.Stage != stage || !slices.EqualFunc(rollout.WaitingFor, behind, begins) {
			return fmt.Errorf("the rollout is %+v, want %s and %q", rollout, stage, behind)
		}
		return nil
	})
}

// crashBeforePublishing kills Keyward when it has stored the stage that release leads to, and has yet to write the root's Secret.
func crashBeforePublishing(h *harness.Harness, release func()) {
	h.T.Helper()
	writesRoot := func(c harness.Call) bool {
		return c.IsWrite() && strings.HasSuffix(c.Path, h.Name("/namespaces/~pki/secrets/root"))
	}
	h.Proxy.Refuse(http.StatusServiceUnavailable, writesRoot)
	since := time.Now()
	release()
	awaitCall(h, since, writesRoot)
	h.Crash()
	h.Proxy.Intercept(nil)
	h.Start()
}

// rollPod plays a Deployment's controller: once Keyward has restarted it, a new pod comes up and the former one drains.
func rollPod(h *harness.Harness, workload, spec string) {
	h.T.Helper()
	awaitField(h, deployment, workload, func(d *appsv1.Deployment) bool { return d.Spec.Template.Annotations["keyward.dev/restarted-at"] != "" }, true)
	replacePod(h, workload, workload+"-old", spec)
}

func TestNoHandshakeFailsThroughAStagedRotation(t *testing.T) {
	h := withCAExample(t, promptly)
	one := h.Joined("~one", "--restarts", "--allowed-namespaces=~pki", "--create-namespaces")
	h.Patch(managed, rootCA, "{spec: {values: {ca: {rotate: {staged: {grace: 0s}}}}}}")
	h.Patch(delivery, "~pki/trust", "{spec: {to: [{namespaces: {names: [~customers]}, name: trust}, {clusters: {names: [~one]}, name: trust}]}}")
	const far, server = "~pki/far", "~shop/web"
	one.AwaitSecret("~pki/trust", nil)
	running(one.Harness, deployment, far, consuming(readsTrust, ""))
	startPod(one.Harness, far+"-old", of("ReplicaSet", "far-abc"), readsTrust)
	running(h, deployment, server, consuming(readsCertificate, ""))
	startPod(h, server+"-old", of("ReplicaSet", "web-abc"), readsCertificate)
	startPod(h, "~customers/bare", "", readsTrust)

	content := func(h *harness.Harness, path string) data { return harness.DataOf(h.Secret(path)) }
	oldServer, oldTrust := content(h, serverSecret), content(h, trustSecret)
	traffic := startTraffic(h, readerOf(h, serverSecret), readerOf(h, trustSecret), readerOf(one.Harness, "~pki/trust"))
	traffic.run("web-old", oldServer)
	traffic.run("far-old", oldTrust)
	traffic.run("bare", oldTrust)

	printed := make(chan string, 1)
	crashBeforePublishing(h, func() {
		go func() {
			output, err := h.Keyward("rotate", "root", "-n", "~pki", "--wait")
			printed <- fmt.Sprint(output, err)
		}()
	})
	awaitStage(h, v1alpha1.StagePublishing, "Deployment ~pki/far on ~one is rolling", "Pod ~customers/bare may have the former value")
	h.AwaitReady(managed, rootCA, "in the stage Publishing", "Pod ~customers/bare")
	equal(t, "the certificate while the root is published", content(h, serverSecret)["tls.crt"], oldServer["tls.crt"])
	refusal, _ := h.Keyward("rotate", "root", "-n", "~pki")
	if !strings.Contains(refusal, "is still rotating ca to revision 2, stage 1 of 2") {
		t.Errorf("a second request printed: %s", refusal)
	}
	bothRoots := content(one.Harness, "~pki/trust")
	traffic.run("far-new", bothRoots)
	rollPod(one.Harness, far, readsTrust)
	traffic.run("far-old", nil)
	endPod(one.Harness, far+"-old")
	awaitStage(h, v1alpha1.StagePublishing, "Pod ~customers/bare")

	traffic.run("bare", nil)
	crashBeforePublishing(h, func() { endPod(h, "~customers/bare") })
	awaitStage(h, v1alpha1.StageReissuing, "Deployment ~shop/web is rolling")
	newServer := content(h, serverSecret)
	traffic.run("web-new", newServer)
	rollPod(h, server, readsCertificate)
	h.Crash()
	h.Start()
	awaitStage(h, v1alpha1.StageReissuing, "Deployment ~shop/web waits for its former pods to end")
	files := data{"old.crt": oldServer["tls.crt"], "new.crt": newServer["tls.crt"], "both.crt": bothRoots["ca.bundle.crt"]}
	tool(t, files, "openssl verify -x509_strict -purpose sslserver -CAfile both.crt old.crt new.crt")
	equal(t, "the bundle while certificates are reissued", content(h, trustSecret), bothRoots)

	traffic.run("web-old", nil)
	crashBeforePublishing(h, func() { endPod(h, server+"-old") })
	awaitStage(h, v1alpha1.StageDone)
	newRoot := content(h, rootCA)["ca.crt"]
	h.AwaitSecret(serverSecret, has("tls.bundle.crt", newRoot))
	one.AwaitSecret("~pki/trust", has("ca.bundle.crt", newRoot))
	files["root.crt"] = newRoot
	tool(t, files, "openssl verify -x509_strict -purpose sslserver -CAfile root.crt new.crt")
	must(t, traffic.failed())
	if traffic.shakeHands(oldServer, newRoot) == nil {
		t.Error("the old root's certificate is still trusted")
	}

	want := h.Name(`...
rotating ca to revision 2, stage 1 of 2, publishing the new root: waiting for 2: Deployment ~pki/far on ~one is rolling...
...
rotating ca to revision 2, stage 2 of 2, reissuing the certificates: waiting for 1: Deployment ~shop/web ...
...
managedsecret/root rotated
...
<nil>`)
	if got := <-printed; !agrees(got, want) {
		t.Errorf("rotate --wait printed:\n%s", got)
	}
}

func TestWithoutStagesAHandshakeFails(t *testing.T) {
	h := withCAExample(t)
	h.Patch(managed, rootCA, "{spec: {values: {ca: {rotate: {staged: null}}}}}")
	before := harness.DataOf(h.Secret(serverSecret))
	traffic := startTraffic(h, readerOf(h, serverSecret), readerOf(h, trustSecret))
	traffic.run("client", harness.DataOf(h.Secret(trustSecret)))
	must(t, traffic.failed())

	prints(h, "rotate root -n ~pki")
	awaitChange(h, serverSecret, "tls.crt", before)
	if _, isUnknown := errors.AsType[x509.UnknownAuthorityError](traffic.failed()); !isUnknown {
		t.Errorf("the client with the former bundle has not rejected the new certificate: %v", traffic.failed())
	}
}

func TestThePageOnCertificatesBeginsWithTheExample(t *testing.T) {
	page, err := os.ReadFile(harness.Path("docs/guides/certificates.md"))
	must(t, err)
	example, err := os.ReadFile(harness.Path("examples/ca.yaml"))
	must(t, err)
	_, block, _ := strings.Cut(string(page), "```yaml\n")
	block, _, _ = strings.Cut(block, "```")
	if block == "" || !strings.Contains(string(example), block) {
		t.Errorf("examples/ca.yaml does not have:\n%s", block)
	}
}
