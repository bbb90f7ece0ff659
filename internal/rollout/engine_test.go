package rollout

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/kubetest"
)

const (
	getWeb    = "GET Deployment shop/web"
	patchWeb  = "PATCH Deployment shop/web"
	getDB     = "GET Secret shop/db"
	getKey    = "GET Secret system/" + KeySecret
	createKey = "POST Secret system/" + KeySecret
)

func TestTheCallsOfOneRestart(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.Put(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: keyRef.Namespace, Name: keyRef.Name}, Data: map[string][]byte{"key": bytes.Repeat([]byte("k"), 32)}})
		f.setPassword("shop", "first")
		f.Put(newDeployment(web))
		f.start()
		f.expectCalls(getWeb, getKey, getDB, patchWeb)
		f.expectLag(web, "")
		if f.stamp(web) != "" || !f.engine.caughtUp() {
			f.t.Error("the first sight of a workload must be recorded, and restart nothing")
		}

		f.setPassword("shop", "second")
		f.wait(quiet - time.Millisecond)
		f.expectCalls(getDB)
		f.expectLag(web, "is about to roll")
		f.wait(time.Millisecond)
		f.expectCalls(patchWeb)
		f.expectLag(web, "is rolling")

		f.finishRollout(web)
		f.expectCalls(getWeb, patchWeb)
		f.expectLag(web, "")
		f.wait(2 * timeout)
		f.expectCalls()
		f.expectEvents("Restarted: Began a rollout for a change to Secret db")
	})
}

func TestABurstRestartsOnceAtTheMaximumDelay(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.startWith(web)
		for second := range 60 {
			if f.stamp(web) != "" {
				f.t.Fatalf("it was restarted after %d s", second)
			}
			f.setPassword("shop", fmt.Sprint(second))
			f.wait(time.Second)
		}
		f.expectEvents("Restarted")
	})
}

func TestWhatHoldsARestartBack(t *testing.T) {
	annotate := func(name, text string) func(*appsv1.Deployment) {
		return func(d *appsv1.Deployment) { d.Annotations[name] = text }
	}
	for name, test := range map[string]struct {
		edit       func(*appsv1.Deployment)
		lag, event string
	}{
		"paused":            {func(d *appsv1.Deployment) { d.Spec.Paused = true }, "is paused", "RestartHeld"},
		"a closed window":   {annotate(v1alpha1.AnnotationRestartWindow, "22:00-23:00"), "waits for its window", "RestartHeld"},
		"an invalid window": {annotate(v1alpha1.AnnotationRestartWindow, "nightly"), "has an invalid window", "RestartHeld"},
		"an invalid opt-in": {annotate(v1alpha1.AnnotationRestart, "perhaps"), "cannot be restarted", "Doubtful"},
		"a later format":    {annotate(consumed, `{"format": 2}`), "cannot be restarted", "LaterFormat"},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(f *fixture) {
				f.startWith(web)
				f.edit(web, test.edit)
				f.setPassword("shop", "second")
				f.wait(time.Hour)
				for _, call := range f.TakeCalls() {
					if call.IsWrite() {
						f.t.Errorf("unexpected %s", call)
					}
				}
				f.expectLag(web, test.lag)
				f.expectEvents(test.event)
			})
		})
	}
}

func TestARestartWaitsForItsWindow(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.must(f.settings.Window.Set("22:00-23:00")) // The bubble's clock starts at midnight.
		f.startWith(web)
		f.setPassword("shop", "second")
		f.wait(22*time.Hour - time.Second)
		f.expectCalls(getDB)
		f.wait(time.Second)
		f.expectCalls(patchWeb)
	})
}

func TestAReplacedWorkloadGetsItsMarkerAndStampBack(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.startWith(web)
		f.setPassword("shop", "second")
		f.wait(quiet)
		f.TakeCalls()
		before := f.deployment(web)
		f.Put(newDeployment(web))
		f.wait(time.Second)
		f.expectCalls(getWeb, patchWeb)
		if after := f.deployment(web); after.Annotations[consumed] != before.Annotations[consumed] || f.stamp(web) != before.Spec.Template.Annotations[restartedAt] {
			f.t.Errorf("it has the annotations %v and %v", after.Annotations, after.Spec.Template.Annotations)
		}
		f.expectEvents("Restarted")
	})
}

