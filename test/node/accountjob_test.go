package node_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"keyward.dev/keyward/test/node"
)

const accountJobManifests = `
apiVersion: batch/v1
kind: CronJob
metadata:
  name: vendor
  annotations: {keyward.dev/run-for: access, keyward.dev/usernames: shop}
spec:
  suspend: true
  schedule: "@yearly"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "localhost/vendor-job:1"}]}}}}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: access}
spec:
  values:
    login:
      account: {job: {cronJob: vendor, username: shop}}
      rotate: {keepPrevious: {until: Unused, grace: 0s}}`

// vendor has the keys that work. The path of a request is the Job's action, and its body the key.
type vendor struct{ keys sync.Map }

func (v *vendor) accepts(key []byte) bool {
	_, works := v.keys.Load(string(key))
	return works
}

func (v *vendor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	key, err := io.ReadAll(r.Body)
	switch {
	case err != nil:
		w.WriteHeader(http.StatusBadRequest)
	case r.URL.Path == "/set":
		v.keys.Store(string(key), true)
	case r.URL.Path == "/retire":
		v.keys.Delete(string(key))
	case !v.accepts(key):
		w.WriteHeader(http.StatusUnauthorized)
	}
}

// The account settles only if the exit code for a refusal has come through Kubernetes' own Job controller.
func TestRealJobsRotateAnAccount(t *testing.T) {
	u := newUser(t, "vendor")
	t.Parallel()
	listener, err := net.Listen("tcp", node.IP+":0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	var v vendor
	go func() { _ = http.Serve(listener, &v) }()
	must(t, u.ImportProgram(t.Context(), "localhost/vendor-job:1", u.Built("keyapp"), "vendor-job", "http://"+listener.Addr().String()))
	u.createNamespace()
	u.apply(accountJobManifests)
	u.run("kubectl wait managedsecret/access --for=condition=Ready --timeout=2m")
	former := u.secret()["login.password"]

	u.run("keyward rotate access --wait --timeout=3m")
	u.run("kubectl wait managedsecret/access --timeout=3m --for=jsonpath='{.status.values[0].account.phase}'=Settled")
	if current := u.secret()["login.password"]; !v.accepts(current) || v.accepts(former) {
		t.Errorf("the vendor accepts the published key: %v, and the former one: %v", v.accepts(current), v.accepts(former))
	}
	u.await(func() error {
		if left := strings.Fields(u.run("kubectl get jobs,pods,secrets -o name")); len(left) != 2 {
			return fmt.Errorf("more than the Secret and its ledger are left: %v", left)
		}
		return nil
	})
}
