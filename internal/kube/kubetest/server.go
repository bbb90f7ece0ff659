// Package kubetest is an API server in memory, for the tests of engines that need no cluster.
//
// It opens no socket, so a test can run under testing/synctest: synctest.Wait then
// returns when the engine has nothing left to do, and timers cost no real time. It has
// versions, preconditions and watches, but no admission, validation or garbage collector.
// What depends on those belongs in test/e2e.
package kubetest

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/kube"
)

// The kinds that the server has besides those of package kube.
const (
	Namespace kube.Kind = "Namespace"
	Event     kube.Kind = "Event"
)

// Call is one request for one object, or for a page of whole objects. The lists and watches that feed a cache are not calls.
type Call struct {
	Method string
	Ref    kube.Ref
	DryRun bool
}

// IsWrite reports whether the call tries to store something.
func (c Call) IsWrite() bool { return c.Method != http.MethodGet && !c.DryRun }

func (c Call) String() string {
	if c.DryRun {
		return c.Method + " " + c.Ref.String() + " (dry run)"
	}
	return c.Method + " " + c.Ref.String()
}

// Server holds the objects of one cluster.
type Server struct {
	t testing.TB

	mu      sync.Mutex
	objects map[kube.Ref]client.Object
	// history has every change. The version of each is its index plus one.
	history []change
	// changed is closed, and replaced, at each change.
	changed   chan struct{}
	calls     []Call
	intercept func(context.Context, Call) error
}

type change struct {
	kind   kube.Kind
	event  watch.EventType
	object client.Object
}

// NewServer returns a server that has only the namespace kube-system.
func NewServer(t testing.TB) *Server {
	s := &Server{t: t, objects: map[kube.Ref]client.Object{}, changed: make(chan struct{})}
	s.Put(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceSystem}})
	return s
}

// Config reaches the server without a socket.
func (s *Server) Config() *rest.Config {
	return &rest.Config{Host: "http://127.0.0.1:1", Transport: transport{s}, QPS: -1}
}

// Watch returns a cluster whose cache has synced, and follows the server until ctx ends.
func (s *Server) Watch(ctx context.Context, options kube.Options) *kube.Cluster {
	s.t.Helper()
	cluster, err := kube.New(s.Config(), options)
	if err != nil {
		s.t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() { cluster.Run(ctx) })
	s.t.Cleanup(running.Wait)
	if _, err := cluster.WaitForSync(ctx); err != nil {
		s.t.Fatal(err)
	}
	return cluster
}

// Put creates or overwrites an object, as another writer would.
func (s *Server) Put(object client.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.store(refOf(object), object.DeepCopyObject().(client.Object))
}

// Delete removes an object, as another writer would.
func (s *Server) Delete(ref kube.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(ref)
}

// Get returns a copy of an object, or nil.
func (s *Server) Get(ref kube.Ref) client.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.objects[ref] == nil {
		return nil
	}
	return s.objects[ref].DeepCopyObject().(client.Object)
}

// Secret returns a copy of a Secret, or nil.
func (s *Server) Secret(namespace, name string) *corev1.Secret {
	secret, _ := s.Get(kube.SecretRef(namespace, name)).(*corev1.Secret)
	return secret
}

// Events returns every Event as "reason: message", in order of their text.
func (s *Server) Events() (events []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for object := range maps.Values(s.objects) {
		if event, ok := object.(*corev1.Event); ok {
			events = append(events, event.Reason+": "+event.Message)
		}
	}
	slices.Sort(events)
	return events
}

// TakeCalls returns the calls since it was last called, in order, without those for Events.
func (s *Server) TakeCalls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls := slices.DeleteFunc(s.calls, func(call Call) bool { return call.Ref.Kind == Event })
	s.calls = nil
	return calls
}

// Intercept has intercept see each later call first, or none if it is nil. It may
// block. If it returns an error, the call is answered with that and changes nothing.
func (s *Server) Intercept(intercept func(context.Context, Call) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

func (s *Server) admit(ctx context.Context, call Call) error {
	s.mu.Lock()
	s.calls = append(s.calls, call)
	intercept := s.intercept
	s.mu.Unlock()
	if intercept == nil {
		return nil
	}
	return intercept(ctx, call)
}

// store needs the lock. It keeps object, and gives it a version.
func (s *Server) store(ref kube.Ref, object client.Object) {
	event := watch.Added
	object.SetUID(uuid.NewUUID())
	object.SetCreationTimestamp(metav1.NewTime(time.Now().Truncate(time.Second)))
	if former := s.objects[ref]; former != nil {
		event = watch.Modified
		object.SetUID(former.GetUID())
		object.SetCreationTimestamp(former.GetCreationTimestamp())
	}
	if secret, ok := object.(*corev1.Secret); ok && secret.Type == "" {
		secret.Type = corev1.SecretTypeOpaque
	}
	s.objects[ref] = object
	s.record(change{ref.Kind, event, object})
}

// remove needs the lock.
func (s *Server) remove(ref kube.Ref) {
	if object := s.objects[ref]; object != nil {
		delete(s.objects, ref)
		s.record(change{ref.Kind, watch.Deleted, object.DeepCopyObject().(client.Object)})
	}
}

func (s *Server) record(c change) {
	c.object.SetResourceVersion(strconv.Itoa(len(s.history) + 1))
	s.history = append(s.history, c)
	close(s.changed)
	s.changed = make(chan struct{})
}
