package queue

import (
	"container/list"
	"iter"
)

// ring holds named values in the order of their turns. The zero value is empty.
type ring[V any] struct {
	order  list.List
	byName map[string]*list.Element
}

type ringItem[V any] struct {
	name  string
	value V
}

// get returns the value of that name. If there is none, it adds a zero value at the back.
func (r *ring[V]) get(name string) *V {
	if r.byName == nil {
		r.byName = map[string]*list.Element{}
	}
	if r.byName[name] == nil {
		r.byName[name] = r.order.PushBack(&ringItem[V]{name: name})
	}
	return &r.byName[name].Value.(*ringItem[V]).value
}

func (r *ring[V]) remove(name string) {
	r.order.Remove(r.byName[name])
	delete(r.byName, name)
}

func (r *ring[V]) moveToBack(name string) { r.order.MoveToBack(r.byName[name]) }

func (r *ring[V]) isEmpty() bool { return r.order.Len() == 0 }

func (r *ring[V]) all() iter.Seq2[string, *V] {
	return func(yield func(string, *V) bool) {
		for element := r.order.Front(); element != nil; element = element.Next() {
			item := element.Value.(*ringItem[V])
			if !yield(item.name, &item.value) {
				return
			}
		}
	}
}
