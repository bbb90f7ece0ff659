package job

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
)

const (
	// Label is on each Job and each temporary Secret. Its value is the Job's name.
	Label = kube.Domain + "account-job"
	// SecretAnnotation is on a Job, and names its temporary Secret.
	SecretAnnotation = kube.Domain + "account-job-secret"

	// keepFinished is how long Kubernetes keeps a Job that Keyward has not deleted, and with it the Secret.
	keepFinished = 10 * time.Minute
	// maxNameStem leaves room for the rest of a name in the 63 characters of a label.
	maxNameStem = 40
)

// jobName is the same in every process and release.
func (a Account) jobName() string {
	stem := strings.TrimRight(a.CronJob[:min(len(a.CronJob), maxNameStem)], ".-")
	return fmt.Sprintf("%s-%.6x", stem, sha256.Sum256(fmt.Appendf(nil, "%q %q", a.Owner, a.Identity())))
}

func (a Account) jobPath() string { return a.Namespace + "/" + a.jobName() }

// checkConsent returns why the CronJob may not be run for a step. cronJob is nil if there is none.
func (a Account) checkConsent(cronJob *batchv1.CronJob, next step) error {
	path := a.Namespace + "/" + a.CronJob
	switch {
	case cronJob == nil || cronJob.DeletionTimestamp != nil:
		return problem.Retry(problem.InputMissing, "CronJob %s does not exist; create it", path)
	case !slices.Contains(glob.Parse(cronJob.Annotations[v1alpha1.AnnotationRunFor]), a.Owner):
		return problem.Retry(problem.NoConsent, "CronJob %s may not be run for this object; have its owner add %s to its annotation %s", path, a.Owner, v1alpha1.AnnotationRunFor)
	case !ptr.Deref(cronJob.Spec.Suspend, false):
		return problem.Retry(problem.InvalidSource, "CronJob %s would also run by its schedule, with no password; set its spec.suspend to true", path)
	}
	allowed := glob.Parse(cronJob.Annotations[v1alpha1.AnnotationUsernames])
	for _, v := range next.variables() {
		if v.Username != "" && !slices.Contains(allowed, v.Username) {
			return problem.Retry(problem.NoConsent, "CronJob %s may not be run for the user %q; have its owner add that to its annotation %s", path, v.Username, v1alpha1.AnnotationUsernames)
		}
	}
	return nil
}

// jobOf returns a Job that runs the CronJob's pod once. Nothing in the pod comes from the ManagedSecret but the variables.
func (a Account) jobOf(cronJob *batchv1.CronJob, next step, secretName string) *batchv1.Job {
	template := cronJob.Spec.JobTemplate.DeepCopy()
	pod := &template.Spec.Template.Spec
	pod.RestartPolicy = corev1.RestartPolicyNever
	// The API server accepts no CronJob without a container.
	main := &pod.Containers[0]
	ours := next.environment(secretName)
	main.Env = slices.Concat(ours, slices.DeleteFunc(main.Env, func(theirs corev1.EnvVar) bool {
		return slices.ContainsFunc(ours, func(our corev1.EnvVar) bool { return our.Name == theirs.Name })
	}))

	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: a.Namespace, Name: a.jobName(),
			Labels:      labels.Merge(template.Labels, labels.Set{Label: a.jobName()}),
			Annotations: labels.Merge(template.Annotations, labels.Set{SecretAnnotation: secretName}),
			// The CronJob is not the controller, or its history limits could delete a result before we have read it.
			OwnerReferences: []metav1.OwnerReference{{APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "CronJob", Name: cronJob.Name, UID: cronJob.UID}},
		},
		Spec: batchv1.JobSpec{
			Template:     template.Spec.Template,
			BackoffLimit: new(int32(0)),
			// With these two, Kubernetes removes the Job and its Secret even if Keyward never runs again.
			ActiveDeadlineSeconds:   new(int64(a.Timeout.Seconds())),
			TTLSecondsAfterFinished: new(int32(keepFinished.Seconds())),
			// This rule puts the exit code in the Job's status, so Keyward needs no right on pods, and never sees their output.
			PodFailurePolicy: &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
				Action: batchv1.PodFailurePolicyActionFailJob,
				OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{
					ContainerName: &main.Name, Operator: batchv1.PodFailurePolicyOnExitCodesOpNotIn, Values: []int32{0},
				},
			}}},
		},
	}
}

// isOurs is false for someone else's Job that has the name. A forged one gains nothing, as a result counts only with our Secret.
func (a Account) isOurs(job *batchv1.Job) bool {
	isOfCronJob := slices.ContainsFunc(job.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "CronJob" && owner.Name == a.CronJob })
	return isOfCronJob && job.Labels[Label] == job.Name && strings.HasPrefix(job.Annotations[SecretAnnotation], job.Name+"-")
}
