package node_test

import (
	"testing"
	"time"
)

const waitsForItsSecret = `
apiVersion: v1
kind: Pod
metadata: {name: early}
spec:
  containers: [{name: app, image: IDLE_IMAGE, volumeMounts: [{name: keys, mountPath: /keys}]}]
  volumes: [{name: keys, secret: {secretName: access}}]
`

// This is what happens when a workload and its ManagedSecret are applied together.
func TestAPodThatWaitedForItsSecretIsCurrent(t *testing.T) {
	u := newUser(t, "early")
	t.Parallel()
	u.createNamespace()
	u.apply(waitsForItsSecret)
	// Kubernetes records whole seconds, and the pod must be the older by those.
	time.Sleep(time.Until(u.pods("")[0].CreationTimestamp.Add(time.Second)))
	u.createAccess("{until: Unused, max: 1h}")
	u.run("kubectl wait pod/early --for=condition=Ready --timeout=2m")
	must(t, mentions(u.run("keyward trace access"), "Pod early/early  current"))
}
