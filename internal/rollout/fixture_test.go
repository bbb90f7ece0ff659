package rollout

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/kubetest"
	"keyward.dev/keyward/internal/rollout/workload"
)

const (
	quiet       = 3 * time.Second
	timeout     = 10 * time.Minute
	consumed    = "keyward.dev/consumed"
	restartedAt = "keyward.dev/restarted-at"
)

var (
	web    = deploymentRef("shop", "web")
	keyRef = kube.SecretRef("system", KeySecret)
)

func deploymentRef(namespace, name string) kube.Ref {
	return kube.Ref{Kind: workload.Deployment, Namespace: namespace, Name: name}
}

// fixture is an engine on an API server in memory. The test takes the place of the Deployment controller.
type fixture struct {
	*kubetest.Server
	t        *testing.T
	settings Settings
	engine   *Engine
	upstream upstream
	stop     func()
}

// upstream has objects that come from nowhere else.
type upstream struct{ awaitsChange atomic.Bool }

func (*upstream) AfterOverlap(kube.Ref) sensitive.Successors { return nil }
func (*upstream) InOverlap(kube.Ref) bool                    { return false }
func (*upstream) KnowsAllLinks() bool                        { return true }
func (u *upstream) AwaitsChange(kube.Ref) bool               { return u.awaitsChange.Load() }
func (*upstream) Origins(ref kube.Ref) sets.Set[kube.Ref]    { return sets.New(ref) }

// scenario runs test in a synctest bubble, so that time passes only when it waits.
func scenario(t *testing.T, test func(*fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		test(&fixture{Server: kubetest.NewServer(t), t: t, settings: Settings{Quiet: quiet, MaxDelay: time.Minute, Timeout: timeout}})
	})
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) start() {
	f.t.Helper()
	ctx, cancel := context.WithCancel(f.t.Context())
	api, err := client.New(f.Config(), client.Options{Mapper: testrestmapper.TestOnlyStaticRESTMapper(scheme.Scheme)})
	f.must(err)
	config := Config{Settings: f.settings, Upstream: &f.upstream, SystemNamespace: keyRef.Namespace, Clock: clock.RealClock{}}
	clusters, err := New(config, Cluster{Objects: f.Watch(ctx, kube.Options{}), Server: f.Config(), Events: f.Recorder()}, KeyClient{api, api})
	f.must(err)
	f.engine = clusters.Hub
	f.must(f.engine.Follow(ctx))
	var running sync.WaitGroup
	running.Go(func() { f.engine.Run(ctx) })
	f.stop = func() {
		cancel()
		running.Wait()
	}
	f.t.Cleanup(f.stop)
	synctest.Wait()
}

// startWith starts the engine on workloads that each read the Secret db of their namespace, and forgets the first calls.
func (f *fixture) startWith(workloads ...kube.Ref) {
	for _, ref := range workloads {
		f.setPassword(ref.Namespace, "first")
		f.Put(newDeployment(ref))
	}
	f.start()
	f.TakeCalls()
}

func (f *fixture) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (f *fixture) setPassword(namespace, password string) {
	f.Put(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "db"}, Data: map[string][]byte{"password": []byte(password)}})
	synctest.Wait()
}

// newDeployment has one pod, which is available.
func newDeployment(ref kube.Ref) *appsv1.Deployment {
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name, Annotations: map[string]string{v1alpha1.AnnotationRestart: "true"}}}
	secret := &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "db"}}
	d.Spec.Template.Spec.Containers = []corev1.Container{{EnvFrom: []corev1.EnvFromSource{{SecretRef: secret}}}}
	// The server counts no generations, so a new template would look rolled out at once. With this
	// status every rollout lasts until the test finishes it.
	d.Status = appsv1.DeploymentStatus{Replicas: 1, AvailableReplicas: 1}
	return d
}

func (f *fixture) deployment(ref kube.Ref) *appsv1.Deployment { return f.Get(ref).(*appsv1.Deployment) }

func (f *fixture) edit(ref kube.Ref, change func(*appsv1.Deployment)) {
	d := f.deployment(ref)
	change(d)
	f.Put(d)
	synctest.Wait()
}

func (f *fixture) finishRollout(ref kube.Ref) {
	f.edit(ref, func(d *appsv1.Deployment) { d.Status.UpdatedReplicas = 1 })
}

// stamp is empty until the workload has been restarted.
func (f *fixture) stamp(ref kube.Ref) string {
	return f.deployment(ref).Spec.Template.Annotations[restartedAt]
}

func (f *fixture) restarted(among ...kube.Ref) []kube.Ref {
	return slices.DeleteFunc(slices.Clone(among), func(ref kube.Ref) bool { return f.stamp(ref) == "" })
}

// expectCalls checks the calls since the last check, in order.
func (f *fixture) expectCalls(want ...string) {
	f.t.Helper()
	var got []string
	for _, call := range f.TakeCalls() {
		got = append(got, call.String())
	}
	if !slices.Equal(got, want) {
		f.t.Errorf("the calls are %q, want %q", got, want)
	}
}

// expectEvents checks how each of the Events so far begins, in the order of their text.
func (f *fixture) expectEvents(want ...string) {
	f.t.Helper()
	if got := f.Events(); !slices.EqualFunc(got, want, strings.HasPrefix) {
		f.t.Errorf("the Events are %q, want %q", got, want)
	}
}

// expectLag checks why a workload lacks the Secret db. Empty means that it has it.
func (f *fixture) expectLag(ref kube.Ref, want string) {
	f.t.Helper()
	if c := f.engine.consumersOf(kube.SecretRef(ref.Namespace, "db")); c.Lagging[ref] != want || !c.Known {
		f.t.Errorf("%s lags with %q, want %q; known is %v", ref, c.Lagging[ref], want, c.Known)
	}
}