func TestAStartInTheFutureCountsFromNow(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.startWith(web)
		f.setPassword("shop", "second")
		f.wait(quiet)
		stamp := f.stamp(web)
		f.edit(web, func(d *appsv1.Deployment) {
			d.Annotations[consumed] = regexp.MustCompile(`"rolling":"\d+`).ReplaceAllString(d.Annotations[consumed], `"rolling":"2999`)
		})
		f.wait(timeout)
		f.expectEvents("ClockAhead", "Restarted", "RolloutStuck")
		f.expectLag(web, "is stuck rolling")
		if f.stamp(web) != stamp {
			f.t.Error("the correction restarted the pods")
		}
	})
}

func TestAWorkloadThatOptsOutOrGoesIsForgotten(t *testing.T) {
	scenario(t, func(f *fixture) {
		other := deploymentRef("shop", "other")
		f.startWith(web, other)
		f.edit(web, func(d *appsv1.Deployment) { d.Annotations[v1alpha1.AnnotationRestart] = "false" })
		f.Delete(other)
		f.wait(time.Second)
		f.setPassword("shop", "second")
		f.wait(time.Hour)
		f.expectCalls()
		f.expectLag(web, "")
	})
}

func TestFailedCallsAreReportedOnceAndRetried(t *testing.T) {
	for method, lag := range map[string]string{http.MethodGet: "cannot be read", http.MethodPatch: "cannot be restarted"} {
		for _, limit := range []int{0, 1} {
			scenario(t, func(f *fixture) {
				f.settings.Limit = limit
				f.startWith(web)
				f.Intercept(func(_ context.Context, call kubetest.Call) error {
					if call.Ref == web && call.Method == method {
						return apierrors.NewInternalError(errors.New("refused"))
					}
					return nil
				})
				f.edit(web, func(*appsv1.Deployment) {})
				f.setPassword("shop", "second")
				f.wait(time.Minute)
				f.expectLag(web, lag)
				f.expectEvents("APIError")
				if calls := len(f.TakeCalls()); calls > 20 {
					f.t.Errorf("%d calls in a minute is no back-off", calls)
				}
				f.Intercept(nil)
				f.wait(time.Minute)
				f.expectLag(web, "is rolling")
			})
		}
	}
}

func TestADeletedKeyIsPutBack(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.startWith(web)
		before := f.Secret(keyRef.Namespace, keyRef.Name).Data["key"]
		f.Delete(keyRef)
		f.wait(time.Minute)
		f.expectCalls(getKey, createKey, getKey)
		if after := f.Secret(keyRef.Namespace, keyRef.Name).Data["key"]; !bytes.Equal(before, after) {
			f.t.Error("the key has changed")
		}
	})
}

func TestTheLimitHoldsUntilARolloutEndsOrTimesOut(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.settings.Limit = 1
		all := []kube.Ref{web, deploymentRef("shop", "b"), deploymentRef("shop", "c")}
		expectRestarted := func(want int) {
			f.t.Helper()
			if got := f.restarted(all...); len(got) != want {
				f.t.Fatalf("%v have been restarted, want %d", got, want)
			}
		}
		f.startWith(all...)
		f.setPassword("shop", "second")
		f.wait(time.Minute)
		expectRestarted(1)
		f.finishRollout(f.restarted(all...)[0])
		expectRestarted(2)
		f.wait(timeout - time.Second)
		expectRestarted(2)
		f.wait(time.Second)
		expectRestarted(3)
	})
}

func TestAWorkloadWaitsForTheOneThatItNames(t *testing.T) {
	scenario(t, func(f *fixture) {
		server := deploymentRef("shop", "server")
		f.startWith(web, server)
		f.edit(web, func(d *appsv1.Deployment) { d.Annotations[v1alpha1.AnnotationRestartAfter] = "server" })
		f.setPassword("shop", "second")
		f.wait(time.Minute)
		f.expectLag(web, "waits for the workloads that it names")
		f.TakeCalls()
		f.wait(time.Minute)
		f.expectCalls()

		f.upstream.awaitsChange.Store(true)
		f.finishRollout(server)
		f.wait(time.Minute)
		f.expectLag(web, "waits for the workloads that it names")
		f.upstream.awaitsChange.Store(false)
		f.wait(time.Second)
		f.expectLag(web, "is rolling")
	})
}

func TestARolloutLastsUntilItsFormerPodsHaveGone(t *testing.T) {
	scenario(t, func(f *fixture) {
		former := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: "web-1", Labels: map[string]string{"pod-template-hash": "abc"},
			OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "web-abc", Controller: new(true)}},
		}}
		f.Put(former)
		f.startWith(web)
		f.setPassword("shop", "second")
		f.wait(quiet)
		f.finishRollout(web)
		f.expectLag(web, "waits for its former pods to end")
		f.Delete(web.Beside("Pod", former.Name))
		f.wait(time.Second)
		f.expectLag(web, "")
	})
}
