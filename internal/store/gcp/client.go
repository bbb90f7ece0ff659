// Package gcp is Google Secret Manager as a store.Client, with the
// administration of secrets that Config Connector's kinds need.
package gcp

import (
	"context"
	"log/slog"
	"net/http"
	"slices"

	secretmanager "cloud.google.com/go/secretmanager/apiv1"
	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
	"github.com/googleapis/gax-go/v2"
	"github.com/googleapis/gax-go/v2/callctx"
	"google.golang.org/api/option"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud/google"
	"keyward.dev/keyward/internal/store"
)

// Client is the secrets of one project and location, under one identity.
type Client struct {
	sdk      service
	lister   lister
	via      *http.Client
	parent   string
	regional bool
	tokens   *google.Session // nil for an emulator
	// refusesBackups is as in Config.
	refusesBackups bool
	// around wraps each request. A Simulation uses it to limit how long it waits for Google.
	around func(ctx context.Context, send func(context.Context) error) error
}

var _ store.Writer = (*Client)(nil)

// httpService allows for the largest payload in base64, and for the largest annotations once they are escaped.
var httpService = egress.Service{
	Name: "gcp", MaxResponse: 256 << 10, Classify: classify,
	Hosts: google.Hosts(`secretmanager|secretmanager\.[a-z0-9-]+\.rep`),
}

// New checks the configuration and makes no request.
func New(ctx context.Context, config Config) (*Client, error) {
	guarded, err := config.Network.For(httpService).HTTPClient(nil)
	if err != nil {
		return nil, err
	}
	return newClient(ctx, config, guarded)
}

func newClient(ctx context.Context, config Config, via *http.Client) (*Client, error) {
	parent, err := config.parent()
	if err != nil {
		return nil, err
	}
	endpoint, emulator, err := config.endpoint()
	if err != nil {
		return nil, err
	}
	session, err := google.NewSession(config.Identity, via, config.Clock)
	if err != nil {
		return nil, err
	}
	// Given an HTTP client, the SDK looks for no credentials. Its own logger
	// would print payloads and tokens at the word of an environment variable.
	sdk, err := secretmanager.NewRESTClient(ctx,
		option.WithEndpoint(endpoint), option.WithHTTPClient(via), option.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		return nil, problem.Stall(problem.InvalidStore, "set up Google's client: %v", err)
	}
	// The defaults would retry a read for a minute, in silence.
	*sdk.CallOptions = secretmanager.CallOptions{}

	c := &Client{sdk: sdk, lister: sdk, via: via, parent: parent, regional: config.Location != "", refusesBackups: config.RefusesBackups, around: sendAtOnce}
	if !emulator {
		c.tokens = session
	}
	return c, nil
}

func sendAtOnce(ctx context.Context, send func(context.Context) error) error { return send(ctx) }

// Close implements store.Closer.
func (c *Client) Close(context.Context) { c.via.CloseIdleConnections() }

// call makes one request of the SDK. what says what it is for, in errors.
func call[Request, Reply any](ctx context.Context, c *Client, what string,
	method func(context.Context, Request, ...gax.CallOption) (Reply, error), request Request,
) (reply Reply, err error) {
	err = c.around(ctx, func(ctx context.Context) error {
		reply, err = send(ctx, c, what, method, request)
		return err
	})
	return reply, err
}

func send[Request, Reply any](ctx context.Context, c *Client, what string,
	method func(context.Context, Request, ...gax.CallOption) (Reply, error), request Request,
) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	if c.tokens == nil {
		reply, err := method(ctx, request)
		return reply, describe(what, err)
	}
	for again := false; ; again = true {
		token, err := c.tokens.Token(ctx)
		if err != nil {
			var none Reply
			return none, egress.Unanswered(what, err)
		}
		reply, err := method(callctx.SetHeaders(ctx, "authorization", "Bearer "+string(token.Reveal())), request)
		err = describe(what, err)
		if again || answer(err).code != http.StatusUnauthorized {
			return reply, err
		}
		// Google did nothing with the request, so even a write may be sent again.
		c.tokens.Forget(token)
	}
}

// unusable has the reasons for a 403 that granting a role would not fix.
var unusable = []string{"SERVICE_DISABLED", "BILLING_DISABLED", "CONSUMER_INVALID", "CONSUMER_SUSPENDED", "ACCESS_TOKEN_SCOPE_INSUFFICIENT", "SECURITY_POLICY_VIOLATED"}

// Check asks for a secret that need not exist. Google authenticates before it
// authorizes, so being refused that secret shows that the credential is good.
func (c *Client) Check(ctx context.Context) error {
	_, err := call(ctx, c, "check "+c.parent, c.sdk.GetSecret, &pb.GetSecretRequest{Name: c.parent + "/secrets/keyward-check"})
	if a := answer(err); a.status == notFound || a.status == permissionDenied && !slices.Contains(unusable, a.reason) {
		return nil
	}
	return err
}
