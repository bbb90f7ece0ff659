package fault

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/test/harness"
)

// secretOf returns the Secret that a write is to.
func (w write) secretOf() (namespace, name string, ok bool) {
	return strings.Cut(w.object, "/secrets/")
}

// usurpEach has someone take the name of a Secret just before each write to it.
func (r *reference) usurpEach(t *testing.T) {
	for _, at := range r.writes {
		namespace, _, ok := at.secretOf()
		if !ok || !strings.HasPrefix(namespace, "~") || !thorough && at.method != http.MethodDelete {
			continue
		}
		t.Run("name taken before "+at.String(), func(t *testing.T) {
			s := r.arranged(t, "")
			harmed := r.usurp(s, at)
			s.Settle()
			must(t, harmed())
		})
	}
}

// usurp runs the flow, and puts a foreign Secret in the place of the one that a write is
// on its way to. harmed says what has been done to it since.
func (r *reference) usurp(s *stage, at write) (harmed func() error) {
	s.T.Helper()
	namespace, name, _ := at.secretOf()
	cluster := s.Harness
	if at.server > 0 {
		cluster = s.member.Harness
	}
	struck, taken := make(chan struct{}), make(chan struct{})
	s.interceptWrites(func(i interception, _ http.ResponseWriter) bool {
		if i.write == at {
			close(struck)
		}
		return false
	}, func(call harness.Call, w http.ResponseWriter, next func(http.ResponseWriter)) {
		// Every call waits, so that the controller cannot get in between.
		if isClosed(struck) {
			select {
			case <-taken:
			case <-call.Abandoned:
			}
		}
		next(w)
	})
	r.actUntil(s, at, struck)

	foreign := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.Name(namespace), Name: s.Name(name)}, StringData: map[string]string{"password": "the-usurpers-password"}}
	must(s.T, client.IgnoreNotFound(cluster.Client().Delete(s.T.Context(), foreign)))
	must(s.T, cluster.Client().Create(s.T.Context(), foreign))
	close(taken)
	return func() error {
		if now := cluster.Secret(namespace + "/" + name); now == nil || now.ResourceVersion != foreign.ResourceVersion {
			return fmt.Errorf("the foreign Secret %s/%s was changed, to %v", namespace, name, now)
		}
		return nil
	}
}
