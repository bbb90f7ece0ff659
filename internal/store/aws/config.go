// Package aws is the store.Client for AWS Secrets Manager.
package aws

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/store"
)

// Config says which Secrets Manager to use, and as whom.
type Config struct {
	// The endpoints are the region's by default. STSEndpoint serves WebIdentity.
	Region, Endpoint, STSEndpoint string
	Network                       egress.Network

	amazon.Identity

	// Clock times a role's sessions. It is the real one by default.
	Clock clock.PassiveClock
}

// httpService allows for the largest payload with every byte escaped.
var httpService = egress.Service{Name: "aws", MaxResponse: 6*maxPayload + 16<<10, Classify: codes.Classify, Hosts: amazon.Hosts("secretsmanager")}

// Translate is the store.Vendor for spec.aws.
func Translate(spec v1alpha1.StoreSpec, env store.Environment) store.NewClient {
	if spec.AWS == nil {
		return nil
	}
	config := Config{
		Region: spec.AWS.Region, Endpoint: spec.AWS.Endpoint, STSEndpoint: spec.AWS.STSEndpoint,
		Network: env.Network, Identity: amazon.IdentityOf(spec.AWS.Auth, env.Credentials),
	}
	return func(ctx context.Context) (store.Client, error) { return New(ctx, config) }
}

// New returns a Client. It makes no call.
func New(ctx context.Context, config Config) (store.Writer, error) {
	if err := amazon.CheckRegion(config.Region); err != nil {
		return nil, err
	}
	endpoint, err := amazon.OptionalURL("the AWS endpoint", config.Endpoint)
	if err != nil {
		return nil, err
	}
	network := config.Network.For(httpService)
	httpClient, err := network.HTTPClient(nil)
	if err != nil {
		return nil, err
	}
	credentials, err := amazon.Login{
		Identity: config.Identity, Region: config.Region, STSEndpoint: config.STSEndpoint,
		Network: network, HTTPClient: httpClient, Clock: config.Clock,
	}.Provider(ctx)
	if err != nil {
		return nil, err
	}
	return &client{credentials: credentials, via: httpClient, sdk: secretsmanager.New(secretsmanager.Options{
		Region:       config.Region,
		BaseEndpoint: endpoint,
		HTTPClient:   httpClient,
		Credentials:  credentials,
		// The caller backs off, and holds no worker while it does.
		Retryer: aws.NopRetryer{},
	})}, nil
}
