package accounts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/produce/account/job"
	"keyward.dev/keyward/test/harness"
)

const vendorToken = "the-vendors-admin-token"

// keyVendor is the service that the guide's script calls. Its one user can have several keys.
type keyVendor struct {
	mu     sync.Mutex
	keys   sets.Set[string]
	isDown bool
}

func (v *keyVendor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	key, _ := io.ReadAll(r.Body)
	v.mu.Lock()
	defer v.mu.Unlock()
	isAdmin := r.Header.Get("Authorization") == "Bearer "+vendorToken
	status := http.StatusNoContent
	switch call := r.Method + " " + r.URL.Path; {
	case v.isDown:
		status = http.StatusServiceUnavailable
	case call == "PUT /users/shop/keys" && isAdmin:
		v.keys.Insert(string(key))
	case call == "DELETE /users/shop/keys" && isAdmin:
		v.keys.Delete(string(key))
	case call != "POST /users/shop/login" || !v.keys.Has(string(key)):
		status = http.StatusUnauthorized
	}
	w.WriteHeader(status)
}

func (v *keyVendor) change(change func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	change()
}

// jobRunner plays the Job controller and the kubelet. It runs a Job's command on this machine.
type jobRunner struct {
	h         *harness.Harness
	namespace string

	mu sync.Mutex
	// ran has the action of each pod. While isPaused, no pod starts.
	ran      []string
	isPaused bool
}

func (r *jobRunner) pause(isPaused bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.isPaused = isPaused
}

func (r *jobRunner) takeActions() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	actions := strings.Join(r.ran, " ")
	r.ran = nil
	return actions
}

func (r *jobRunner) runPending(ctx context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var jobs batchv1.JobList
	if r.isPaused || r.h.Client().List(ctx, &jobs, client.InNamespace(r.namespace)) != nil {
		return
	}
	for _, pending := range jobs.Items {
		if len(pending.Status.Conditions) == 0 && pending.DeletionTimestamp == nil {
			r.run(ctx, &pending)
		}
	}
}

