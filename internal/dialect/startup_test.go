package dialect

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// lateCache serves no kind until a time, and records when it is asked.
type lateCache struct {
	cache.Cache
	start    time.Time
	servedAt time.Duration
	asked    []time.Duration
}

func (c *lateCache) GetInformer(context.Context, client.Object, ...cache.InformerGetOption) (cache.Informer, error) {
	c.asked = append(c.asked, time.Since(c.start))
	if time.Since(c.start) < c.servedAt {
		return nil, &meta.NoKindMatchError{}
	}
	return nil, nil
}

func TestTheStartIsDoneWhileADialectWaitsForItsCRD(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		late := &lateCache{start: time.Now(), servedAt: 15 * time.Second}
		h := &Host{Cache: late, Startup: &Startup{}, WaitForKind: WaitForCRD}
		waitsForCRD := func(ctx context.Context) error { return h.Await(ctx, &corev1.Namespace{}) }
		isSlow := func(context.Context) error {
			time.Sleep(1234 * time.Millisecond)
			return nil
		}
		result := make(chan error)
		go func() { result <- h.Startup.Run(t.Context(), []Starter{waitsForCRD, isSlow}) }()

		h.Startup.Await(t.Context())
		if took := time.Since(late.start); took != 1234*time.Millisecond || h.Startup.Missing() != 1 {
			t.Errorf("the start was done after %v with %d kinds missing, want 1.234s and 1", took, h.Startup.Missing())
		}

		if err := <-result; err != nil || h.Startup.Missing() != 0 {
			t.Errorf("Run returned %v with %d kinds missing", err, h.Startup.Missing())
		}
		const want = "[0s 100ms 300ms 700ms 1.5s 3.1s 6.3s 11.3s 16.3s]"
		if got := fmt.Sprint(late.asked); got != want {
			t.Errorf("the kind was looked for at %s, want %s", got, want)
		}
	})
}
