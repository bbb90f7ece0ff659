package job_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/kubetest"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/account/job"
)

const (
	// podTime is how long each pod runs.
	podTime = 10 * time.Second
	// These stand in for exit codes: the pod never ends, or it is evicted.
	hangs   = -1
	evicted = -2
)

// jobRef has the name that stored Jobs have, so it must not change.
var jobRef = kube.Ref{Kind: "Job", Namespace: "shop", Name: "vendor-697ad6ef247b"}

func login(username, password string) account.Login {
	return account.Login{Username: username, Password: sensitive.FromString(password)}
}

var (
	older   = login("app", "older-password")
	former  = login("app", "former-password")
	current = login("app", "current-password")
)

// world is an API server in memory, with a Job controller whose pods exit as the test says.
type world struct {
	*testing.T
	*kubetest.Server
	account job.Account
	cluster job.Cluster

	mu       sync.Mutex
	exitCode func(action string) int
	// ran describes each pod that has started. secrets names each Secret that was to be created.
	ran     []string
	secrets []kube.Ref
	// fault, unless nil, sees each call first.
	fault func(kubetest.Call) error
}

func inWorld(t *testing.T, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{
			T: t, Server: kubetest.NewServer(t), exitCode: func(string) int { return 0 },
			account: job.Account{Namespace: "shop", Owner: "key", CronJob: "vendor", Username: "app", Timeout: time.Minute},
		}
		api, err := client.New(w.Config(), client.Options{Mapper: testrestmapper.TestOnlyStaticRESTMapper(scheme.Scheme)})
		if err != nil {
			t.Fatal(err)
		}
		w.cluster = job.Cluster{Live: api, Writer: api, Secrets: w.Watch(t.Context(), kube.Options{})}
		w.putCronJob(func(*batchv1.CronJob) {})
		w.Intercept(w.see)
		go w.runPods()
		test(w)
	})
}

func (w *world) see(_ context.Context, call kubetest.Call) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if call.Method == http.MethodPost && call.Ref.Kind == kube.Secret {
		w.secrets = append(w.secrets, call.Ref)
	}
	if w.fault != nil {
		return w.fault(call)
	}
	return nil
}

func (w *world) locked(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *world) exitWith(code int) {
	w.locked(func() { w.exitCode = func(string) int { return code } })
}

func (w *world) putCronJob(change func(*batchv1.CronJob)) {
	cronJob := &batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{
		Namespace: "shop", Name: "vendor", Annotations: map[string]string{v1alpha1.AnnotationRunFor: "other, key", v1alpha1.AnnotationUsernames: "app,app2"},
	}}
	cronJob.Spec.Suspend = new(true)
	cronJob.Spec.JobTemplate.Spec.Parallelism = new(int32(3))
	cronJob.Spec.JobTemplate.Spec.Template.Spec = corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyOnFailure, ServiceAccountName: "theirs",
		Containers: []corev1.Container{{Name: "main", Env: []corev1.EnvVar{{Name: "KEYWARD_ACTION", Value: "theirs"}, {Name: "URL", Value: "theirs"}}}, {Name: "other"}},
	}
	change(cronJob)
	w.Put(cronJob)
}

func (w *world) job() *batchv1.Job {
	found, _ := w.Get(jobRef).(*batchv1.Job)
	return found
}

func (w *world) runPods() {
	var running *batchv1.Job
	var code int
	var end time.Time
	for {
		select {
		case <-w.Context().Done():
			return
		case <-time.After(time.Second):
		}
		latest := w.job()
		switch {
		case latest == nil || len(latest.Status.Conditions) > 0:
		case running == nil || running.UID != latest.UID:
			if env := w.environmentOf(latest); env != nil {
				running, end = latest, time.Now().Add(podTime)
				code = w.startPod(env)
			}
		case code != hangs && !time.Now().Before(end):
			latest.Status.Conditions = []batchv1.JobCondition{conditionOf(code)}
			w.Put(latest)
		}
	}
}

