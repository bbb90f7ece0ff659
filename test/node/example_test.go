package node_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// example is examples/rollout.yaml, with real programs behind the names of its images.
type example struct {
	*balancer
	t              *testing.T
	server, client user
}

// prepareExample makes the images. The suffix goes on their tags and on the namespaces, so that copies can run side by side.
func prepareExample(t *testing.T, suffix string) example {
	t.Helper()
	e := example{t: t, server: newUser(t, "api"+suffix), client: newUser(t, "checkout"+suffix)}
	e.balancer = newBalancer(t)
	for _, role := range []string{"server", "client"} {
		image := fmt.Sprintf("%s.example.test/%s:1%s", role, role, suffix)
		must(t, e.server.ImportProgram(t.Context(), image, e.server.Built("keyapp"), role, e.url))
	}
	return e
}

// startExampleWithNoGrace runs a copy that leaves no room for error. The former key
// goes as soon as Keyward thinks it unused, and a pod may drain for ten minutes.
func startExampleWithNoGrace(t *testing.T, suffix string) example {
	t.Helper()
	e := prepareExample(t, suffix)
	text, err := os.ReadFile(filepath.Join(e.server.Root, "examples", "rollout.yaml"))
	must(t, err)
	manifests := string(text)
	for pattern, replacement := range map[string]string{
		`\b(api|checkout)\b`: "${0}" + suffix,
		`image: \S+`:         "${0}" + suffix,
		`grace: \w+`:         "grace: 0s",
		`( +)containers:`:    "${1}terminationGracePeriodSeconds: 600\n${0}",
	} {
		edited := regexp.MustCompile(pattern).ReplaceAllString(manifests, replacement)
		if edited == manifests {
			t.Fatalf("the example has nothing like %s", pattern)
		}
		manifests = edited
	}
	_, err = e.server.Kubectl(t.Context(), manifests, "apply", "-f", "-")
	must(t, err)
	e.awaitSettled()
	return e
}

// awaitSettled returns when no pod is coming or going, and all are at work.
func (e example) awaitSettled() {
	e.t.Helper()
	e.server.awaitRollout("server")
	e.client.awaitRollout("client")
	e.awaitRequests(10, append(e.server.pods(""), e.client.pods("")...))
}

// awaitRequests returns when each pod has had a part in so many more requests that succeed.
func (e example) awaitRequests(more int, pods []corev1.Pod) {
	e.t.Helper()
	want := map[string]int{}
	for _, pod := range pods {
		want[pod.Name] = e.answeredFor(pod.Name) + more
	}
	e.server.await(func() error {
		for pod := range want {
			if got := e.answeredFor(pod); got < want[pod] {
				_, failures := e.results()
				return fmt.Errorf("pod %s has had %d good requests, and not %d; %d have failed", pod, got, want[pod], len(failures))
			}
		}
		return nil
	})
}

// expectCleanRotation demands that no request has failed, and that each workload has rolled once.
func (e example) expectCleanRotation() {
	e.t.Helper()
	e.awaitSettled()
	e.server.expectRollouts("server", 1)
	e.client.expectRollouts("client", 1)
	e.expectNoFailure("requests")
}

func (e example) expectNoFailure(attempts string) {
	e.t.Helper()
	count, failures := e.results()
	e.t.Logf("%d of %d %s failed", len(failures), count, attempts)
	if len(failures) > 0 {
		e.t.Fatalf("the first of them:\n%s", strings.Join(failures[:min(len(failures), 5)], "\n"))
	}
}
