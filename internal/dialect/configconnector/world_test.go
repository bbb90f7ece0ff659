package configconnector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode"

	"github.com/go-logr/logr/funcr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/connect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/kubetest"
	"keyward.dev/keyward/internal/store/gcp/gcptest"
	"keyward.dev/keyward/internal/store/storetest"
)

func TestMain(m *testing.M) {
	storetest.GuardEnvironment()
	os.Exit(m.Run())
}

// The tests have one namespace and project, shop, with one secret at Google, db.
const remoteName = "projects/shop/secrets/db"

// scenario is a cluster and a Google. The key k of the Secret shop/source holds A.
type scenario struct {
	name string
	// google has a letter for each version's value. A lower-case one is disabled, and - is destroyed.
	google   string
	noSecret bool
	objects  []object
	// failing, unless empty, is unavailable at Google.
	failing                         gcptest.Method
	statusRefused, noCRD, notServed bool
}

// object is a SecretManagerSecret or a SecretManagerSecretVersion.
type object struct {
	isVersion bool
	name      string
	// spec and annotations are the members of YAML mappings.
	spec, annotations string
	// recorded is the externalRef in the status.
	recorded            string
	createTime          string
	unrecorded, deleted bool
}

func (o object) build(t *testing.T) client.Object {
	var built client.Object = &secret{}
	if o.isVersion {
		built = &version{}
	}
	status := fmt.Sprintf("externalRef: %q", o.recorded)
	if o.createTime != "" {
		status += ", createTime: " + o.createTime
	}
	if o.unrecorded {
		status += `, conditions: [{type: Ready, status: "False", message: "Update in progress (a version may have been added that is not recorded yet)"}]`
	}
	text := fmt.Sprintf("{metadata: {namespace: shop, name: %s, annotations: {%s}}, spec: {%s}, status: {%s}}", o.name, o.annotations, o.spec, status)
	if err := yaml.UnmarshalStrict([]byte(text), built); err != nil {
		t.Fatal(err)
	}
	built.SetUID(types.UID(fmt.Sprint(o.name, o.isVersion)))
	built.SetCreationTimestamp(metav1.Now())
	if o.recorded != "" || o.deleted {
		built.SetFinalizers([]string{finalizer, defender})
	}
	if o.deleted {
		built.SetDeletionTimestamp(new(metav1.Now()))
	}
	return built
}

// world runs the dialect's jobs one at a time, and writes down what they do.
type world struct {
	t *testing.T
	scenario
	server     *gcptest.Server
	controller *controller

	mu    sync.Mutex
	lines []string
}

func newWorld(t *testing.T, s scenario) *world {
	w := &world{t: t, scenario: s, server: startGoogle(t, s)}
	proxy := storetest.NewProxy(t, w.server.URL)
	proxy.Inject(func(call storetest.Call) storetest.Fault {
		w.note("google: %s %s", call.Method, strings.TrimPrefix(call.Path, "/v1/projects/shop/secrets"))
		return storetest.Pass
	})

	core := kubetest.NewServer(t)
	core.Put(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "source"}, Data: map[string][]byte{"k": []byte("A")}})
	cluster, objects, events := core.Watch(t.Context(), kube.Options{}), w.newClient(), core.Recorder()
	events.Log = funcr.New(func(_, line string) {
		w.note("event: %s", line[strings.Index(line, `"msg"`):strings.Index(line, ` "kind"`)])
	}, funcr.Options{})
	host := &dialect.Host{
		Cluster: cluster, Views: cluster.Views(objects, objects), Client: objects, Events: events,
		Clock: clock.RealClock{}, StatusPaces: dialect.NewStatusPaces(),
	}
	served := glob.Parse("*")
	if s.notServed {
		served = glob.Parse("other")
	}
	w.controller = newController(&connector{host: host, served: served, google: realClients(connect.Settings{GCPEndpoint: proxy.URL, Network: egress.Network{LoopbackOnly: true}})})
	w.controller.secrets.cached = true
	w.controller.versions.cached = true
	return w
}

