package rollout

import (
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/rollout/workload"
)

// Kubernetes leaves a Job that it has not started out of the CronJob's status.
func TestACronJobThatForbidsTwoJobsWaitsForTheOneThatKeywardStarted(t *testing.T) {
	scenario(t, func(f *fixture) {
		d := newDeployment(web)
		cronJob := &batchv1.CronJob{ObjectMeta: d.ObjectMeta}
		cronJob.Annotations[v1alpha1.AnnotationRunOnChange] = "true"
		cronJob.Spec.ConcurrencyPolicy = batchv1.ForbidConcurrent
		cronJob.Spec.JobTemplate.Spec.Template = d.Spec.Template
		f.Put(cronJob)
		f.setPassword("shop", "first")
		f.start()
		newJobs := func(want int) (names []string) {
			f.t.Helper()
			f.wait(time.Minute)
			for _, call := range f.TakeCalls() {
				if call.IsWrite() && call.Ref.Kind == workload.Job {
					names = append(names, call.Ref.Name)
				}
			}
			if len(names) != want {
				f.t.Fatalf("the new Jobs are %q, want %d", names, want)
			}
			return names
		}

		f.setPassword("shop", "second")
		owner := metav1.OwnerReference{Kind: "Job", Name: newJobs(1)[0], Controller: new(true)}
		f.Put(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "run", OwnerReferences: []metav1.OwnerReference{owner}}})
		f.setPassword("shop", "third")
		newJobs(0)
		f.Delete(web.Beside(workload.Pod, "run"))
		newJobs(1)
	})
}

func TestAFightWithAToolThatDeletesTheWorkloadSlowsDown(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.startWith(web)
		replacements := 0
		for range 300 {
			if f.deployment(web).Annotations[consumed] != "" {
				replacements++
				f.Delete(web)
				f.wait(50 * time.Millisecond)
				f.Put(newDeployment(web))
			}
			f.wait(50 * time.Millisecond)
		}
		isReported := slices.ContainsFunc(f.Events(), func(text string) bool { return strings.Contains(text, "Contended") })
		if replacements > 20 || !isReported {
			f.t.Errorf("it was replaced %d times, with the Events %q", replacements, f.Events())
		}
		f.setPassword("shop", "second")
		f.wait(quiet)
		f.expectLag(web, "is rolling")

		f.Delete(web)
		f.wait(time.Hour)
		if len(f.engine.deleted) > 0 {
			f.t.Error("the deleted workload is still remembered")
		}
	})
}
