package job

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/retry"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
)

// The Job is created first, and then its Secret, which the Job owns. So there is never a Secret that Kubernetes
// would not collect, and the pod cannot start before the Secret says which step it is for.

const (
	// These keys of the Secret are for Keyward. They have the digest of its step, and of the changes before it.
	stepKey = "step"
	doneKey = "done"

	// deadlineGrace is how long after a Job's deadline we wait for Kubernetes to end it.
	deadlineGrace = 10 * time.Second
)

var pollBackoff = wait.Backoff{Duration: 50 * time.Millisecond, Factor: 1.5, Cap: 2 * time.Second, Steps: math.MaxInt}

var errTimedOut = errors.New("the wait for a Job has timed out")

// attempt is a Job of ours. secret is nil if it has none, and its result then means nothing.
type attempt struct {
	job    *batchv1.Job
	secret *kube.Object
}

// mayAnswer reports whether a Job that was left behind stands for a step. A check is never taken over, because its result may be old.
func (a *attempt) mayAnswer(next step, key string) bool {
	if a == nil || a.secret == nil || a.job.DeletionTimestamp != nil || next.action == actionCheck {
		return false
	}
	return slices.Contains(strings.Fields(string(a.secret.Data[key].Reveal())), next.digest())
}

func (a Account) patience() time.Duration { return a.Timeout + deadlineGrace }

// run has a step done by a Job, and reports whether that exited with ExitRefused. If ctx ends, the Job is left for the next call.
func (s *server) run(ctx context.Context, next step) (isRefused bool, err error) {
	found, err := s.find(ctx)
	switch {
	case err != nil:
		return false, err
	case found.mayAnswer(next, doneKey):
		return false, nil
	case found.mayAnswer(next, stepKey):
		return s.finish(ctx, found, next)
	case found != nil:
		if err := s.clear(ctx, found); err != nil {
			return false, err
		}
	}
	started, err := s.start(ctx, next)
	if err != nil {
		return false, err
	}
	return s.finish(ctx, started, next)
}

// find returns nil if the account has no Job.
func (s *server) find(ctx context.Context) (*attempt, error) {
	job, err := s.readJob(ctx)
	if job == nil {
		return nil, err
	}
	if !s.isOurs(job) {
		return nil, problem.Retry(problem.Conflict, "Job %s was not made by Keyward, and has the name that this account needs; remove it", s.jobPath())
	}
	secret, err := s.cluster.Secrets.Read(ctx, kube.SecretRef(s.Namespace, job.Annotations[SecretAnnotation]))
	isOwner := func(owner metav1.OwnerReference) bool { return owner.UID == job.UID }
	if secret == nil || secret.Type != kube.LedgerType || !slices.ContainsFunc(secret.Owners, isOwner) {
		return &attempt{job: job}, err
	}
	return &attempt{job, secret}, nil
}

func (s *server) readJob(ctx context.Context) (*batchv1.Job, error) {
	job, err := kube.Find[batchv1.Job](ctx, s.cluster.Live, s.Namespace, s.jobName())
	return job, explain("reading Job "+s.jobPath(), err)
}

func (s *server) start(ctx context.Context, next step) (*attempt, error) {
	cronJob, err := kube.Find[batchv1.CronJob](ctx, s.cluster.Live, s.Namespace, s.CronJob)
	if err != nil {
		return nil, explain("reading CronJob "+s.Namespace+"/"+s.CronJob, err)
	}
	if err := s.checkConsent(cronJob, next); err != nil {
		return nil, err
	}
	// A kubelet may still have the last Secret in its cache, so no name is used twice. Nor can anyone take it first.
	secretName := s.jobName() + "-" + strings.ToLower(rand.Text()[:10])
	started := &attempt{job: s.jobOf(cronJob, next, secretName)}
	if err := s.cluster.Writer.Create(ctx, started.job); err != nil {
		return nil, explain("creating Job "+s.jobPath(), err)
	}

	data := next.passwords()
	data[stepKey] = sensitive.FromString(next.digest())
	data[doneKey] = sensitive.FromString(strings.Join(s.done, " "))
	owner := metav1.OwnerReference{APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "Job", Name: started.job.Name, UID: started.job.UID}
	// Keyward never copies a Secret of a ledger's type, reads one as an input, or writes into one.
	created, err := s.cluster.Secrets.Create(ctx, &kube.Object{
		Meta: kube.Meta{Ref: kube.SecretRef(s.Namespace, secretName), Labels: map[string]string{Label: s.jobName()}, Owners: []metav1.OwnerReference{owner}},
		Type: kube.LedgerType, Immutable: true, Data: data,
	})
	if err != nil {
		_ = s.deleteJob(ctx, started.job) // If this fails too, the next call deletes it.
		return nil, problem.Retry(problem.AccountError, "Job %s cannot be given its passwords: %v", s.jobPath(), err)
	}
	started.secret = &kube.Object{Meta: *created.Meta}
	return started, nil
}