func startGoogle(t *testing.T, s scenario) *gcptest.Server {
	server := gcptest.Start()
	t.Cleanup(server.Close)
	if !s.noSecret {
		server.PutSecret(remoteName, nil)
	}
	for _, letter := range s.google {
		number := server.PutVersion(remoteName, []byte{byte(unicode.ToUpper(letter))})
		switch {
		case letter == '-':
			server.SetState(remoteName, number, gcptest.Destroyed)
		case unicode.IsLower(letter):
			server.SetState(remoteName, number, gcptest.Disabled)
		}
	}
	if s.failing != "" {
		server.Fail(gcptest.Unavailable, s.failing)
	}
	return server
}

func (w *world) newClient() client.Client {
	scheme := runtime.NewScheme()
	if err := errors.Join(api.AddToScheme(scheme), corev1.AddToScheme(scheme)); err != nil {
		w.t.Fatal(err)
	}
	builder := fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(&secret{}, &version{})
	builder.WithObjects(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}})
	for _, o := range w.objects {
		builder.WithObjects(o.build(w.t))
	}
	return builder.WithInterceptorFuncs(interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
			crd, isCRD := into.(*metav1.PartialObjectMetadata)
			if !isCRD {
				return c.Get(ctx, key, into)
			}
			w.note("cluster: read the CRD")
			if w.noCRD {
				crd.DeletionTimestamp = &metav1.Time{Time: time.Unix(1, 0)}
			}
			return nil
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, _ ...client.PatchOption) error {
			w.note("cluster: write %d finalizers and %v", len(o.GetFinalizers()), o.GetAnnotations())
			return c.Patch(ctx, o, patch)
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, _ string, o client.Object, _ ...client.SubResourceUpdateOption) error {
			w.note("cluster: write the status %s", statusText(o))
			if w.statusRefused {
				return errors.New("refused")
			}
			return c.Status().Update(ctx, o)
		},
	}).Build()
}

func statusText(o client.Object) string {
	text := func(recorded string, status api.Status) string {
		return fmt.Sprintf("%s, %s: %s", cmp.Or(recorded, "with no record"), status.Conditions[0].Reason, status.Conditions[0].Message)
	}
	if v, isVersion := o.(*version); isVersion {
		return text(v.Status.ExternalRef, v.Status.Status)
	}
	return text(o.(*secret).Status.ExternalRef, o.(*secret).Status.Status)
}

func (w *world) note(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lines = append(w.lines, fmt.Sprintf(format, args...))
}

func (w *world) takeLines() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	lines := w.lines
	w.lines = nil
	return lines
}

// dryRun returns the findings of a dry run, and fails the test if that writes.
func (w *world) dryRun() (lines []string) {
	findings, err := w.controller.dryRun(w.t.Context())
	if err != nil {
		w.t.Fatal(err)
	}
	if calls := w.takeLines(); slices.ContainsFunc(calls, isWrite) {
		w.t.Errorf("the dry run wrote: %q", calls)
	}
	for _, f := range findings {
		lines = append(lines, fmt.Sprintf("dry run: %s %s %v %s", f.Verdict, f.Object, f.Keys, f.Note))
	}
	return lines
}

func isWrite(line string) bool {
	return !strings.HasPrefix(line, "google: GET") && !strings.HasPrefix(line, "cluster: read") && !strings.HasPrefix(line, "retry")
}

// runJobs runs each object's job once, and returns what they did.
func (w *world) runJobs() []string {
	for _, o := range w.objects {
		job := w.controller.secrets.job
		if o.isVersion {
			job = w.controller.versions.job
		}
		if err := job(w.t.Context(), client.ObjectKey{Namespace: "shop", Name: o.name}); err != nil {
			w.note("retry")
		}
	}
	return w.takeLines()
}
