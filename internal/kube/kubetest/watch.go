package kubetest

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/kube"
)

const pod kube.Kind = "Pod"

// listOrWatch serves the metadata of the objects of scope's kind, in its namespace or in all. Pods are served whole.
func (s *Server) listOrWatch(request *http.Request, scope kube.Ref) *http.Response {
	query := request.URL.Query()
	switch {
	case query.Has("sendInitialEvents"):
		// The client then lists, as it does with a server that cannot stream a list.
		return respond(http.StatusBadRequest, &metav1.Status{Status: metav1.StatusFailure, Code: http.StatusBadRequest})
	case query.Has("watch"):
		seen, _ := strconv.Atoi(query.Get("resourceVersion"))
		reader, writer := io.Pipe()
		context.AfterFunc(request.Context(), func() { writer.CloseWithError(context.Canceled) })
		go s.stream(request.Context(), writer, scope, seen)
		return respondWith(http.StatusOK, reader)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if scope.Kind == pod {
		return respond(http.StatusOK, s.listPods(scope))
	}
	list := &metav1.PartialObjectMetadataList{TypeMeta: metadataType("PartialObjectMetadataList")}
	list.ResourceVersion = strconv.Itoa(len(s.history))
	for ref, object := range s.objects {
		if isInScope(ref.Kind, object, scope) {
			list.Items = append(list.Items, *metadataOf(object))
		}
	}
	return respond(http.StatusOK, list)
}

// listPods needs the lock.
func (s *Server) listPods(scope kube.Ref) *corev1.PodList {
	list := &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: strconv.Itoa(len(s.history))}}
	for ref, object := range s.objects {
		if isInScope(ref.Kind, object, scope) {
			list.Items = append(list.Items, *object.(*corev1.Pod))
		}
	}
	return list
}

// watched returns what a watch shows of an object.
func watched(object client.Object) runtime.Object {
	whole, isPod := object.DeepCopyObject().(*corev1.Pod)
	if !isPod {
		return metadataOf(object)
	}
	whole.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: string(pod)}
	return whole
}

func (s *Server) stream(ctx context.Context, out io.Writer, scope kube.Ref, seen int) {
	type event struct {
		Type   watch.EventType `json:"type"`
		Object runtime.Object  `json:"object"`
	}
	for ctx.Err() == nil {
		s.mu.Lock()
		unseen, changed := s.history[seen:], s.changed
		s.mu.Unlock()
		seen += len(unseen)
		for _, c := range unseen {
			if isInScope(c.kind, c.object, scope) && json.NewEncoder(out).Encode(event{c.event, watched(c.object)}) != nil {
				return
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func isInScope(kind kube.Kind, object client.Object, scope kube.Ref) bool {
	return kind == scope.Kind && (scope.Namespace == "" || scope.Namespace == object.GetNamespace())
}

func metadataOf(object client.Object) *metav1.PartialObjectMetadata {
	metadata := meta.AsPartialObjectMetadata(object)
	metadata.TypeMeta = metadataType("PartialObjectMetadata")
	return metadata
}

func metadataType(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: metav1.SchemeGroupVersion.String(), Kind: kind}
}