// finish waits for a Job's result, and cleans up. A Job that has failed stays until the next attempt, for the sake of its log.
func (s *server) finish(ctx context.Context, running *attempt, next step) (isRefused bool, err error) {
	job, err := s.await(ctx, running.job, hasEnded)
	if err != nil && !errors.Is(err, errTimedOut) {
		return false, err
	}
	var ended result
	if job != nil {
		ended = resultOf(job)
	}
	if err := s.deleteSecret(ctx, running); err != nil {
		return false, err
	}
	isAnswer := ended.succeeded || ended.exitCode == ExitRefused && next.action == actionCheck
	if job != nil && (isAnswer || !ended.isFinished) {
		if err := s.deleteJob(ctx, job); err != nil {
			return false, err
		}
	}

	what := fmt.Sprintf("Job %s, which is to %s,", s.jobPath(), next.action.phrase())
	switch {
	case ended.succeeded, ended.exitCode == ExitRefused:
		return !ended.succeeded, nil
	case ended.timedOut, errors.Is(err, errTimedOut):
		return false, problem.Retry(problem.AccountError, "%s did not finish in %v; see its Events and its pod's, or raise the timeout", what, s.Timeout)
	case !ended.isFinished:
		return false, problem.Retry(problem.AccountError, "%s was deleted before it had finished", what)
	case ended.exitCode == 0:
		return false, problem.Retry(problem.AccountError, "%s failed with no exit code from its first container; see its pod", what)
	}
	return false, problem.Retry(problem.AccountError, "%s failed with exit code %d; see: kubectl logs -n %s job/%s", what, ended.exitCode, s.Namespace, s.jobName())
}

func hasEnded(job *batchv1.Job) bool { return job.DeletionTimestamp != nil || resultOf(job).isFinished }

// clear removes a Job that is for another step. One that may be changing the account gets its time first.
func (s *server) clear(ctx context.Context, left *attempt) error {
	var err error
	job := left.job
	if left.secret != nil && actionOf(job) != actionCheck {
		job, err = s.await(ctx, job, hasEnded)
	}
	if err != nil && !errors.Is(err, errTimedOut) {
		return err
	}
	if err := s.deleteSecret(ctx, left); err != nil || job == nil {
		return err
	}
	if err := s.deleteJob(ctx, job); err != nil {
		return err
	}
	_, err = s.await(ctx, job, func(*batchv1.Job) bool { return false })
	if errors.Is(err, errTimedOut) {
		return problem.Retry(problem.AccountError, "Job %s is being deleted, and the next cannot start before its pod has gone; check that pod's node", s.jobPath())
	}
	return err
}

// await returns the Job once it meets a condition, or nil once it has gone. With errTimedOut it returns the Job as it last was.
func (s *server) await(ctx context.Context, job *batchv1.Job, isMet func(*batchv1.Job) bool) (*batchv1.Job, error) {
	uid, deadline := job.UID, time.Now().Add(s.patience())
	for range retry.Attempts(ctx, pollBackoff) {
		latest, err := s.readJob(ctx)
		switch {
		case err != nil || latest == nil || latest.UID != uid:
			return nil, err
		case isMet(latest):
			return latest, nil
		case time.Now().After(deadline):
			return latest, errTimedOut
		}
	}
	return nil, problem.Retry(problem.AccountError, "the wait for Job %s was cut short", s.jobPath())
}

func (s *server) deleteSecret(ctx context.Context, of *attempt) error {
	if of.secret == nil {
		return nil
	}
	return s.cluster.Secrets.Delete(ctx, &of.secret.Meta)
}

// deleteJob keeps the name taken for as long as a pod may still be running.
func (s *server) deleteJob(ctx context.Context, job *batchv1.Job) error {
	if job.DeletionTimestamp != nil {
		return nil
	}
	policy := metav1.DeletePropagationForeground
	if ended := resultOf(job); ended.succeeded || ended.exitCode != 0 {
		policy = metav1.DeletePropagationBackground
	}
	err := s.cluster.Writer.Delete(ctx, job, client.Preconditions{UID: &job.UID}, client.PropagationPolicy(policy))
	return explain("deleting Job "+s.jobPath(), client.IgnoreNotFound(err))
}

// explain quotes the API server, which is safe because no Job or CronJob holds a password.
func explain(what string, err error) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err):
		return problem.Retry(problem.NotPermitted, "%s: %v. If Keyward lacks the right, apply the rights of: keyward manifests --account-jobs", what, err)
	}
	return problem.Retry(problem.APIError, "%s: %v", what, err)
}