func (w *world) startPod(env map[string]string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	description := env["KEYWARD_ACTION"] + " " + env["KEYWARD_USERNAME"] + ":" + env["KEYWARD_PASSWORD"]
	if env["KEYWARD_FORMER_USERNAME"] != "" {
		description += " beside " + env["KEYWARD_FORMER_PASSWORD"]
	}
	w.ran = append(w.ran, strings.ReplaceAll(description, "-password", ""))
	return w.exitCode(env["KEYWARD_ACTION"])
}

// environmentOf is nil while the pod's Secret is missing.
func (w *world) environmentOf(of *batchv1.Job) map[string]string {
	env := map[string]string{}
	for _, variable := range of.Spec.Template.Spec.Containers[0].Env {
		env[variable.Name] = variable.Value
		if from := variable.ValueFrom; from != nil {
			secret := w.Secret("shop", from.SecretKeyRef.Name)
			if secret == nil {
				return nil
			}
			env[variable.Name] = string(secret.Data[from.SecretKeyRef.Key])
		}
	}
	return env
}

func conditionOf(code int) batchv1.JobCondition {
	switch code {
	case 0:
		return batchv1.JobCondition{Type: batchv1.JobComplete, Status: corev1.ConditionTrue}
	case evicted:
		return batchv1.JobCondition{Type: batchv1.JobFailed, Status: corev1.ConditionTrue, Reason: batchv1.JobReasonBackoffLimitExceeded, Message: "their-text"}
	}
	return batchv1.JobCondition{
		Type: batchv1.JobFailed, Status: corev1.ConditionTrue, Reason: batchv1.JobReasonPodFailurePolicy,
		Message: fmt.Sprintf("Container main for pod shop/their-text failed with exit code %d matching FailJob rule at index 0", code),
	}
}

func (w *world) server() account.Server { return job.New(w.account, w.cluster) }

func (w *world) want(what string, got, want any) {
	w.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.Errorf("%s:\n got: %v\nwant: %v", what, got, want)
	}
}

func (w *world) wantRan(want ...string) {
	w.Helper()
	w.locked(func() { w.want("the pods", strings.Join(w.ran, ", "), strings.Join(want, ", ")) })
}

func (w *world) wantProblem(err error, reason problem.Reason, mention string) {
	w.Helper()
	if !problem.Is(err, reason) || !strings.Contains(err.Error(), mention) || strings.Contains(err.Error(), "their-text") || strings.Contains(err.Error(), "-password") {
		w.Errorf("got %v, want %s with %q", err, reason, mention)
	}
}

func (w *world) wantLeft(hasJob bool) {
	w.Helper()
	w.want("whether a Job is left", w.job() != nil, hasJob)
	w.locked(func() {
		if i := slices.IndexFunc(w.secrets, func(ref kube.Ref) bool { return w.Get(ref) != nil }); i >= 0 {
			w.Errorf("%s is left", w.secrets[i])
		}
	})
}

// rotate is the engine's call for a new login.
func (w *world) rotate(ctx context.Context) error {
	server := w.server()
	if err := server.Set(ctx, account.Wanted{Current: current, Former: &former, Retired: []account.Login{older}}); err != nil {
		return err
	}
	_, err := server.Check(ctx, current)
	return err
}

// crashAfter ends a call as the end of its process would.
func (w *world) crashAfter(d time.Duration, call func(context.Context) error) {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.Context(), d)
	defer cancel()
	if call(ctx) == nil {
		w.Fatal("the call has ended before the crash")
	}
}

const (
	retiresOlder  = "retire app:older beside former"
	setsCurrent   = "set app:current beside former"
	checksCurrent = "check app:current"
)

func TestEachCallRunsItsJobs(t *testing.T) {
	other := login("app2", "other-password")
	for name, test := range map[string]struct {
		call func(*world) error
		want []string
	}{
		"a rotation": {func(w *world) error { return w.rotate(w.Context()) }, []string{retiresOlder, setsCurrent, checksCurrent}},
		"users that take turns": {func(w *world) error {
			w.account.AlternateUsername = "app2"
			return w.server().Set(w.Context(), account.Wanted{Current: current, Retired: []account.Login{older, other}})
		}, []string{"retire app2:other", "set app:current"}},
		"a password that is not known": {func(w *world) error {
			verdict, err := w.server().Check(w.Context(), login("app", ""))
			w.want("the verdict", verdict, account.NotProbed)
			return err
		}, nil},
		"the end of sessions": {func(w *world) error { return w.server().EndSessions(w.Context(), former) }, []string{"end-sessions app:former"}},
		"a removal":           {func(w *world) error { return w.server().Remove(w.Context(), current, former) }, []string{"retire app:current", "retire app:former"}},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.want("the error", test.call(w), nil)
				w.wantRan(test.want...)
				w.wantLeft(false)
			})
		})
	}
}

