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

// namespaces is a member's, by name and label. They are watched if the credential
// may list them. A Role cannot grant that, so then each check reads the few that it covers.
type namespaces struct {
	member string
	core   corev1client.CoreV1Interface
	// polled is empty if they are watched.
	polled []string

	mu      sync.Mutex
	known   map[string]*corev1.Namespace
	changed func(name string, namespace *corev1.Namespace)
}

// start returns once all are known. It gives run the job, if any, that keeps them so.
func (n *namespaces) start(ctx context.Context, confinedTo []string, run func(func(context.Context)), lost func(error)) error {
	n.known = map[string]*corev1.Namespace{}
	probe, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	switch _, err := n.core.Namespaces().List(probe, metav1.ListOptions{Limit: 1}); {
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
	// These fail only once it runs.
	_ = informer.SetTransform(func(object any) (any, error) { return essence(object.(*corev1.Namespace)), nil })
	_ = informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) { lost(err) })
	run(informer.RunWithContext)
	select {
	case <-handler.HasSyncedChecker().Done():
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// essence is what routes choose by. Its labels are never nil, which would say that they cannot be read.
func essence(namespace *corev1.Namespace) *corev1.Namespace {
	labels := map[string]string{corev1.LabelMetadataName: namespace.Name}
	maps.Copy(labels, namespace.Labels)
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: namespace.Name, UID: namespace.UID, ResourceVersion: namespace.ResourceVersion, DeletionTimestamp: namespace.DeletionTimestamp, Labels: labels,
	}}
}

// poll reads from the member's storage, which can fail while its server still answers.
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
	if n.known[name] = namespace; namespace == nil {
		delete(n.known, name)
	}
	if n.changed != nil {
		n.changed(name, namespace)
	}
}

func (n *namespaces) FollowNamespaces(changed func(name string, namespace *corev1.Namespace)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.changed = changed
	for name, namespace := range n.known {
		changed(name, namespace)
	}
}

func (n *namespaces) Namespace(ctx context.Context, name string) (*corev1.Namespace, error) {
	switch namespace, err := n.core.Namespaces().Get(ctx, name, metav1.GetOptions{}); {
	case err == nil:
		return essence(namespace), nil
	case kube.IsGone(err):
		return nil, nil
	case apierrors.IsForbidden(err) && len(n.polled) > 0:
		return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, nil
	default:
		return nil, fmt.Errorf("reading namespace %s on %s: %w", name, n.member, err)
	}
}

func (n *namespaces) CreateNamespace(ctx context.Context, name string) error {
	_, err := n.core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{FieldManager: kube.FieldManager})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("creating namespace %s on %s: %w", name, n.member, err)
	}
	return nil
}
