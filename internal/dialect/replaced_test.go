package dialect

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAVersionThatWeReplacedIsNotWrittenOverAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		paces := NewStatusPaces()
		expect := func(step, version, answer string, failure error, wantSent bool) {
			t.Helper()
			object, sent := &metav1.ObjectMeta{UID: "one", ResourceVersion: version}, false
			err := paces.writeOver(object, func() error {
				sent = true
				object.ResourceVersion = answer
				return failure
			})
			if sent != wantSent || sent && !errors.Is(err, failure) || !sent && !apierrors.IsConflict(err) {
				t.Errorf("%s: sent is %t, with the error %v", step, sent, err)
			}
		}
		expect("a write that fails", "1", "1", errors.New("refused"), true)
		expect("a write that changes nothing", "1", "1", nil, true)
		expect("a write", "1", "2", nil, true)
		expect("a cache that is behind", "1", "3", nil, false)
		expect("a cache that has caught up", "2", "3", nil, true)
		time.Sleep(replacedMemory)
		expect("a restore of etcd", "2", "3", nil, true)
	})
}
