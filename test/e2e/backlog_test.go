package e2e

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/test/harness"
)

func TestAStartRepairsEditedCopiesAndReadsNoneByItself(t *testing.T) {
	h := withShop(t)
	h.Object("configmap", db, "data: {host: db.example.test}")
	// The copies share a namespace, so that what other tests have left in the cluster cannot make a list seem too costly.
	var destinations []string
	for i := range 25 {
		destinations = append(destinations, fmt.Sprintf("{name: copy-%d, namespaces: {names: [~shop]}}", i))
	}
	deliveries := map[string]string{"Secret": "~data/secrets", "ConfigMap": "~data/configmaps"}
	for kind, name := range deliveries {
		spec := fmt.Sprintf("spec: {source: {kind: %s, name: db}, to: [%s]}", kind, strings.Join(destinations, ", "))
		h.Kubectl(h.Manifest(delivery, name, spec), "apply", "-f", "-")
	}
	for _, name := range deliveries {
		h.AwaitReady(delivery, name)
	}

	var started time.Time
	h.WhileDown(func() {
		h.Kubectl("", "patch", "-n", "~shop", "secret/copy-3", "secret/copy-24", "-p", `{"stringData":{"password":"edited"}}`)
		h.Kubectl("", "patch", "-n", "~shop", "configmap/copy-7", "-p", `{"data":{"host":"edited"}}`)
		started = time.Now()
	})
	h.AwaitData("~shop/copy-3", first)
	h.AwaitData("~shop/copy-24", first)
	h.Eventually(func() error {
		if host := harness.Get[corev1.ConfigMap](h, "configmap", "~shop/copy-7").Data["host"]; host != "db.example.test" {
			return fmt.Errorf("the copy has the host %q", host)
		}
		return nil
	})
	h.Settle()
	for _, name := range deliveries {
		h.AwaitReady(delivery, name)
	}

	calls := map[string]int{}
	for _, call := range h.Proxy.Since(started, func(c harness.Call) bool { return strings.HasPrefix(path.Base(c.Path), "copy-") }) {
		calls[call.Method]++
	}
	equal(t, "the calls for single copies", calls, map[string]int{http.MethodPatch: 3})
}