func TestOnlyOneExitCodeIsARefusal(t *testing.T) {
	for code, test := range map[int]struct {
		verdict account.Verdict
		mention string
		// isKept says that the Job stays for its log.
		isKept bool
	}{
		0:               {account.Accepted, "", false},
		job.ExitRefused: {account.Refused, "", false},
		1:               {account.Undecided, "exit code 1;", true},
		evicted:         {account.Undecided, "no exit code", true},
		hangs:           {account.Undecided, "did not finish in 1m", false},
	} {
		t.Run(fmt.Sprint(code), func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.exitWith(code)
				verdict, err := w.server().Check(w.Context(), current)
				w.want("the verdict", verdict, test.verdict)
				if test.mention != "" || err != nil {
					w.wantProblem(err, problem.AccountError, test.mention)
				}
				w.wantLeft(test.isKept)

				w.exitWith(0)
				w.want("the next call's error", w.rotate(w.Context()), nil)
				w.wantLeft(false)
			})
		})
	}
	inWorld(t, func(w *world) {
		w.exitWith(job.ExitRefused)
		w.wantProblem(w.rotate(w.Context()), problem.AccountDenied, "refused to retire")
		w.wantLeft(true)
	})
}

func TestACrashWhileAJobRunsRepeatsNoChange(t *testing.T) {
	for _, downtime := range []time.Duration{0, time.Minute} {
		for running, want := range [][]string{
			{retiresOlder, setsCurrent, checksCurrent}, {retiresOlder, setsCurrent, checksCurrent}, {retiresOlder, setsCurrent, checksCurrent, checksCurrent},
		} {
			inWorld(t, func(w *world) {
				w.crashAfter(time.Duration(running)*(podTime+2*time.Second)+podTime/2, w.rotate)
				time.Sleep(downtime)
				w.want("the error", w.rotate(w.Context()), nil)
				w.wantRan(want...)
				w.wantLeft(false)
			})
		}
	}
}

func TestAFailedWriteLosesNoStep(t *testing.T) {
	for n, reached := 1, true; reached; n++ {
		inWorld(t, func(w *world) {
			writes := 0
			w.locked(func() {
				w.fault = func(call kubetest.Call) error {
					if call.IsWrite() {
						writes++
					}
					if writes >= n {
						return apierrors.NewServiceUnavailable("it is away")
					}
					return nil
				}
			})
			reached = w.rotate(w.Context()) != nil
			w.locked(func() { w.fault = nil })
			w.want("the error", w.rotate(w.Context()), nil)
			w.locked(func() {
				w.want("the last pod", w.ran[len(w.ran)-1], checksCurrent)
				w.want("whether the changes were made", slices.Contains(w.ran, retiresOlder) && slices.Contains(w.ran, setsCurrent), true)
			})
			w.wantLeft(false)
		})
	}
}

func TestAnOldResultIsNoCheck(t *testing.T) {
	inWorld(t, func(w *world) {
		w.crashAfter(podTime/2, func(ctx context.Context) error {
			_, err := w.server().Check(ctx, current)
			return err
		})
		time.Sleep(time.Minute)
		w.exitWith(job.ExitRefused)
		verdict, err := w.server().Check(w.Context(), current)
		w.want("the verdict", fmt.Sprint(verdict, err), "Refused <nil>")
	})
}

func TestAChangeEndsBeforeAnotherBegins(t *testing.T) {
	inWorld(t, func(w *world) {
		start := time.Now()
		w.crashAfter(2*time.Second, w.rotate)
		w.want("the error", w.server().EndSessions(w.Context(), former), nil)
		w.want("whether both had their time", time.Since(start) > 2*podTime, true)
		w.wantLeft(false)
	})
}

