package pods

import (
	"context"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"keyward.dev/keyward/internal/kube"
)

// Sight says whether the pods of a namespace can be seen.
type Sight int

// The sights.
const (
	// Forbidden means that the installation lacks the right.
	Forbidden Sight = iota
	// Failing means that the last list has failed for another reason. The pods are then those that were seen before it.
	Failing
	Seen
)

// Cache watches the pods of one cluster. It keeps a Pod for each, and never the whole object.
type Cache struct {
	// scopes is by namespace, or has one entry with no name for the whole cluster.
	scopes map[string]*scope
}

// Options say what a Cache watches.
type Options struct {
	// Namespaces and Member are as in kube.Options.
	Namespaces []string
	Member     string
	// Changed is called with the workload of each pod that comes, changes or goes. It must not block.
	Changed func(kube.Ref)
	// Forbidden is called whenever a list or a watch is refused.
	Forbidden func()
}

// scope is one watch, and the store of its reflector.
type scope struct {
	Options
	client corev1client.PodInterface
	// tried is closed when the first list has succeeded or failed.
	tried     chan struct{}
	markTried func()

	mu    sync.RWMutex
	sight Sight
	// pods is by namespace and then by name.
	pods map[string]map[string]*Pod
}

// NewCache watches nothing until Run.
func NewCache(config *rest.Config, options Options) (*Cache, error) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	c := &Cache{scopes: map[string]*scope{}}
	for _, namespace := range kube.OrAllNamespaces(options.Namespaces) {
		s := &scope{Options: options, client: core.Pods(namespace), tried: make(chan struct{}), sight: Failing}
		s.markTried = sync.OnceFunc(func() { close(s.tried) })
		c.scopes[namespace] = s
	}
	return c, nil
}

// Run keeps the cache current until ctx ends.
func (c *Cache) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, s := range c.scopes {
		running.Go(func() {
			kube.AwaitResource(ctx, s.client.Watch, s.failed)
			options := cache.ReflectorOptions{Name: "Pod", TypeDescription: "Pod"}
			cache.NewReflectorWithOptions(reducedListWatch(s.client, s.Member, s.failed), &reduced{}, s, options).RunWithContext(ctx)
		})
	}
	running.Wait()
}

// WaitForFirstList returns when each first list has succeeded or failed, or when ctx ends.
func (c *Cache) WaitForFirstList(ctx context.Context) {
	for _, s := range c.scopes {
		select {
		case <-s.tried:
		case <-ctx.Done():
		}
	}
}

// InNamespace returns the pods of a namespace, in no order.
func (c *Cache) InNamespace(namespace string) ([]*Pod, Sight) {
	s := c.scopes[metav1.NamespaceAll]
	if s == nil {
		s = c.scopes[namespace]
	}
	if s == nil {
		return nil, Forbidden
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Values(s.pods[namespace])), s.sight
}

// OfWorkload returns those of pods that belong to a workload.
func OfWorkload(pods []*Pod, ref kube.Ref) (own []*Pod) {
	for _, pod := range pods {
		if pod.Workload() == ref {
			own = append(own, pod)
		}
	}
	return own
}

func (s *scope) failed(err error) {
	defer s.markTried()
	if apierrors.IsForbidden(err) {
		s.Forbidden()
		s.replace(nil, Forbidden)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sight == Seen {
		s.sight = Failing
	}
}

// set stores a pod, or removes it if that is nil.
func (s *scope) set(namespace, name string, pod *Pod) {
	s.mu.Lock()
	before := s.pods[namespace][name]
	put(s.pods, namespace, name, pod)
	s.mu.Unlock()
	s.notify(before, pod)
}

func put(pods map[string]map[string]*Pod, namespace, name string, pod *Pod) {
	if pods[namespace] == nil {
		pods[namespace] = map[string]*Pod{}
	}
	pods[namespace][name] = pod
	if pod == nil {
		delete(pods[namespace], name)
	}
	if len(pods[namespace]) == 0 {
		delete(pods, namespace)
	}
}

func (s *scope) notify(before, after *Pod) {
	if before.equal(after) {
		return
	}
	for _, pod := range []*Pod{before, after} {
		if pod != nil {
			s.Changed(pod.Workload())
		}
	}
}

func (s *scope) replace(list []any, sight Sight) {
	next := map[string]map[string]*Pod{}
	for _, item := range list {
		r := item.(*reduced)
		put(next, r.Namespace, r.Name, r.pod)
	}
	s.mu.Lock()
	former := s.pods
	s.pods = next
	s.sight = sight
	s.mu.Unlock()
	// Only the reflector's goroutine changes these maps, and this is that goroutine.
	for _, all := range []map[string]map[string]*Pod{former, next} {
		for namespace, byName := range all {
			for name := range byName {
				s.notify(former[namespace][name], next[namespace][name])
			}
		}
	}
}

// The rest implements cache.ReflectorStore.

func (s *scope) Add(item any) error { return s.Update(item) }

func (s *scope) Update(item any) error {
	r := item.(*reduced)
	s.set(r.Namespace, r.Name, r.pod)
	return nil
}

func (s *scope) Delete(item any) error {
	r := item.(*reduced)
	s.set(r.Namespace, r.Name, nil)
	return nil
}

func (s *scope) Replace(list []any, _ string) error {
	s.replace(list, Seen)
	s.markTried()
	return nil
}

func (s *scope) Resync() error { return nil }
