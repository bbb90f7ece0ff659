package kubernetes

import (
	"context"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/base/tokencache"
)

// The API server issues no token for less than 10 minutes.
const (
	renewTokenAfter = 5 * time.Minute
	tokenLasts      = 9 * time.Minute
)

// tokens gives the bearer token for each call.
type tokens struct {
	fixed sensitive.Value
	// issue, unless nil, is used in place of fixed.
	issue  func(context.Context) (sensitive.Value, error)
	issued *tokencache.Cache[*sensitive.Value]
	clock  clock.PassiveClock
}

// current is empty for a client that has only a certificate.
func (t *tokens) current(ctx context.Context) (*sensitive.Value, error) {
	if t.issue == nil {
		return &t.fixed, nil
	}
	return t.issued.Get(ctx, func(ctx context.Context) (tokencache.Token[*sensitive.Value], error) {
		now := t.clock.Now()
		token, err := t.issue(ctx)
		return tokencache.Token[*sensitive.Value]{Value: &token, RenewAt: now.Add(renewTokenAfter), ExpiresAt: now.Add(tokenLasts)}, err
	})
}

// forget has the next call use a new token.
func (t *tokens) forget(refused *sensitive.Value) { t.issued.Forget(refused) }

func authorization(token sensitive.Value) (string, error) {
	header := "Bearer " + strings.TrimSpace(string(token.Reveal()))
	if !httpguts.ValidHeaderFieldValue(header) {
		return "", problem.Stall(problem.InvalidStore, "the token has characters that cannot be sent; name the key that holds only the token")
	}
	return header, nil
}
