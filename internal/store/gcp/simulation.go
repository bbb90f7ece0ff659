package gcp

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
)

// simulationTimeout is short because a person is waiting.
const simulationTimeout = 10 * time.Second

// ErrUnforeseeable means that only a real write would show what follows it.
var ErrUnforeseeable = errors.New("cannot tell what follows")

// UnreadError is a read that Google refused or did not answer in a Simulation.
// It says nothing of how another identity would fare.
type UnreadError struct {
	// Parent is projects/P.
	Parent string
	Cause  error
}

func (e *UnreadError) Error() string { return e.Cause.Error() }
func (e *UnreadError) Unwrap() error { return e.Cause }

// Simulation has a Client whose writes are recorded and not made, and whose later
// reads see the secrets and versions as those writes would leave them. It is not
// safe for concurrent use.
type Simulation struct {
	Client *Client
	*overlay
	// outage answers every call after a failure that is not about one secret.
	outage error
}

// Simulate returns a Simulation that reads as c does.
func (c *Client) Simulate() *Simulation {
	s := &Simulation{overlay: &overlay{google: c.sdk, secrets: map[string]*pb.Secret{}, versions: map[string]*simulatedVersion{}}}
	simulated := *c
	simulated.sdk = s.overlay
	simulated.around = s.attempt
	s.Client = &simulated
	return s
}

// Drain returns the writes since it was last called.
func (s *Simulation) Drain() (changes []Change) {
	changes = s.changes
	s.changes = nil
	return changes
}

func (s *Simulation) attempt(ctx context.Context, send func(context.Context) error) error {
	if s.outage != nil {
		return s.outage
	}
	ctx, cancel := context.WithTimeout(ctx, simulationTimeout)
	defer cancel()
	err := send(ctx)
	a := answer(err)
	isNormalAnswer := slices.Contains([]string{notFound, failedPrecondition, invalidArgument}, a.status)
	if err == nil || isNormalAnswer || errors.Is(err, ErrUnforeseeable) {
		return err
	}
	err = &UnreadError{Parent: s.Client.parent, Cause: err}
	// A role can be granted for a single secret, so being denied one says nothing of the next.
	if a.code != http.StatusForbidden || a.reason != "" {
		s.outage = err
	}
	return err
}
