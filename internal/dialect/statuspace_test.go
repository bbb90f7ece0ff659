package dialect

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAFightOverStatusSlowsDown(t *testing.T) {
	pace := NewStatusPaces().of(&metav1.ObjectMeta{})
	var pauses []time.Duration
	for range statusFightLength + 7 {
		pace = pace.afterWrite(statusDigest{}, true, time.Now())
		pauses = append(pauses, pace.pause)
	}
	const want = "[0s 1s 2s 4s 8s 16s 32s 1m0s 1m0s]"
	if got := fmt.Sprint(pauses[statusFightLength-2:]); got != want {
		t.Errorf("the last pauses are %s, want %s", got, want)
	}
}