func TestNoJobRunsWithoutConsent(t *testing.T) {
	for mention, test := range map[string]struct {
		change func(*world)
		reason problem.Reason
	}{
		"does not exist":          {func(w *world) { w.account.CronJob = "missing" }, problem.InputMissing},
		v1alpha1.AnnotationRunFor: {func(w *world) { w.account.Owner = "ke" }, problem.NoConsent},
		v1alpha1.AnnotationUsernames: {func(w *world) {
			w.putCronJob(func(c *batchv1.CronJob) { c.Annotations[v1alpha1.AnnotationUsernames] = "*" })
		}, problem.NoConsent},
		"spec.suspend": {func(w *world) { w.putCronJob(func(c *batchv1.CronJob) { c.Spec.Suspend = nil }) }, problem.InvalidSource},
		"--account-jobs": {func(w *world) {
			w.locked(func() {
				w.fault = func(kubetest.Call) error {
					return apierrors.NewForbidden(batchv1.Resource("jobs"), "", errors.New("no rule allows it"))
				}
			})
		}, problem.NotPermitted},
		"was not made by Keyward": {func(w *world) {
			w.Put(&batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: jobRef.Name}, Status: batchv1.JobStatus{Conditions: []batchv1.JobCondition{conditionOf(0)}}})
		}, problem.Conflict},
	} {
		t.Run(mention, func(t *testing.T) {
			inWorld(t, func(w *world) {
				test.change(w)
				w.wantProblem(w.rotate(w.Context()), test.reason, mention)
				w.want("whether anything was written", slices.ContainsFunc(w.TakeCalls(), kubetest.Call.IsWrite), false)
			})
		})
	}
}

func TestSomeoneElsesSecretIsNeitherTrustedNorDeleted(t *testing.T) {
	inWorld(t, func(w *world) {
		w.crashAfter(podTime/2, w.rotate)
		theirs := w.Secret("shop", w.job().Annotations[job.SecretAnnotation])
		theirs.Type, theirs.OwnerReferences = corev1.SecretTypeOpaque, nil
		w.Put(theirs)
		w.want("the error", w.rotate(w.Context()), nil)
		w.wantRan(retiresOlder, retiresOlder, setsCurrent, checksCurrent)
		w.want("whether their Secret is there", w.Secret("shop", theirs.Name) != nil, true)
	})
}

func TestAJobHasTheTemplatesPodAndNoPassword(t *testing.T) {
	inWorld(t, func(w *world) {
		w.crashAfter(podTime/2, w.rotate)
		made := w.job()
		text, _ := json.Marshal(made)
		w.want("whether it has a password", strings.Contains(string(text), "-password"), false)
		spec, pod, env := made.Spec, made.Spec.Template.Spec, w.environmentOf(made)
		w.want("its limits", fmt.Sprint(spec.Parallelism, *spec.BackoffLimit, *spec.ActiveDeadlineSeconds, *spec.TTLSecondsAfterFinished), "<nil> 0 60 600")
		w.want("its pod", fmt.Sprintf("%s %s %s %s %d", pod.ServiceAccountName, pod.RestartPolicy, env["URL"], env["KEYWARD_ACTION"], len(pod.Containers[1].Env)), "theirs Never theirs retire 0")
		secret := w.Secret("shop", made.Annotations[job.SecretAnnotation])
		w.want("its Secret", fmt.Sprint(secret.Type, " ", secret.OwnerReferences[0].UID, " ", *secret.Immutable), fmt.Sprint(kube.LedgerType, " ", made.UID, " true"))
	})
}

func TestValidate(t *testing.T) {
	for mention, a := range map[string]job.Account{
		"comma":   {Username: "a,b", Timeout: time.Minute},
		"same":    {Username: "a", AlternateUsername: "a", Timeout: time.Minute},
		"timeout": {Username: "a", Timeout: time.Hour},
	} {
		if err := a.Validate(); !problem.Is(err, problem.InvalidSpec) || !strings.Contains(err.Error(), mention) {
			t.Errorf("got %v, want %q", err, mention)
		}
	}
}
