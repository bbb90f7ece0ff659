// Package find names every object that holds a value, says who makes that value, and gives the command that replaces it.
// It reads with the caller's rights, and keeps only one object in memory at a time.
package find

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"keyward.dev/keyward/internal/app/find/match"
	"keyward.dev/keyward/internal/base/index"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

// The limits on a report.
const (
	maxPlaces = 25_000
	maxGaps   = 100
)

// resources has the kinds that are searched. Older ReplicaSets and ControllerRevisions keep the pod templates from before an edit.
var resources = func() map[kube.Kind]schema.GroupVersionResource {
	all := map[kube.Kind]schema.GroupVersionResource{
		kube.Secret:             corev1.SchemeGroupVersion.WithResource("secrets"),
		kube.ConfigMap:          corev1.SchemeGroupVersion.WithResource("configmaps"),
		workload.Pod:            corev1.SchemeGroupVersion.WithResource("pods"),
		workload.Job:            batchv1.SchemeGroupVersion.WithResource("jobs"),
		"PodTemplate":           corev1.SchemeGroupVersion.WithResource("podtemplates"),
		"ReplicationController": corev1.SchemeGroupVersion.WithResource("replicationcontrollers"),
		"ReplicaSet":            appsv1.SchemeGroupVersion.WithResource("replicasets"),
		"ControllerRevision":    appsv1.SchemeGroupVersion.WithResource("controllerrevisions"),
	}
	maps.Copy(all, workload.Resources)
	return all
}()

// Cluster is the hub or a member.
type Cluster struct {
	// Member is empty for the hub.
	Member string
	Config *rest.Config
	// Namespaces, unless empty, is the only ones that can be reached.
	Namespaces []string
}

// Options says where to search.
type Options struct {
	Matcher *match.Matcher
	// Clusters begins with the hub.
	Clusters []Cluster
	// Namespace is the one to search, in each cluster. With AllNamespaces it is where to search if no other can be listed.
	Namespace     string
	AllNamespaces bool
	// Selector is a label selector, or empty.
	Selector string
	// Traits says which kinds `keyward rotate` takes.
	Traits dialect.Traits
	// Unseen has what is already known to be out of reach.
	Unseen []string
	// Progress is called after each page, with the number of objects so far and what is being read.
	Progress func(searched int, reading string)
}

// finder is the state of one search.
type finder struct {
	Options
	readers map[string]reader
	report  Report
	// holders has the objects that hold the value. fetched has those that were read to explain them.
	holders map[kube.Ref]*object
	fetched map[kube.Ref]fetchResult
	// refused has the kinds that could not be listed, by where.
	refused index.Index[string, string]
	unseen  sets.Set[string]
	// gaps has the objects that were not searched in full, and lists counts the lists that were read.
	gaps  sets.Set[kube.Ref]
	lists int
}

// Search fails only if it is interrupted, or if it could search nothing at all. The report says what else it has missed.
func Search(ctx context.Context, options Options) (*Report, error) {
	f := &finder{
		Options: options, readers: map[string]reader{}, holders: map[kube.Ref]*object{}, fetched: map[kube.Ref]fetchResult{},
		refused: index.Index[string, string]{}, unseen: sets.New(options.Unseen...), gaps: sets.New[kube.Ref](),
	}
	for _, cluster := range options.Clusters {
		r, err := newReader(cluster.Config)
		if err != nil {
			return nil, err
		}
		f.readers[cluster.Member] = r
		f.searchCluster(ctx, cluster)
	}
	f.explain(ctx)
	if ctx.Err() != nil {
		return nil, errors.New("the search was interrupted")
	}
	for where, kinds := range f.refused {
		f.miss("the kinds %s in %s, which may not be listed", strings.Join(sets.List(kinds), ", "), where)
	}
	if more := len(f.gaps) - maxGaps; more > 0 {
		f.miss("parts of %d more objects", more)
	}
	f.report.Unseen = sets.List(f.unseen)
	f.report.hideValue(f.Matcher)
	if f.lists == 0 {
		return nil, fmt.Errorf("nothing could be searched; not seen: %s", strings.Join(f.report.Unseen, "; "))
	}
	return &f.report, nil
}

