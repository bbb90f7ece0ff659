package connect

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud"
	"keyward.dev/keyward/internal/store"
)

// StandInCredential passes for a token, a password, an access key or a JWT. It is never sent, since making a client calls nothing.
var StandInCredential = sensitive.FromString("c3RhbmQ.aW4.b25seQ")

// StandIns is the cloud.Credentials of a login whose Secrets are not at hand.
// It denies the controller's identity, as some SDKs look for that as soon as a client is made.
type StandIns struct{}

// Key implements cloud.Credentials.
func (StandIns) Key(from *v1alpha1.KeyRef) sensitive.Value {
	if from == nil {
		return sensitive.Value{}
	}
	return StandInCredential
}

// Tokens implements cloud.Credentials.
func (StandIns) Tokens(v1alpha1.ObjectName) cloud.TokenSource {
	return func(context.Context, string) (sensitive.Value, error) {
		return sensitive.Value{}, errors.New("a stand-in has no tokens")
	}
}

// Ambient implements cloud.Credentials.
func (StandIns) Ambient(*v1alpha1.Ambient) bool { return false }

// ConnectWithStandIns is Connect without the credentials. The client is good only for Accepts.
// It is nil, with no problem, if the login needs more than a stand-in can be.
func (c *Connector) ConnectWithStandIns(ctx context.Context, setup Setup) (store.Client, *problem.Problem) {
	if vault := setup.Spec.Vault; vault != nil {
		// The CA is in the spec itself, so a fault in it is not a stand-in's.
		if _, err := c.Network.HTTPClient([]byte(vault.CA)); err != nil {
			return nil, problem.From(fmt.Errorf("vault.ca: %w", err))
		}
	}
	return UnlessAboutStandIn(c.connectWith(ctx, setup, StandIns{}))
}

// aboutCredential matches the clients' complaints about a login's content, or its absence.
var aboutCredential = regexp.MustCompile(`credential|credConfig|kubeconfig|certificate|PEM|GUID|_\* variable`)

// UnlessAboutStandIn takes the results of making a client with stand-ins, and drops an error that real credentials may not give.
func UnlessAboutStandIn(client store.Client, err error) (store.Client, *problem.Problem) {
	switch {
	case err == nil:
		return client, nil
	case aboutCredential.MatchString(err.Error()):
		return nil, nil
	}
	return nil, problem.From(err)
}
