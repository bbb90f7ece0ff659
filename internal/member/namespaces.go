package member

import (
	"context"
	"fmt"
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
)

// namespaces has the names and labels of a member's namespaces. They are watched if the credential
// may list them. A Role cannot grant that, so with a Role each check reads the few that it covers.
type namespaces struct {
	member string
	core   corev1client.CoreV1Interface
	// polled names the namespaces that each check reads. It is empty if they are watched.
	polled []string

	mu       sync.Mutex
	known    map[string]*corev1.Namespace
	handlers []func(name string, namespace *corev1.Namespace)
}

// start returns once all namespaces are known. If they are watched, it starts the informer with run.
func (n *namespaces) start(ctx context.Context, confinedTo []string, run func(func(context.Context)), lost func(error)) error {
	n.known = map[string]*corev1.Namespace{}
	probe, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := n.core.Namespaces().List(probe, metav1.ListOptions{Limit: 1})
	switch {
	case apierrors.IsForbidden(err) && len(confinedTo) > 0:
		n.polled = confinedTo
		return n.poll(probe)
	case apierrors.IsForbidden(err):
		return problem.Retry(problem.MemberDenied, "the credential may not list namespaces; grant that, or name the namespaces to watch")
	case err != nil:
		return err
	}

	informer := cache.NewSharedInformer(cache.NewListWatchFromClient(n.core.RESTClient(), "namespaces", "", fields.Everything()), &corev1.Namespace{}, 0)
	set := func(object any) { n.set(object.(*corev1.Namespace).Name, object.(*corev1.Namespace)) }
	handler, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    set,
		UpdateFunc: func(_, object any) { set(object) },
		DeleteFunc: func(object any) {
			if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
				n.set(name.Name, nil)
			}
		},
	})
	if err != nil {
		return err
	}
	// These fail only on an informer that is running already.
	_ = informer.SetTransform(func(object any) (any, error) { return stripNamespace(object.(*corev1.Namespace)), nil })
	_ = informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) { lost(err) })
	run(informer.RunWithContext)
	select {
	case <-handler.HasSyncedChecker().Done():
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// stripNamespace keeps what routes select by. The labels are never nil, since nil means that they cannot be read.
func stripNamespace(namespace *corev1.Namespace) *corev1.Namespace {
	labels := map[string]string{corev1.LabelMetadataName: namespace.Name}
	maps.Copy(labels, namespace.Labels)
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: namespace.Name, UID: namespace.UID, ResourceVersion: namespace.ResourceVersion, DeletionTimestamp: namespace.DeletionTimestamp, Labels: labels,
	}}
}

// poll brings the polled namespaces up to date. It makes a call even if there are none,
// because the member's storage can fail while its API server still answers with a version.
func (n *namespaces) poll(ctx context.Context) error {
	if len(n.polled) == 0 {
		_, err := n.core.Namespaces().List(ctx, metav1.ListOptions{Limit: 1})
		return err
	}
	for _, name := range n.polled {
		namespace, err := n.Namespace(ctx, name)
		if err != nil {
			return err
		}
		n.set(name, namespace)
	}
	return nil
}

func (n *namespaces) set(name string, namespace *corev1.Namespace) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if equality.Semantic.DeepEqual(n.known[name], namespace) {
		return
	}
	if namespace == nil {
		delete(n.known, name)
	} else {
		n.known[name] = namespace
	}
	for _, changed := range n.handlers {
		changed(name, namespace)
	}
}

// FollowNamespaces calls changed for each namespace, now and as it changes, with
// nil for one that has gone. A namespace that may not be read has nil labels.
func (n *namespaces) FollowNamespaces(changed func(name string, namespace *corev1.Namespace)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.handlers = append(n.handlers, changed)
	for name, namespace := range n.known {
		changed(name, namespace)
	}
}

// Namespace reads one from the API server. It returns nil if there is none.
func (n *namespaces) Namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	namespace, err := n.core.Namespaces().Get(ctx, name, metav1.GetOptions{})
	switch {
	case err == nil:
		return stripNamespace(namespace), nil
	case kube.IsGone(err):
		return nil, nil
	case apierrors.IsForbidden(err) && len(n.polled) > 0:
		return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, nil
	default:
		return nil, fmt.Errorf("reading namespace %s on %s: %w", name, n.member, err)
	}
}

// CreateNamespace also succeeds if the namespace exists already.
func (n *namespaces) CreateNamespace(ctx context.Context, name string) error {
	_, err := n.core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{FieldManager: kube.FieldManager})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("creating namespace %s on %s: %w", name, n.member, err)
	}
	return nil
}
