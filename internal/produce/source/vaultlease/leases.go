package vaultlease

import (
	"context"
	"net/http"
	"time"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/hashicorp"
)

// Kind is that of this package's leases. It is stored.
const Kind = "vault"

// Leases implements credential.Leases.
type Leases struct {
	// Network must be that for tenants, who can write any address in a handle.
	Network egress.Network
}

// leaseBody is that of the calls under sys/leases.
type leaseBody struct {
	LeaseID   string `json:"lease_id,omitempty"`
	Increment int64  `json:"increment,omitempty"`
	Sync      bool   `json:"sync,omitempty"`
}

// Renew extends the token and the lease, and returns the time until the first of them ends.
func (l Leases) Renew(ctx context.Context, stored sensitive.Value) (time.Duration, error) {
	h, c, err := open(stored, l.Network)
	if err != nil {
		return 0, err
	}
	defer c.vault.CloseIdleConnections()
	token, err := c.extendToken(ctx)
	if err != nil || token.hasEnded {
		return 0, err
	}
	var left time.Duration
	if h.Renewable {
		left, err = c.renewLease(ctx, h)
	} else {
		left, _, err = c.lookUpLease(ctx, h)
	}
	return min(left, token.left), err
}

// Exists looks up the token and the lease.
func (l Leases) Exists(ctx context.Context, stored sensitive.Value) (bool, error) {
	h, c, err := open(stored, l.Network)
	if err != nil {
		return false, err
	}
	defer c.vault.CloseIdleConnections()
	token, err := c.lookUpToken(ctx)
	if err != nil || token.hasEnded {
		return false, err
	}
	_, exists, err := c.lookUpLease(ctx, h)
	return exists, err
}

// Revoke prefers to revoke the token, which needs no right beyond Vault's default policy.
func (l Leases) Revoke(ctx context.Context, stored sensitive.Value) error {
	h, c, err := open(stored, l.Network)
	if err != nil {
		return err
	}
	defer c.vault.CloseIdleConnections()
	token, err := c.lookUpToken(ctx)
	switch {
	case err != nil || token.hasEnded:
		return err
	case h.OwnsToken:
		return c.vault.RevokeToken(ctx, c.token)
	}
	return c.revokeLease(ctx, h)
}

func (c client) renewLease(ctx context.Context, h handle) (time.Duration, error) {
	body := leaseBody{LeaseID: h.LeaseID, Increment: h.Seconds}
	reply, err := c.send(ctx, hashicorp.Request{What: "renewing the lease", Method: http.MethodPut, Path: "sys/leases/renew", Body: body})
	if err != nil || saysLeaseHasEnded(reply) {
		return 0, err
	}
	var answer struct {
		Seconds *int64 `json:"lease_duration"`
	}
	if err := reply.Decode(&answer); err != nil {
		return 0, err
	}
	if answer.Seconds == nil {
		return 0, reply.Malformed()
	}
	return hashicorp.Seconds(*answer.Seconds), nil
}

func (c client) lookUpLease(ctx context.Context, h handle) (left time.Duration, exists bool, err error) {
	reply, err := c.send(ctx, hashicorp.Request{What: "looking up the lease", Method: http.MethodPut, Path: "sys/leases/lookup", Body: leaseBody{LeaseID: h.LeaseID}})
	if err != nil || saysLeaseHasEnded(reply) {
		return 0, false, err
	}
	var answer struct {
		Data struct {
			Seconds *int64 `json:"ttl"`
		} `json:"data"`
	}
	if err := reply.Decode(&answer); err != nil {
		return 0, false, err
	}
	if answer.Data.Seconds == nil {
		return 0, false, reply.Malformed()
	}
	// A lease whose revocation is under way is still listed, with no time left.
	left = hashicorp.Seconds(*answer.Data.Seconds)
	return left, left > 0, nil
}

// revokeLease first names the lease in the path, because only then can a policy be limited to one role's leases.
func (c client) revokeLease(ctx context.Context, h handle) error {
	const what = "revoking the lease"
	for _, request := range []hashicorp.Request{
		{What: what, Method: http.MethodPut, Path: "sys/leases/revoke/" + h.LeaseID, Body: leaseBody{Sync: true}},
		{What: what, Method: http.MethodPut, Path: "sys/leases/revoke", Body: leaseBody{LeaseID: h.LeaseID, Sync: true}},
	} {
		reply, err := c.send(ctx, request)
		if err != nil {
			return err
		}
		if !reply.Denied() {
			return reply.Err()
		}
	}
	return problem.Retry(problem.StoreDenied, "%s: denied; let the token's policy update sys/leases/revoke/PATH/*, where PATH is the value's path", what)
}

func saysLeaseHasEnded(reply hashicorp.Reply) bool {
	return reply.Status == http.StatusBadRequest && (reply.Says("lease not found") || reply.Says("invalid lease") || reply.Says("lease expired"))
}
