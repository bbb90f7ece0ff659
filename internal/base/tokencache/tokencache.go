// Package tokencache keeps a short-lived credential, and logs in again before it expires.
//
// If that login fails, the former token stays in use for as long as it is valid. A login
// service that is briefly down then fails no call. The caches in the vendors' SDKs lack this.
package tokencache

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"
)

// Token is the result of one login.
type Token[T comparable] struct {
	Value T
	// RenewAt is when to log in again, and ExpiresAt is when Value stops working. A zero time means never.
	RenewAt, ExpiresAt time.Time
}

// Login gets a new token. A Cache runs one at a time, with the context of the caller that needs it.
type Login[T comparable] func(context.Context) (Token[T], error)

// Cache holds one token. It is safe for concurrent use.
type Cache[T comparable] struct {
	clock clock.PassiveClock
	// lock is held during a login. Unlike with a mutex, a caller can give up waiting for it.
	lock    chan struct{}
	current atomic.Pointer[Token[T]]
}

// New returns an empty cache. A nil clock is the machine's.
func New[T comparable](c clock.PassiveClock) *Cache[T] {
	if c == nil {
		c = clock.RealClock{}
	}
	return &Cache[T]{clock: c, lock: make(chan struct{}, 1)}
}

// Get returns a valid token, and logs in if there is none or it is due for renewal.
// The error is that of login, or of ctx.
func (c *Cache[T]) Get(ctx context.Context, login Login[T]) (T, error) {
	return c.get(ctx, login, func(T) bool { return true })
}

// Replace is Get for a caller whose token was refused. It never returns that token, and
// does not log in if another caller has replaced it already. If the login fails, the
// token stays in the cache, since it may have been refused for one request only.
func (c *Cache[T]) Replace(ctx context.Context, refused T, login Login[T]) (T, error) {
	return c.get(ctx, login, func(held T) bool { return held != refused })
}

func (c *Cache[T]) get(ctx context.Context, login Login[T], accepts func(T) bool) (T, error) {
	var none T
	select {
	case c.lock <- struct{}{}:
		defer func() { <-c.lock }()
	case <-ctx.Done():
		return none, ctx.Err()
	}

	held := c.current.Load()
	usable := held != nil && accepts(held.Value)
	if usable && c.isAhead(held.RenewAt) {
		return held.Value, nil
	}
	fresh, err := login(ctx)
	if err == nil {
		c.current.Store(&fresh)
		return fresh.Value, nil
	}
	if usable && c.isAhead(held.ExpiresAt) {
		return held.Value, nil
	}
	return none, err
}

func (c *Cache[T]) isAhead(t time.Time) bool { return t.IsZero() || c.clock.Now().Before(t) }

// Held returns the token in the cache, valid or not, or the zero value. A Login may call it.
func (c *Cache[T]) Held() (value T) {
	if held := c.current.Load(); held != nil {
		return held.Value
	}
	return value
}

// Forget drops a token that is known to have ended, unless it has been replaced already.
func (c *Cache[T]) Forget(ended T) {
	if held := c.current.Load(); held != nil && held.Value == ended {
		c.current.CompareAndSwap(held, nil)
	}
}
