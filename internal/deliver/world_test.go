package deliver_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/kubetest"
	"keyward.dev/keyward/internal/kube/owned"
)

var api = owned.API{Dialect: "test", Kind: "Delivery"}

// world is an engine on an API server in memory, with a dialect whose routes the test sets.
// It has the namespaces data, shop and blog, and the Secret data/db.
type world struct {
	*testing.T
	*kubetest.Server
	engine *deliver.Engine
	// stop ends the engine and its caches.
	stop func()
	life context.Context
	// watched, unless empty, is all the namespaces that the next engine watches.
	watched []string

	mu         sync.Mutex
	namespaces []string
	routes     map[owned.Owner]func() *deliver.Route
	statuses   map[owned.Owner][]deliver.Status
	// onReport, unless nil, is the rest of the dialect's Report.
	onReport func(deliver.Status) error
}

// inWorld runs a test in which time passes only while the engine has nothing to do.
func inWorld(t *testing.T, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, Server: kubetest.NewServer(t), routes: map[owned.Owner]func() *deliver.Route{}, statuses: map[owned.Owner][]deliver.Status{}}
		w.namespaces = []string{metav1.NamespaceSystem}
		w.addNamespaces("data", "shop", "blog")
		w.putSecret("data/db", "password=first")
		w.start()
		test(w)
	})
}

// load replaces the engine by one that has seen everything, and is not running.
func (w *world) load() {
	if w.stop != nil {
		w.stop()
		synctest.Wait()
	}
	w.life, w.stop = context.WithCancel(w.Context())
	cluster := w.Watch(w.life, kube.Options{Namespaces: w.watched})
	lineage := &owned.Lineage{Meta: cluster.Meta}
	lineage.RegisterProducer(func(context.Context, kube.Ref) bool { return false })
	w.engine = deliver.New(deliver.Config{
		Cluster: cluster, Views: w.Views(cluster), Lineage: lineage, Names: &owned.Names{}, Events: w.Recorder(),
		Clock: clock.RealClock{}, SystemNamespace: "keyward-system",
	})
	w.engine.Register(api, w)
	for _, name := range w.namespaces {
		w.engine.SetNamespace(name, namespaceOn(w.Server, name))
	}
	w.engine.Open(api)
	for owner := range w.routes {
		w.engine.Refresh(owner)
	}
}

// start replaces the engine by one that is running, and lets it settle.
func (w *world) start() {
	w.load()
	w.inBackground(w.engine.Run)
	w.settle()
}

func (w *world) inBackground(run func(context.Context)) {
	var running sync.WaitGroup
	ctx := w.life
	running.Go(func() { run(ctx) })
	w.Cleanup(running.Wait)
}

func (w *world) settle() { w.wait(5 * time.Second) }

func (w *world) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func namespaceOn(server *kubetest.Server, name string) *corev1.Namespace {
	namespace, _ := server.Get(kube.Ref{Kind: kubetest.Namespace, Name: name}).(*corev1.Namespace)
	return namespace
}

func newNamespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}}}
}

func (w *world) addNamespaces(names ...string) {
	for _, name := range names {
		w.Put(newNamespace(name))
		w.namespaces = append(w.namespaces, name)
		if w.engine != nil {
			w.engine.SetNamespace(name, namespaceOn(w.Server, name))
		}
	}
}

func refOf(path string) kube.Ref {
	namespace, name, _ := strings.Cut(path, "/")
	return kube.SecretRef(namespace, name)
}

// putSecret gives a Secret just these key=value entries, and leaves its metadata.
func (w *world) putSecret(path string, entries ...string) {
	editSecret(w.Server, path, func(secret *corev1.Secret) {
		secret.Data = map[string][]byte{}
		for _, entry := range entries {
			key, value, _ := strings.Cut(entry, "=")
			secret.Data[key] = []byte(value)
		}
	})
}

func editSecret(server *kubetest.Server, path string, edit func(*corev1.Secret)) {
	ref := refOf(path)
	secret := server.Secret(ref.Namespace, ref.Name)
	if secret == nil {
		secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name}}
	}
	edit(secret)
	server.Put(secret)
	synctest.Wait()
}

// dataOf returns a Secret's entries as putSecret takes them, or "absent".
func dataOf(server *kubetest.Server, path string) string {
	secret := server.Secret(refOf(path).Namespace, refOf(path).Name)
	if secret == nil {
		return "absent"
	}
	var entries []string
	for _, key := range slices.Sorted(maps.Keys(secret.Data)) {
		entries = append(entries, key+"="+string(secret.Data[key]))
	}
	return strings.Join(entries, " ")
}

