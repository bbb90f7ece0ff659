package node_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/test/node"
)

// user works in one namespace, in which the ManagedSecret "access" has the value "key". Any error ends the test.
type user struct {
	*node.Node
	t         *testing.T
	namespace string
}

// newUser has the namespace deleted when the test ends.
func newUser(t *testing.T, namespace string) user {
	t.Helper()
	u := user{node.Get(t), t, namespace}
	t.Cleanup(func() {
		if t.Failed() {
			u.logState()
		}
		_, err := u.Kubectl(context.Background(), "", "delete", "namespace", namespace, "--wait=false", "--ignore-not-found")
		must(t, err)
	})
	return u
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (u user) await(check func() error) {
	u.t.Helper()
	must(u.t, node.Await(u.t.Context(), check))
}

// run runs kubectl or keyward in the user's namespace.
func (u user) run(line string) string {
	u.t.Helper()
	output, err := u.Shell(u.t.Context(), line+" -n "+u.namespace)
	must(u.t, err)
	return output
}

func (u user) apply(manifests string) {
	u.t.Helper()
	_, err := u.Kubectl(u.t.Context(), strings.ReplaceAll(manifests, "IDLE_IMAGE", node.IdleImage), "apply", "-n", u.namespace, "-f", "-")
	must(u.t, err)
}

// createNamespace returns when pods can be created in it.
func (u user) createNamespace() {
	u.t.Helper()
	u.run("kubectl create namespace " + u.namespace)
	u.run("kubectl wait serviceaccount/default --for=create --timeout=2m")
}

// createAccess returns when the Secret exists.
func (u user) createAccess(keepPrevious string) {
	u.t.Helper()
	u.apply(`
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: access}
spec: {values: {key: {password: {}, rotate: {keepPrevious: ` + keepPrevious + `}}}}`)
	u.run("kubectl wait managedsecret/access --for=condition=Ready --timeout=2m")
}

func (u user) secret() map[string][]byte {
	u.t.Helper()
	return u.secretNamed("access")
}

func (u user) secretNamed(name string) map[string][]byte {
	u.t.Helper()
	secret, err := u.Client.CoreV1().Secrets(u.namespace).Get(u.t.Context(), name, metav1.GetOptions{})
	must(u.t, err)
	return secret.Data
}

func (u user) expectFormerKey(when string) {
	u.t.Helper()
	if u.secret()["key.previous"] == nil {
		u.t.Fatalf("the former key was dropped %s", when)
	}
}

func (u user) awaitFormerKeyDropped() {
	u.t.Helper()
	u.await(func() error {
		if u.secret()["key.previous"] != nil {
			return fmt.Errorf("the former key is still published, and the rotation waits for %q", u.waitingFor())
		}
		return nil
	})
}

// waitingFor returns what the ManagedSecret's status says that its rotation waits for, one on each line.
func (u user) waitingFor() string {
	u.t.Helper()
	path := "/apis/keyward.dev/v1alpha1/namespaces/" + u.namespace + "/managedsecrets/access"
	text, err := u.Client.CoreV1().RESTClient().Get().AbsPath(path).DoRaw(u.t.Context())
	must(u.t, err)
	var object v1alpha1.ManagedSecret
	must(u.t, json.Unmarshal(text, &object))
	if len(object.Status.Values) == 0 || object.Status.Values[0].Rollout == nil {
		return ""
	}
	return strings.Join(object.Status.Values[0].Rollout.WaitingFor, "\n")
}

func (u user) awaitWaitingFor(parts ...string) {
	u.t.Helper()
	u.await(func() error { return mentions(u.waitingFor(), parts...) })
}

func mentions(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("want %q in:\n%s", part, text)
		}
	}
	return nil
}

func (u user) pods(selector string) []corev1.Pod {
	u.t.Helper()
	pods, err := u.Pods(u.t.Context(), u.namespace, selector)
	must(u.t, err)
	return pods
}

func (u user) awaitRollout(deployment string) {
	u.t.Helper()
	must(u.t, u.AwaitRollout(u.t.Context(), u.namespace, deployment))
}

// expectRollouts goes by Kubernetes' own count, less the Deployment's creation.
func (u user) expectRollouts(name string, want int) {
	u.t.Helper()
	u.awaitRollout(name)
	deployment, err := u.Client.AppsV1().Deployments(u.namespace).Get(u.t.Context(), name, metav1.GetOptions{})
	must(u.t, err)
	if revision := deployment.Annotations["deployment.kubernetes.io/revision"]; revision != fmt.Sprint(want+1) {
		u.t.Errorf("the Deployment %s has revision %s, and should have rolled %d times", name, revision, want)
	}
}

func (u user) logState() {
	for _, command := range []string{"keyward status", "kubectl get pods", "kubectl get events"} {
		// The test's own context has ended by now.
		output, _ := u.Shell(context.Background(), command+" -n "+u.namespace)
		u.t.Logf("%s:\n%s", command, output)
	}
}

// awaitRestarted returns when a pod's container runs for the second time.
func (u user) awaitRestarted(pod string) {
	u.t.Helper()
	u.run("kubectl wait pod/" + pod + " --timeout=2m --for=jsonpath='{.status.containerStatuses[0].restartCount}'=1")
	u.run("kubectl wait pod/" + pod + " --timeout=2m --for=condition=Ready")
}

// reinstall changes the chart's values until the test ends. Only a test that runs alone may call it.
func (u user) reinstall(settings ...string) {
	u.t.Helper()
	// Replacing both replicas at once halves the wait.
	_, err := u.Kubectl(u.t.Context(), "", "patch", "deployment/keyward", "-n", node.SystemNamespace,
		"-p", `{"spec": {"strategy": {"rollingUpdate": {"maxSurge": "100%"}}}}`)
	must(u.t, err)
	u.t.Cleanup(func() { must(u.t, u.Install(context.Background())) })
	must(u.t, u.Install(u.t.Context(), settings...))
}
