package tokencache

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

var errDown = errors.New("the login service is down")

// issuer gives the tokens 1, 2, 3 and so on. Each takes a second to get, and lasts an hour.
type issuer struct {
	issued int
	down   bool
}

func (i *issuer) login(context.Context) (Token[int], error) {
	if i.down {
		return Token[int]{}, errDown
	}
	time.Sleep(time.Second)
	i.issued++
	return Token[int]{Value: i.issued, RenewAt: time.Now().Add(50 * time.Minute), ExpiresAt: time.Now().Add(time.Hour)}, nil
}

func TestTheLifeOfAToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache, service := New[int](nil), &issuer{}
		for _, step := range []struct {
			name            string
			after           time.Duration
			down            bool
			refused, forget int
			// want is 0 for the login's error.
			want int
		}{
			{name: "the first login fails", down: true},
			{name: "the first login", want: 1},
			{name: "not due", after: 49 * time.Minute, want: 1},
			{name: "due", after: time.Minute, want: 2},
			{name: "due, and renewal fails", after: 59 * time.Minute, down: true, want: 2},
			{name: "expired, and renewal fails", after: time.Minute, down: true},
			{name: "the service is back", want: 3},
			{name: "refused, and renewal fails", refused: 3, down: true},
			{name: "another request may still use it", down: true, want: 3},
			{name: "refused", refused: 3, want: 4},
			{name: "refused, and replaced already", refused: 3, want: 4},
			{name: "ended, and replaced already", forget: 3, want: 4},
			{name: "ended, and renewal fails", forget: 4, down: true},
		} {
			time.Sleep(step.after)
			service.down = step.down
			cache.Forget(step.forget)
			got, err := cache.Replace(t.Context(), step.refused, service.login)
			if got != step.want || errors.Is(err, errDown) != (step.want == 0) {
				t.Fatalf("%s: got %d and %v, want %d", step.name, got, err, step.want)
			}
		}
	})
}

func TestCallersShareALoginAndCanGiveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache, service := New[int](nil), &issuer{}
		var callers sync.WaitGroup
		for range 10 {
			callers.Go(func() {
				if got, err := cache.Get(t.Context(), service.login); got != 1 {
					t.Errorf("got %d and %v", got, err)
				}
			})
		}
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := cache.Get(ctx, service.login); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the impatient caller got %v", err)
		}
		callers.Wait()
	})
}

func TestATokenWithNoEndIsKept(t *testing.T) {
	cache := New[string](nil)
	for _, offered := range []string{"first", "second"} {
		got, err := cache.Get(t.Context(), func(context.Context) (Token[string], error) { return Token[string]{Value: offered}, nil })
		if got != "first" || cache.Held() != "first" {
			t.Errorf("got %q and %v", got, err)
		}
	}
}