func (f *finder) miss(format string, args ...any) { f.unseen.Insert(fmt.Sprintf(format, args...)) }

func (f *finder) searchCluster(ctx context.Context, cluster Cluster) {
	namespaces := []string{f.Namespace}
	if f.AllNamespaces && len(cluster.Namespaces) > 0 {
		namespaces = cluster.Namespaces
		f.miss("the namespaces of member %s other than %s", cluster.Member, problem.List(namespaces, 5))
	}
	// The namespaces are listed only if they are needed, and then once.
	var all []string
	isListed := false
	for _, kind := range slices.SortedFunc(maps.Keys(resources), secretsFirst) {
		if !f.AllNamespaces || len(cluster.Namespaces) > 0 {
			f.searchEach(ctx, cluster.Member, kind, namespaces)
			continue
		}
		if f.searchKind(ctx, cluster.Member, kind, "") {
			continue
		}
		if all == nil {
			all, isListed = f.namespacesOf(ctx, cluster.Member)
		}
		if !isListed {
			f.refused.Add("namespaces other than "+f.Namespace+onMember(cluster.Member), string(kind))
		}
		f.searchEach(ctx, cluster.Member, kind, all)
	}
}

// namespacesOf returns only the caller's own namespace if the others cannot be listed.
func (f *finder) namespacesOf(ctx context.Context, member string) (names []string, isListed bool) {
	add := func(namespace *unstructured.Unstructured) { names = append(names, namespace.GetName()) }
	if f.readers[member].list(ctx, corev1.SchemeGroupVersion.WithResource("namespaces"), "", "", add, func(int) {}) != nil {
		return []string{f.Namespace}, false
	}
	return slices.Compact(names), true
}

func (f *finder) searchEach(ctx context.Context, member string, kind kube.Kind, namespaces []string) {
	var refused []string
	for _, namespace := range namespaces {
		if !f.searchKind(ctx, member, kind, namespace) {
			refused = append(refused, namespace)
		}
	}
	switch {
	case len(refused) > 1 && len(refused) == len(namespaces):
		f.refused.Add("every namespace"+onMember(member), string(kind))
	case len(refused) > 0:
		f.refused.Add(problem.List(refused, 5)+onMember(member), string(kind))
	}
}

// searchKind reports whether the list was allowed. The empty namespace stands for all.
func (f *finder) searchKind(ctx context.Context, member string, kind kube.Kind, namespace string) (isAllowed bool) {
	reading := resources[kind].Resource + " in " + cmp.Or(namespace, "all namespaces") + onMember(member)
	visit := func(item *unstructured.Unstructured) {
		f.keep(f.examine(kube.Ref{Kind: kind, Namespace: item.GetNamespace(), Name: item.GetName(), Member: member}, item))
	}
	err := f.readers[member].list(ctx, resources[kind], namespace, f.Selector, visit, func(count int) {
		f.report.Searched += count
		f.Progress(f.report.Searched, resources[kind].Resource+onMember(member))
	})
	switch {
	case err == nil:
		f.lists++
	case kind == workload.ArgoRollout && !f.readers[member].mayServe(ctx, resources[kind]):
	case apierrors.IsForbidden(err):
		return false
	default:
		f.report.Failed = true
		f.miss("some or all %s: %v", reading, err)
	}
	return true
}

func (f *finder) keep(o *object) {
	switch {
	case len(o.Fields) == 0:
	case len(f.holders) >= maxPlaces:
		f.miss("the objects that hold the value after the first %d; search one namespace at a time", maxPlaces)
	default:
		f.holders[o.Ref] = o
	}
}

func onMember(member string) string {
	if member == "" {
		return ""
	}
	return " on member " + member
}

// secretsFirst orders kinds so that the likeliest holders come first.
func secretsFirst(a, b kube.Kind) int {
	rank := func(kind kube.Kind) int { return -slices.Index([]kube.Kind{kube.ConfigMap, kube.Secret}, kind) }
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}
