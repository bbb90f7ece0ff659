package node_test

import (
	"fmt"
	"testing"
)

// startOptedIn runs a workload named "app" that reads the key and has opted in to restarts. fields go in its spec.
func (u user) startOptedIn(kind, fields string) {
	u.t.Helper()
	u.createNamespace()
	u.createAccess("{until: RolledOut, grace: 0s, max: 1h}")
	u.apply(fmt.Sprintf(`
apiVersion: apps/v1
kind: %s
metadata:
  name: app
  annotations: {keyward.dev/restart-on-change: "true"}
spec:
  %s
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec:
      containers: [{name: app, image: IDLE_IMAGE, envFrom: [{secretRef: {name: access}}]}]`, kind, fields))
	u.run("kubectl rollout status --timeout=2m " + kind + "/app")
	u.await(func() error {
		_, err := u.Shell(u.t.Context(), "keyward status --check -n "+u.namespace)
		return err
	})
}

// awaitAnotherRestart has Keyward roll a workload in a new namespace. That takes a leader who has caught up, and a
// whole quiet period. So a rollout that was due before the call has begun by its end, and a test can say that there was none.
func awaitAnotherRestart(t *testing.T, namespace string) {
	t.Helper()
	u := newUser(t, namespace)
	u.startOptedIn("Deployment", "replicas: 1")
	u.run("keyward rotate access --wait --timeout=2m")
}
