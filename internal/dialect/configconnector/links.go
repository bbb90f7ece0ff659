package configconnector

import (
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/index"
)

// links ties each object to one K, and finds the objects by it.
type links[K comparable] struct {
	mu      sync.Mutex
	of      map[client.ObjectKey]K
	objects index.Index[K, client.ObjectKey]
}

func (l *links[K]) set(object client.ObjectKey, target K) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.of == nil {
		l.of, l.objects = map[client.ObjectKey]K{}, index.Index[K, client.ObjectKey]{}
	}
	l.objects.Remove(l.of[object], object)
	l.of[object] = target
	l.objects.Add(target, object)
}

func (l *links[K]) drop(object client.ObjectKey) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.objects.Remove(l.of[object], object)
	delete(l.of, object)
}

func (l *links[K]) to(target K) []client.ObjectKey {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.objects[target].UnsortedList()
}
