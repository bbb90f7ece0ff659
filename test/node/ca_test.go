package node_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const tlsWorkload = `
apiVersion: apps/v1
kind: Deployment
metadata:
  name: %[1]s
  annotations: {keyward.dev/restart-on-change: "true"}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      terminationGracePeriodSeconds: 600
      containers: [{name: app, image: "localhost/tls-%[1]s:1", env: [%[2]s]}]`

// startCAExample runs examples/ca.yaml with no grace period, and with a server and a client that read their Secrets only when they start.
func startCAExample(t *testing.T) (e example, pki user) {
	t.Helper()
	pki = newUser(t, "pki")
	e = example{t: t, server: newUser(t, "shop"), client: newUser(t, "customers"), balancer: newBalancer(t)}
	for _, role := range []string{"tls-server", "tls-client"} {
		must(t, pki.ImportProgram(t.Context(), "localhost/"+role+":1", pki.Built("keyapp"), role, e.url))
	}
	text, err := os.ReadFile(filepath.Join(pki.Root, "examples", "ca.yaml"))
	must(t, err)
	_, err = pki.Kubectl(t.Context(), strings.Replace(string(text), "staged: {}", "staged: {grace: 0s}", 1), "apply", "-f", "-")
	must(t, err)

	fromSecret := func(variable, secret, key string) string {
		return fmt.Sprintf("{name: %s, valueFrom: {secretKeyRef: {name: %s, key: %s}}}, ", variable, secret, key)
	}
	e.server.apply(fmt.Sprintf(tlsWorkload, "server", fromSecret("TLS_CRT", "web", "tls.crt")+fromSecret("TLS_KEY", "web", "tls.key")))
	e.client.apply(fmt.Sprintf(tlsWorkload, "client", fromSecret("BUNDLE", "trust", "ca.bundle.crt")+
		fmt.Sprintf("{name: SERVER_NAME, value: web.shop.svc}, {name: SERVER_ADDRESS, value: %q}", e.passThrough(t))))
	return e, pki
}

// beginStagedRotation returns once the client that trusts only the former root is draining. finish lets it go, and checks the outcome.
func (e example) beginStagedRotation(pki user) (finish func()) {
	e.t.Helper()
	e.awaitSettled()
	formerRoot := e.client.secretNamed("trust")["ca.bundle.crt"]
	release := e.keepDraining(e.t, "client")
	pki.run("keyward rotate root")
	e.client.awaitDraining(1)

	return func() {
		e.t.Helper()
		e.awaitRequests(20, e.client.pods(""))
		e.server.expectRollouts("server", 0)
		release()
		e.client.await(func() error {
			if bytes.Contains(e.client.secretNamed("trust")["ca.bundle.crt"], bytes.TrimSpace(formerRoot)) {
				return fmt.Errorf("the former root is still trusted:\n%s", pki.run("keyward status"))
			}
			return nil
		})
		e.client.run(`kubectl wait deployment/client --timeout=2m --for=jsonpath='{.metadata.annotations.deployment\.kubernetes\.io/revision}'=3`)
		e.awaitSettled()
		e.server.expectRollouts("server", 1)
		e.expectNoFailure("handshakes")
	}
}
