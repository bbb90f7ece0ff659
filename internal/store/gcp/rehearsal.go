package gcp

import (
	"context"
	"errors"
	"net/http"
	"time"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
)

// rehearsalTimeout is short because a person is waiting.
const rehearsalTimeout = 10 * time.Second

// ErrUnforeseeable means that only a real write would show what follows it.
var ErrUnforeseeable = errors.New("cannot tell what follows")

// UnreadError is a read that Google refused or did not answer in a Rehearsal.
// It says nothing of how another identity would fare.
type UnreadError struct {
	// Parent is projects/P.
	Parent string
	Cause  error
}

func (e *UnreadError) Error() string { return e.Cause.Error() }
func (e *UnreadError) Unwrap() error { return e.Cause }

// Rehearsal has a Client whose writes are recorded and not made, and whose later
// reads see the secrets and versions as those writes would leave them. It is not
// safe for concurrent use.
type Rehearsal struct {
	Client *Client
	*overlay
	// outage answers every call after a failure that is not about one secret.
	outage error
}

// Rehearse returns a Rehearsal that reads as c does.
func (c *Client) Rehearse() *Rehearsal {
	rehearsing := *c
	r := &Rehearsal{Client: &rehearsing, overlay: &overlay{
		google: c.sdk, secrets: map[string]*pb.Secret{}, versions: map[string]*rehearsedVersion{},
	}}
	rehearsing.sdk, rehearsing.rehearsal = r.overlay, r
	return r
}

// Drain returns the writes since it was last called.
func (r *Rehearsal) Drain() (changes []Change) {
	changes, r.changes = r.changes, nil
	return changes
}

func (r *Rehearsal) attempt(ctx context.Context, send func(context.Context) error) error {
	if r.outage != nil {
		return r.outage
	}
	ctx, cancel := context.WithTimeout(ctx, rehearsalTimeout)
	defer cancel()
	err := send(ctx)
	a := answer(err)
	if err == nil || errors.Is(err, ErrUnforeseeable) || a.status == notFound || a.status == failedPrecondition || a.status == invalidArgument {
		return err
	}
	err = &UnreadError{Parent: r.Client.parent, Cause: err}
	// A role can be granted on one secret, so its lack says nothing of the next.
	if a.code != http.StatusForbidden || a.reason != "" {
		r.outage = err
	}
	return err
}
