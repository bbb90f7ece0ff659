package kube

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	rbacv1client "k8s.io/client-go/kubernetes/typed/rbac/v1"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// Domain prefixes every annotation and label of Keyward's own.
const Domain = "keyward.dev/"

// quota is watched, but never read: a change to one may end a refusal to create.
const quota Kind = "ResourceQuota"

// Options say what a Cluster watches.
type Options struct {
	// Namespaces limits the watches. Empty means the whole cluster.
	Namespaces []string
	// Kinds are watched besides Secrets, ConfigMaps and ServiceAccounts.
	Kinds []Kind
	// AnnotationPrefixes are the annotations to keep in the cache, besides our own.
	AnnotationPrefixes []string
	// Predecessors are the field managers of the tools that Keyward replaces. Their fields count as ours.
	Predecessors []string

	// Member is the cluster's name in every Ref, unless it is our own.
	Member string
	// Lost, unless nil, is called when a list fails, since its watch has then ended or never
	// begun. It is not called for a kind that has been forbidden from the start.
	Lost func(error)
}

// Cluster is the cache and the writer for one cluster.
type Cluster struct {
	// clients is by API group.
	clients      map[string]rest.Interface
	member       string
	namespaces   []string
	keep         annotationPrefixes
	predecessors []string
	caches       map[scope]*kindCache
	// watches each run one reflector.
	watches []func(context.Context)

	mu               sync.RWMutex
	subscribers      []func(Change)
	quotaSubscribers []func(namespace string)
	// writing holds the Refs that this process is creating or patching at this moment.
	writing sync.Map
	// replacing holds the Refs whose replacement is under way in this process.
	replacing sync.Map
	// audiences has the API server's own token audiences, once they are known.
	audiences atomic.Pointer[[]string]
	// serverTime is the date of the API server's last answer.
	serverTime *atomic.Pointer[time.Time]
}

// scope is what one watch covers. Its namespace is empty for the whole cluster.
type scope struct {
	kind      Kind
	namespace string
}

// New connects to a cluster. Nothing is watched until Run.
func New(config *rest.Config, options Options) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	// client-go would log a warning from admission, which can quote what we sent.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	serverTime := &atomic.Pointer[time.Time]{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return serverClock{next, serverTime} })
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	rbac, err := rbacv1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	metadataClient, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		clients:      map[string]rest.Interface{corev1.GroupName: core.RESTClient(), rbacv1.GroupName: rbac.RESTClient()},
		member:       options.Member,
		namespaces:   options.Namespaces,
		keep:         append(annotationPrefixes{Domain, corev1.ServiceAccountNameKey, corev1.ServiceAccountUIDKey}, options.AnnotationPrefixes...),
		caches:       map[scope]*kindCache{},
		serverTime:   serverTime,
		predecessors: options.Predecessors,
	}
	for _, namespace := range OrAllNamespaces(options.Namespaces) {
		for kind := range sets.New(Secret, ConfigMap, ServiceAccount).Insert(options.Kinds...) {
			s := newKindCache(kind, c.notify)
			s.member = c.member
			c.caches[scope{kind, namespace}] = s
			c.watches = append(c.watches, c.reflector(metadataClient.Resource(codecs[kind].resource()).Namespace(namespace), s, options.Lost))
		}
		// Watching quotas only makes a retry come sooner, which is not worth another permission on a member.
		if c.member == "" {
			quotas := metadataClient.Resource(corev1.SchemeGroupVersion.WithResource("resourcequotas"))
			c.watches = append(c.watches, c.reflector(quotas.Namespace(namespace), newKindCache(quota, c.notifyQuota), nil))
		}
	}
	return c, nil
}

func (c *Cluster) reflector(client metadata.ResourceInterface, into *kindCache, lost func(error)) (run func(context.Context)) {
	failed := func(err error) {
		if apierrors.IsForbidden(err) && !into.listed.Load() {
			into.deny()
		} else if lost != nil {
			lost(err)
		}
	}
	return cache.NewReflectorWithOptions(
		strippedListWatch(client, c.keep, failed), &metav1.PartialObjectMetadata{}, into,
		cache.ReflectorOptions{Name: string(into.kind), TypeDescription: string(into.kind)}).RunWithContext
}

