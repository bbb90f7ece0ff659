package node_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"keyward.dev/keyward/internal/rollout/pods"
)

// notRestarted has a reader of each kind that Keyward leaves running.
const notRestarted = `
apiVersion: v1
kind: Pod
metadata: {name: bare}
spec:
  containers: [{name: app, image: IDLE_IMAGE, envFrom: [{secretRef: {name: access}}]}]
---
apiVersion: v1
kind: Pod
metadata: {name: crashing}
spec:
  containers: [{name: app, image: IDLE_IMAGE, envFrom: [{secretRef: {name: access}}]}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: report}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: app, image: IDLE_IMAGE, envFrom: [{secretRef: {name: access}}]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: mounted}
spec:
  selector: {matchLabels: {app: mounted}}
  template:
    metadata: {labels: {app: mounted}}
    spec:
      containers:
      - name: app
        image: IDLE_IMAGE
        volumeMounts: [{name: keys, mountPath: /key, subPath: key}, {name: keys, mountPath: /keys}]
      volumes: [{name: keys, secret: {secretName: access}}]
`

func TestUnusedWaitsForPodsThatNothingRestarts(t *testing.T) {
	u := newUser(t, "unused")
	t.Parallel()
	u.createNamespace()
	u.createAccess("{until: Unused, grace: 0s, max: 1h}")
	u.apply(notRestarted)
	u.awaitRollout("mounted")
	u.run("kubectl wait job/report --for=jsonpath={.status.ready}=1 --timeout=2m")
	u.run("kubectl wait pods --all --for=condition=Ready --timeout=2m")
	job, mounted := u.pods("job-name=report")[0].Name, u.pods("app=mounted")[0].Name

	u.run("keyward rotate access")
	u.expectHolders("Pod unused/bare", "Pod unused/crashing", "Job unused/report", "Deployment unused/mounted")
	surelyNewFrom := time.Now().Add(pods.StartMargin + time.Second)
	for _, report := range []string{u.waitingFor(), u.run("keyward trace access")} {
		must(t, mentions(report, job, mounted, "a subPath mount is never refreshed"))
	}

	keys := u.secret()
	u.await(func() error { return u.expectInProcess(mounted, "root/keys/key", keys["key"]) })
	must(t, u.expectInProcess(mounted, "root/key", keys["key.previous"]))

	// Keyward doubts a container that starts just after a change, so only the clock can say when to go on.
	time.Sleep(time.Until(surelyNewFrom))
	must(t, u.Kill(t.Context(), u.namespace, "crashing"))
	u.awaitRestarted("crashing")
	must(t, u.expectInProcess("crashing", "environ", append([]byte("key="), keys["key"]...)))
	u.expectHolders("Pod unused/bare", "Job unused/report", "Deployment unused/mounted")

	u.run("kubectl delete pod bare")
	u.expectHolders("Job unused/report", "Deployment unused/mounted")

	// The program ends with success, so the Job is complete and its pod stays.
	process, err := u.ProcessOf(t.Context(), u.namespace, job)
	must(t, err)
	must(t, syscall.Kill(process, syscall.SIGTERM))
	u.expectHolders("Deployment unused/mounted")

	u.run("kubectl rollout restart deployment/mounted")
	u.awaitFormerKeyDropped()
}

// expectHolders waits until the status and `keyward trace` name just these workloads, and demands that the former key is kept for them.
func (u user) expectHolders(workloads ...string) {
	u.t.Helper()
	u.await(func() error {
		return errors.Join(namesOnly(u.waitingFor(), workloads), namesOnly(u.run("keyward trace access"), workloads))
	})
	u.expectFormerKey(fmt.Sprintf("while %q had it", workloads))
}

func namesOnly(report string, workloads []string) error {
	holders := slices.DeleteFunc(strings.Split(report, "\n"), func(line string) bool { return !strings.Contains(line, "may have the former value") })
	if len(holders) != len(workloads) {
		return fmt.Errorf("want only %q to have the former value in:\n%s", workloads, report)
	}
	return mentions(strings.Join(holders, "\n"), workloads...)
}

// expectInProcess looks at what a container really has, in a file under its process's folder in /proc.
func (u user) expectInProcess(pod, file string, want []byte) error {
	process, err := u.ProcessOf(u.t.Context(), u.namespace, pod)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", process, file))
	if err == nil && !bytes.Contains(content, want) {
		return fmt.Errorf("pod %s has another key in %s", pod, file)
	}
	return err
}