func ownerOf(path string) owned.Owner { return api.Owner(refOf(path).Namespace, refOf(path).Name) }

// deliver gives the owner at path a route from the Secret db of its namespace, as the options change it.
func (w *world) deliver(path string, options ...option) {
	owner := ownerOf(path)
	w.mu.Lock()
	created := time.Now().Truncate(time.Second)
	if former := w.routes[owner]; former != nil {
		created = former().Created
	}
	w.routes[owner] = func() *deliver.Route {
		route := &deliver.Route{
			Instance: owned.Instance{Owner: owner, Created: created},
			Source:   kube.SecretRef(owner.Namespace, "db"), Consent: deliver.Anyone,
			Policy: deliver.Policy{OnOwnerDeleted: deliver.Remove, OnRefusal: deliver.Remove, OnUnselected: deliver.Remove},
		}
		for _, change := range options {
			change(route)
		}
		return route
	}
	w.mu.Unlock()
	w.engine.Refresh(owner)
}

func (w *world) deleteOwner(path string, keep bool) {
	w.mu.Lock()
	delete(w.routes, ownerOf(path))
	w.mu.Unlock()
	w.engine.Gone(ownerOf(path), keep)
	synctest.Wait()
}

type option func(*deliver.Route)

func destination(name string, namespaces ...string) deliver.Destination {
	return deliver.Destination{Name: name, Named: namespaces}
}

func to(namespaces ...string) option { return as("db", namespaces...) }

func as(name string, namespaces ...string) option {
	return func(route *deliver.Route) {
		route.Destinations = append(route.Destinations, destination(name, namespaces...))
	}
}

func granting(grant deliver.Grant) option {
	return func(route *deliver.Route) {
		route.Consent = func(deliver.Request) (deliver.Grant, *problem.Problem) { return grant, nil }
	}
}

func refused(route *deliver.Route) {
	route.Consent = func(deliver.Request) (deliver.Grant, *problem.Problem) {
		return deliver.Grant{}, problem.Wait(problem.NoConsent, "the namespace has not agreed")
	}
}

func retained(route *deliver.Route)  { route.Policy.OnOwnerDeleted = deliver.Keep }
func suspended(route *deliver.Route) { route.Suspended = true }

func (w *world) Translate(_ context.Context, _ kube.View, owner owned.Owner) (*deliver.Route, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.routes[owner] == nil {
		return nil, nil
	}
	return w.routes[owner](), nil
}

func (w *world) Deleted(context.Context, time.Time, string) (bool, error) { return true, nil }

func (w *world) Report(_ context.Context, status deliver.Status) (bool, error) {
	w.mu.Lock()
	w.statuses[status.Route.Owner] = append(w.statuses[status.Route.Owner], status)
	onReport := w.onReport
	w.mu.Unlock()
	if onReport != nil {
		return true, onReport(status)
	}
	return true, nil
}

// statusOf sums up an owner's last status.
func (w *world) statusOf(path string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	all := w.statuses[ownerOf(path)]
	if len(all) == 0 {
		return "unreported"
	}
	last := all[len(all)-1]
	text := fmt.Sprintf("%d of %d", last.Current, last.Wanted)
	if last.Skipped > 0 {
		text += fmt.Sprintf(", %d skipped", last.Skipped)
	}
	if last.Progressing {
		text += ", progressing"
	}
	if last.Problem != nil {
		text += ", " + string(last.Problem.Reason)
	}
	return text
}

func (w *world) want(what, got, want string) {
	w.Helper()
	if got != want {
		w.Errorf("%s:\n got: %s\nwant: %s", what, got, want)
	}
}

func (w *world) wantData(path, want string) {
	w.Helper()
	w.want(path, dataOf(w.Server, path), want)
}

func (w *world) wantStatus(path, want string) {
	w.Helper()
	w.want("the status of "+path, w.statusOf(path), want)
}

// wantCalls lets the engine settle, and checks all its calls since the last check, in order.
func (w *world) wantCalls(step string, want ...string) {
	w.Helper()
	w.settle()
	w.want("the calls for "+step, fmt.Sprintf("%q", w.TakeCalls()), fmt.Sprintf("%q", want))
}

// begin lets the engine settle, and forgets its calls so far.
func (w *world) begin() {
	w.settle()
	w.TakeCalls()
}

var errRefused = &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: http.StatusForbidden, Message: "a policy refuses it"}}

// refuse fails the calls that match.
func refuse(matches func(kubetest.Call) bool) func(context.Context, kubetest.Call) error {
	return func(_ context.Context, call kubetest.Call) error {
		if matches(call) {
			return errRefused
		}
		return nil
	}
}
