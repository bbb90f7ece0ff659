package dialect

import (
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// replacedMemory is how long a version is known to have been replaced. It is
// short, because a restore of etcd can bring that very version back.
const replacedMemory = 5 * time.Second

var errCacheIsBehind = errors.New("the cache does not show our last write yet")

// writeOver calls write, which must have the object's version as its precondition, and must leave the server's answer in object.
// If our own last write has replaced that version, it returns the conflict that the server would, and saves the call.
func (s StatusPaces) writeOver(object metav1.Object, write func() error) error {
	version := object.GetResourceVersion()
	if replaced, _ := s.replacedByUID.Get(object.GetUID()); replaced == version {
		return apierrors.NewConflict(schema.GroupResource{Resource: "object"}, object.GetName(), errCacheIsBehind)
	}
	err := write()
	if err == nil && object.GetResourceVersion() != version {
		s.replacedByUID.Set(object.GetUID(), version, replacedMemory)
	}
	return err
}
