package kubetest

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"keyward.dev/keyward/internal/kube"
)

// wantsWholeObjects tells a list of whole objects from the lists and watches that feed a cache.
func wantsWholeObjects(request *http.Request, scope kube.Ref) bool {
	return scope.Kind != pod && !strings.Contains(request.Header.Get("Accept"), "as=PartialObjectMetadata")
}

// listPage serves one page of whole objects. Unlike a real server's, each page shows the objects as they are now.
func (s *Server) listPage(request *http.Request, scope kube.Ref) (runtime.Object, error) {
	if err := s.admit(request.Context(), Call{Method: request.Method, Ref: scope}); err != nil {
		return nil, err
	}
	query := request.URL.Query()
	limit, _ := strconv.Atoi(query.Get("limit"))
	selector, err := fields.ParseSelector(query.Get("fieldSelector"))
	if err != nil {
		return nil, err
	}
	page, err := scheme.Scheme.New(metav1.Unversioned.WithKind(string(scope.Kind) + "List"))
	if err != nil {
		return nil, err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	var items []runtime.Object
	for _, ref := range slices.SortedFunc(maps.Keys(s.objects), func(a, b kube.Ref) int { return strings.Compare(a.Path(), b.Path()) }) {
		if ref.Path() < query.Get("continue") || !isInScope(ref.Kind, s.objects[ref], scope) || !selector.Matches(fields.Set{"metadata.name": ref.Name}) {
			continue
		}
		if limit > 0 && len(items) == limit {
			page.(metav1.ListInterface).SetContinue(ref.Path())
			break
		}
		items = append(items, s.objects[ref])
	}
	return page, meta.SetList(page, items)
}
