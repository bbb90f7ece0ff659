package kubetest

import (
	"context"
	"errors"
	"net/http"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
)

// Views returns the views of a cluster that watches this server. A read of the live one is a Call.
func (s *Server) Views(cluster *kube.Cluster) kube.Views {
	return cluster.Views(reader{s, false}, reader{s, true})
}

// Recorder writes Events to this server.
func (s *Server) Recorder() *event.Recorder {
	return &event.Recorder{Client: corev1client.NewForConfigOrDie(s.Config()), Clock: clock.RealClock{}}
}

type reader struct {
	server *Server
	live   bool
}

func (r reader) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	ref := kube.Ref{Kind: kindOf(into), Namespace: key.Namespace, Name: key.Name}
	if r.live {
		if err := r.server.admit(ctx, Call{Method: http.MethodGet, Ref: ref}); err != nil {
			return err
		}
	}
	object := r.server.Get(ref)
	if object == nil {
		return apierrors.NewNotFound(resourceOf(ref), ref.Name)
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(object).Elem())
	return nil
}

func (reader) List(context.Context, client.ObjectList, ...client.ListOption) error {
	return errors.New("kubetest lists only for the cluster's cache")
}
