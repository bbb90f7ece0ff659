package vaultlease

import (
	"context"
	"math"
	"net/http"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/reserved"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/hashicorp"
)

// forever is what is left of a token that has no end.
const forever = time.Duration(math.MaxInt64)

// client calls Vault with the token that a lease belongs to.
type client struct {
	vault *hashicorp.Connection
	token sensitive.Value
}

func (c client) send(ctx context.Context, request hashicorp.Request) (hashicorp.Reply, error) {
	// The path is a tenant's choice, and the login may be one that can reach the backups.
	if err := reserved.CheckName(request.Path); err != nil {
		return hashicorp.Reply{}, err
	}
	reply, err := c.vault.Send(ctx, request, c.token)
	if err != nil {
		return reply, err
	}
	return reply, reply.CheckNothingReserved()
}

// sendIssuing is send for a request that makes a credential, which even a GET can do. Go repeats a GET by itself if
// a connection that was used before breaks, and nobody would know of the first credential. So this takes a new connection.
func (c client) sendIssuing(ctx context.Context, request hashicorp.Request) (hashicorp.Reply, error) {
	c.vault.CloseIdleConnections()
	return c.send(ctx, request)
}

type tokenState struct {
	hasEnded bool
	left     time.Duration

	isRenewable, isBatch, hasFewUses bool
}

// lookUpToken takes a refusal for the token's end. No lease is made with a token that may not look itself up.
func (c client) lookUpToken(ctx context.Context) (tokenState, error) {
	reply, err := c.send(ctx, hashicorp.Request{What: "looking up the Vault token", Method: http.MethodGet, Path: "auth/token/lookup-self"})
	if err != nil {
		return tokenState{}, err
	}
	// A proxy's refusal has other words, and says nothing about the token.
	if reply.Denied() && (reply.Says("permission denied") || reply.Says("bad token") || reply.Says("invalid token")) {
		return tokenState{hasEnded: true}, nil
	}
	var answer struct {
		Data *struct {
			Seconds   int64  `json:"ttl"`
			Expires   string `json:"expire_time"`
			Renewable bool   `json:"renewable"`
			Type      string `json:"type"`
			Uses      int    `json:"num_uses"`
		} `json:"data"`
	}
	if err := reply.Decode(&answer); err != nil {
		return tokenState{}, err
	}
	data := answer.Data
	if data == nil {
		return tokenState{}, reply.Malformed()
	}
	state := tokenState{left: hashicorp.Seconds(data.Seconds), isRenewable: data.Renewable, isBatch: data.Type == "batch", hasFewUses: data.Uses != 0}
	if state.left == 0 && data.Expires == "" {
		state.left = forever
	}
	state.hasEnded = state.left == 0
	return state, nil
}

// extendToken renews the token if that can be done, and returns its state afterwards.
func (c client) extendToken(ctx context.Context) (tokenState, error) {
	state, err := c.lookUpToken(ctx)
	if err != nil || state.hasEnded || !state.isRenewable || state.left == forever {
		return state, err
	}
	renewed, err := c.vault.RenewToken(ctx, c.token)
	state.left = renewed.TTL
	state.hasEnded = renewed.TTL == 0
	return state, err
}

func (t tokenState) checkCanHoldLease() error {
	switch {
	case t.hasEnded:
		return problem.Retry(problem.StoreDenied, "the Vault token has ended, or may not look itself up; use a valid credential, whose tokens have Vault's default policy")
	case t.hasFewUses:
		return problem.Stall(problem.InvalidStore, "the Vault token ends after a number of uses, and would take the lease with it; set the role's token_num_uses to 0")
	}
	return nil
}
