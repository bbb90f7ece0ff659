package inspect

import (
	"context"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Snapshot stands in for a cache, for a caller whose rights are not known: each
// thing is read once, and a refusal is an error where a cache would wait.
type Snapshot struct {
	Live client.Reader
	// answers has an answer for each request.
	answers sync.Map
}

// request is for an object, or with no name for a list.
type request struct {
	of  reflect.Type
	key client.ObjectKey
}

type answer struct {
	object runtime.Object
	err    error
}

// Get implements client.Reader.
func (s *Snapshot) Get(ctx context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	return s.once(key, object, func() error { return s.Live.Get(ctx, key, object) })
}

// List implements client.Reader. Of the options it takes only the namespace.
func (s *Snapshot) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	namespace := new(client.ListOptions).ApplyOptions(options).Namespace
	return s.once(client.ObjectKey{Namespace: namespace}, list, func() error {
		if err := s.Live.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return err
		}
		return meta.EachListItem(list, func(item runtime.Object) error {
			s.answers.Store(request{reflect.TypeOf(item), client.ObjectKeyFromObject(item.(client.Object))}, answer{object: item.DeepCopyObject()})
			return nil
		})
	})
}

func (s *Snapshot) once(key client.ObjectKey, into runtime.Object, read func() error) error {
	asked := request{reflect.TypeOf(into), key}
	if known, ok := s.answers.Load(asked); ok {
		a := known.(answer)
		reflect.ValueOf(into).Elem().Set(reflect.ValueOf(a.object.DeepCopyObject()).Elem())
		return a.err
	}
	err := read()
	s.answers.Store(asked, answer{into.DeepCopyObject(), err})
	return err
}
