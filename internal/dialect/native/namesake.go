package native

import (
	"context"
	"fmt"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store/pool"
)

// namesakeOf returns the store of the same name and of the other kind, as a namespace would name it.
func namesakeOf(namespace string, id pool.Store) pool.Store {
	if id.Namespace == "" {
		return pool.Store{Namespace: namespace, Name: id.Name}
	}
	return pool.Store{Name: id.Name}
}

// hintAtNamesake ends the message about a missing store, for a reference that has the wrong kind. It is
// empty unless the namespace may use the other store, because a tenant must not learn which others exist.
func (s *stores) hintAtNamesake(ctx context.Context, view kube.View, namespace string, missing pool.Store) (string, error) {
	namesake, err := s.find(ctx, view, namesakeOf(namespace, missing))
	if namesake == nil {
		return "", err
	}
	isAllowed, err := namesake.allows(ctx, view, namespace)
	if !isAllowed {
		return "", err
	}
	return fmt.Sprintf("; to use %s, set kind: %s", namesake.id, namesake.Kind), nil
}