// Run keeps the cache current until ctx ends.
func (c *Cluster) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, run := range c.watches {
		running.Go(func() { run(ctx) })
	}
	running.Wait()
}

// WaitForSync returns when every watch has its first list, or has been refused
// one. It returns the kinds that were refused. Their watches keep trying, and
// until they succeed any use of such a kind is an error, never an absence.
func (c *Cluster) WaitForSync(ctx context.Context) (refused []Kind, err error) {
	kinds := sets.New[Kind]()
	for scope, s := range c.caches {
		select {
		case <-s.synced:
		case <-s.denied:
			kinds.Insert(scope.kind)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return sets.List(kinds), nil
}

// Unlisted names the watches that have had no list yet. noSecrets is true if Secrets have been listed nowhere.
func (c *Cluster) Unlisted() (watches []string, noSecrets bool) {
	noSecrets = true
	for scope, s := range c.caches {
		switch {
		case s.listed.Load():
			noSecrets = noSecrets && scope.kind != Secret
		case scope.namespace == "":
			watches = append(watches, string(scope.kind)+"s")
		default:
			watches = append(watches, string(scope.kind)+"s in "+scope.namespace)
		}
	}
	slices.Sort(watches)
	return watches, noSecrets
}

// Subscribe calls changed for each object now in the cache, and for each that
// appears, changes or goes later. Calls may overlap and come out of order, so
// changed should look the object up; it must not block.
func (c *Cluster) Subscribe(changed func(Ref)) {
	c.SubscribeToChanges(func(change Change) { changed(change.Ref) })
}

// Change is an object that has appeared, changed or gone.
type Change struct {
	Ref
	// Own says that this process was writing to the object when the change was seen. The job
	// that made the write must not be retried early for it: see queue.AddUnlessBackingOff.
	Own bool
}

// SubscribeToChanges is Subscribe for a caller that needs to tell its own writes from those of others.
func (c *Cluster) SubscribeToChanges(changed func(Change)) {
	c.mu.Lock()
	c.subscribers = append(c.subscribers, changed)
	c.mu.Unlock()
	for meta := range c.All() {
		changed(Change{Ref: subject(meta)})
	}
}

// All yields each object in the cache.
func (c *Cluster) All() iter.Seq[*Meta] { return c.InNamespace(metav1.NamespaceAll) }

// InNamespace yields each cached object of a namespace, or of all if it is empty.
func (c *Cluster) InNamespace(namespace string) iter.Seq[*Meta] {
	return func(yield func(*Meta) bool) {
		for _, s := range c.caches {
			for _, meta := range s.list(namespace) {
				if !yield(meta) {
					return
				}
			}
		}
	}
}

// SubscribeToQuotas calls changed when a namespace's quota or its use changes.
func (c *Cluster) SubscribeToQuotas(changed func(namespace string)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.quotaSubscribers = append(c.quotaSubscribers, changed)
}

func (c *Cluster) notify(ref Ref) {
	_, own := c.writing.Load(ref)
	if meta := c.Meta(ref); meta != nil {
		ref = subject(meta)
	}
	c.mu.RLock()
	subscribers := c.subscribers
	c.mu.RUnlock()
	for _, changed := range subscribers {
		changed(Change{Ref: ref, Own: own})
	}
}

func (c *Cluster) notifyQuota(ref Ref) {
	c.mu.RLock()
	subscribers := c.quotaSubscribers
	c.mu.RUnlock()
	for _, changed := range subscribers {
		changed(ref.Namespace)
	}
}

// Watches reports whether objects in namespace are within our reach.
func (c *Cluster) Watches(namespace string) bool {
	return len(c.namespaces) == 0 || slices.Contains(c.namespaces, namespace)
}

// OutOfReach is the problem of a namespace that is not watched.
func (c *Cluster) OutOfReach(namespace string) *problem.Problem {
	if c.member != "" {
		return problem.Stall(problem.NotWatched, "namespace %s on %s is out of reach; an administrator must add it to the member's watched namespaces", namespace, c.member)
	}
	return problem.Stall(problem.NotWatched, "namespace %s is out of reach; add it to --watch-namespaces", namespace)
}

func (c *Cluster) cacheOf(ref Ref) (*kindCache, error) {
	s := cmp.Or(c.caches[scope{kind: ref.Kind}], c.caches[scope{ref.Kind, ref.Namespace}])
	switch {
	case ref.Member != c.member:
		return nil, fmt.Errorf("%s is in another cluster", ref)
	case s == nil:
		return nil, c.OutOfReach(ref.Namespace)
	case !s.listed.Load() && c.member != "":
		return nil, problem.Retry(problem.MemberDenied, "the credential for %s may not list %ss in namespace %s; grant it that right there", c.member, ref.Kind, ref.Namespace)
	case !s.listed.Load():
		return nil, problem.Retry(problem.APIError, "Keyward may not list the kind %s; grant it the rights that `keyward manifests` prints", ref.Kind)
	}
	return s, nil
}

// Meta returns the cached metadata of an object, or nil.
func (c *Cluster) Meta(ref Ref) *Meta {
	meta, _ := c.Known(ref)
	return meta
}

// Known is Meta, but returns an error if the cache does not cover the object.
func (c *Cluster) Known(ref Ref) (*Meta, error) {
	s, err := c.cacheOf(ref)
	if err != nil {
		return nil, err
	}
	return s.get(ref).meta, nil
}

// Digest returns the digest of an object, or nil if the cache lacks it. It
// calls the API server only for a version that we have not read or written.
func (c *Cluster) Digest(ctx context.Context, ref Ref) (*Digest, error) {
	s, err := c.cacheOf(ref)
	if err != nil {
		return nil, err
	}
	if cached := s.get(ref); cached.meta == nil || cached.digest != nil {
		return cached.digest, nil
	}
	_, digest, err := c.read(ctx, ref)
	return digest, err
}

// CachedDigest returns the digest of an object if that takes no call, and otherwise nil.
func (c *Cluster) CachedDigest(ref Ref) *Digest {
	s, err := c.cacheOf(ref)
	if err != nil {
		return nil
	}
	return s.get(ref).digest
}

// Read returns an object as the API server has it now, or nil if it has none.
func (c *Cluster) Read(ctx context.Context, ref Ref) (*Object, error) {
	object, _, err := c.read(ctx, ref)
	return object, err
}

func (c *Cluster) read(ctx context.Context, ref Ref) (*Object, *Digest, error) {
	s, err := c.cacheOf(ref)
	if err != nil {
		return nil, nil, err
	}
	before := s.get(ref).meta
	object, err := send(ctx, ref, c.request(http.MethodGet, ref).Name(ref.Name))
	switch {
	case IsGone(err):
		if before == nil {
			return nil, nil, nil
		}
		// The watch is behind. If this is another process's replacement, the cache must show the backup first.
		if _, isBackup := successorIn(before); !isBackup {
			if _, _, err := c.read(ctx, backupRef(ref)); err != nil {
				return nil, nil, err
			}
		}
		s.recordGone(before)
		return nil, nil, nil
	case err != nil:
		return nil, nil, fmt.Errorf("reading %s: %w", ref, err)
	}
	return object, c.remember(object), nil
}

// remember puts the digest of an object that the API server returned in the cache.
func (c *Cluster) remember(object *Object) *Digest {
	meta := object.Meta
	meta.Annotations = c.keep.filter(object.Annotations)
	meta.Labels = maps.Clone(object.Labels)
	meta.shareLabels()
	digest := object.Digest()
	digest.Meta = &meta
	digest.otherManagers = c.otherManagers(object.managers)
	if len(meta.Annotations) < len(object.Annotations) {
		digest.otherAnnotations = map[string]sensitive.Digest{}
		for name, text := range object.Annotations {
			if !c.keep.match(name) {
				digest.otherAnnotations[name] = sensitive.FromString(text).Digest()
			}
		}
	}
	digest.shareDigests()
	if s, err := c.cacheOf(object.Ref); err == nil {
		s.recordRead(digest)
	}
	return digest
}

func (c *Cluster) request(method string, ref Ref) *rest.Request {
	resource := codecs[ref.Kind].resource()
	return c.clients[resource.Group].Verb(method).Namespace(ref.Namespace).Resource(resource.Resource)
}

// IsGone is true for the API server's own "not found", and false for a 404 from a proxy in between.
func IsGone(err error) bool {
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err)
}