// run does nothing while a Secret of the pod is missing.
func (r *jobRunner) run(ctx context.Context, pending *batchv1.Job) {
	container := pending.Spec.Template.Spec.Containers[0]
	cmd := exec.CommandContext(ctx, container.Command[0], container.Command[1:]...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	for _, variable := range container.Env {
		if from := variable.ValueFrom; from != nil {
			var secret corev1.Secret
			if r.h.Client().Get(ctx, client.ObjectKey{Namespace: r.namespace, Name: from.SecretKeyRef.Name}, &secret) != nil {
				return
			}
			variable.Value = string(secret.Data[from.SecretKeyRef.Key])
		}
		cmd.Env = append(cmd.Env, variable.Name+"="+variable.Value)
	}
	r.ran = append(r.ran, container.Env[0].Value)

	now := metav1.Now()
	status := batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1, Conditions: []batchv1.JobCondition{
		{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue}, {Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
	}}
	if cmd.Run() != nil {
		target := batchv1.JobCondition{
			Type: batchv1.JobFailureTarget, Status: corev1.ConditionTrue, Reason: batchv1.JobReasonPodFailurePolicy,
			Message: fmt.Sprintf("Container main for pod %s/pod failed with exit code %d matching FailJob rule at index 0", r.namespace, cmd.ProcessState.ExitCode()),
		}
		failed := target
		failed.Type = batchv1.JobFailed
		status = batchv1.JobStatus{StartTime: &now, Failed: 1, Conditions: []batchv1.JobCondition{target, failed}}
	}
	pending.Status = status
	if err := r.h.Client().Status().Update(ctx, pending); client.IgnoreNotFound(err) != nil && ctx.Err() == nil {
		r.h.T.Errorf("finishing a Job: %v", err)
	}
}

// temporarySecrets returns those that exist now.
func (r *jobRunner) temporarySecrets() []corev1.Secret {
	var secrets corev1.SecretList
	must(r.h.T, r.h.Client().List(r.h.T.Context(), &secrets, client.InNamespace(r.namespace), client.HasLabels{job.Label}))
	return secrets.Items
}

func TestJobsChangeAKeyAtAVendor(t *testing.T) {
	const managed, key = "managedsecret", "~shop/api-key"
	if _, err := exec.LookPath("curl"); err != nil {
		harness.Require(t, err)
	}
	h := harness.Alone(t, "--account-jobs", "--restarts=false")
	vendor := &keyVendor{keys: sets.New[string]()}
	server := httptest.NewServer(vendor)
	h.AfterChecks(server.Close)
	runner := &jobRunner{h: h, namespace: h.Name("~shop")}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { wait.UntilWithContext(ctx, runner.runPending, 50*time.Millisecond) })
	h.AfterChecks(func() {
		cancel()
		running.Wait()
	})
	// settled returns the published key once the vendor has no other, and nothing is left of the Jobs.
	settled := func(former string) (published string) {
		t.Helper()
		published = string(h.AwaitSecret(key, func(s *corev1.Secret) bool { return string(s.Data["login.password"]) != former }).Data["login.password"])
		awaitJobPhase(h, key, "Settled")
		vendor.change(func() { equal(t, "whether the vendor has just that key", vendor.keys.Equal(sets.New(published)), true) })
		equal(t, "the Jobs and Secrets that are left", len(h.List("jobs.batch"))+len(runner.temporarySecrets()), 0)
		return published
	}

	page, err := os.ReadFile(harness.Path("docs/guides/databases/job.md"))
	must(t, err)
	example := strings.NewReplacer("namespace: shop", "namespace: ~shop", "https://vendor.example.test", server.URL,
		// With no rights on pods, nothing shows that the former key is unused.
		"{every: 30d}", "{every: 30d, keepPrevious: {until: RolledOut, grace: 0s}}",
	).Replace(strings.TrimPrefix(strings.Split(string(page), "```")[1], "yaml"))
	h.Namespace("~shop")
	h.Object("secret", "~shop/vendor-admin", "stringData: {token: "+vendorToken+"}")
	h.Apply(example)
	h.Start("--compat=", "--restarts=false")
	h.AwaitNotReady(managed, key, "NotPermitted", "--account-jobs")
	h.Stop()

	// Keyward is killed while its first Job waits, and no delivery gets that Job's Secret.
	runner.pause(true)
	h.Start("--compat=", "--restarts=false", "--account-jobs")
	var temporary string
	h.Eventually(func() error {
		secrets := runner.temporarySecrets()
		if len(secrets) == 0 {
			return errors.New("there is no temporary Secret")
		}
		temporary = secrets[0].Name
		return nil
	})
	h.Object("secretdelivery", "~shop/copy", "spec: {source: {name: "+temporary+"}, to: [{namespaces: {names: [~shop]}, name: copy}]}")
	h.AwaitNotReady("secretdelivery", "~shop/copy", "InvalidSource")
	h.Delete("secretdelivery", "~shop/copy")
	h.Crash()
	runner.pause(false)
	h.Start()
	first := settled("")
	equal(t, "the first Jobs", runner.takeActions(), "set check")

	// While the vendor is away nothing new is published, and the rotation then carries on.
	vendor.change(func() { vendor.isDown = true })
	h.Patch(managed, key, `{metadata: {annotations: {keyward.dev/rotate: "1"}}}`)
	h.AwaitNotReady(managed, key, "AccountError", "exit code 1")
	equal(t, "whether the key has stayed", string(h.Secret(key).Data["login.password"]) == first, true)
	vendor.change(func() { vendor.isDown = false })
	second := settled(first)
	equal(t, "the Jobs of a rotation", strings.Join(slices.Compact(strings.Fields(runner.takeActions())), " "), "set check retire set check")

	// The vendor loses the key, and a check that is asked for has it set again.
	vendor.change(func() { vendor.keys.Clear() })
	h.Patch(managed, key, `{metadata: {annotations: {keyward.dev/refresh: "1"}}}`)
	h.AwaitEvent(key, "LoginRestored")
	equal(t, "whether the key is the same", settled(first) == second, true)
}

func awaitJobPhase(h *harness.Harness, path string, phase v1alpha1.AccountPhase) {
	h.T.Helper()
	h.Eventually(func() error {
		h.Settle()
		values := harness.Get[v1alpha1.ManagedSecret](h, "managedsecret", path).Status.Values
		if len(values) == 0 || values[0].Account.Phase != phase {
			return fmt.Errorf("the account is not %s", phase)
		}
		return nil
	})
}
