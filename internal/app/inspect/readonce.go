package inspect

import (
	"context"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ReadOnceCache takes the place of an informer cache, for a caller whose rights are not known.
// It reads each object or list once. A refusal is an error, where an informer would wait for ever.
type ReadOnceCache struct {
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
func (c *ReadOnceCache) Get(ctx context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	return c.once(key, object, func() error { return c.Live.Get(ctx, key, object) })
}

// List implements client.Reader. Of the options it takes only the namespace.
func (c *ReadOnceCache) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	namespace := new(client.ListOptions).ApplyOptions(options).Namespace
	return c.once(client.ObjectKey{Namespace: namespace}, list, func() error {
		if err := c.Live.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return err
		}
		return meta.EachListItem(list, func(item runtime.Object) error {
			c.answers.Store(request{reflect.TypeOf(item), client.ObjectKeyFromObject(item.(client.Object))}, answer{object: item.DeepCopyObject()})
			return nil
		})
	})
}

func (c *ReadOnceCache) once(key client.ObjectKey, into runtime.Object, read func() error) error {
	asked := request{reflect.TypeOf(into), key}
	if known, ok := c.answers.Load(asked); ok {
		a := known.(answer)
		reflect.ValueOf(into).Elem().Set(reflect.ValueOf(a.object.DeepCopyObject()).Elem())
		return a.err
	}
	err := read()
	c.answers.Store(asked, answer{into.DeepCopyObject(), err})
	return err
}
