// Package aws has the store.Client for AWS Secrets Manager, and the one for Parameter Store.
package aws

import (
	"context"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/store"
)

// Service is one of the two in which AWS keeps secrets.
type Service int

// The services.
const (
	SecretsManager Service = iota
	ParameterStore
)

// connectionCheck is the name that Check asks for.
const connectionCheck = "keyward-connection-check"

// Config says which service to use in which region, and as whom.
type Config struct {
	Service Service
	// The endpoints are the region's by default. STSEndpoint serves WebIdentity and Roles.
	Region, Endpoint, STSEndpoint string
	Network                       egress.Network

	amazon.Identity

	// HasKeyPrefix says that callers are confined by a prefix before their keys, so that no key may be an ARN.
	HasKeyPrefix bool
	// AdvancedParameters has parameters written in the tier that AWS bills.
	AdvancedParameters bool
	// FollowsReferences lets Parameter Store read from Secrets Manager, under /aws/reference/secretsmanager.
	FollowsReferences bool
	// DescribesParameters finds parameters with ssm:DescribeParameters, for an identity that is denied the usual calls.
	DescribesParameters bool

	// Clock times a role's sessions. It is the real one by default.
	Clock clock.PassiveClock
}

// secretService allows for the largest payload with every byte escaped.
var secretService = egress.Service{Name: "aws", MaxResponse: 6*maxPayload + 16<<10, Classify: codes.Classify, Hosts: amazon.Hosts("secretsmanager")}

// Translate is the store.Vendor for spec.aws.
func Translate(spec v1alpha1.StoreSpec, env store.Environment) store.NewClient {
	if spec.AWS == nil {
		return nil
	}
	config := Config{
		Region: spec.AWS.Region, Endpoint: spec.AWS.Endpoint, STSEndpoint: spec.AWS.STSEndpoint,
		Network: env.Network, Identity: amazon.IdentityOf(spec.AWS.Auth, env.Credentials),
		HasKeyPrefix: env.HasKeyPrefix, AdvancedParameters: spec.AWS.ParameterTier == v1alpha1.AWSParameterTierAdvanced,
	}
	if spec.AWS.Service == v1alpha1.AWSParameterStore {
		config.Service = ParameterStore
	}
	return func(ctx context.Context) (store.Client, error) { return New(ctx, config) }
}

// New returns a Client. It makes no call. The SDK's clients retry nothing, because
// the caller backs off, and holds no worker while it does.
func New(ctx context.Context, config Config) (store.Writer, error) {
	if config.Service == ParameterStore {
		c, err := config.connect(ctx, parameterService)
		if err != nil {
			return nil, err
		}
		options := ssm.Options{Region: config.Region, BaseEndpoint: c.endpoint, HTTPClient: c.via, Credentials: c.credentials, Retryer: aws.NopRetryer{}}
		return &parameters{
			connection: c, sdk: ssm.New(options), advanced: config.AdvancedParameters,
			followsReferences: config.FollowsReferences, describes: config.DescribesParameters,
		}, nil
	}
	c, err := config.connect(ctx, secretService)
	if err != nil {
		return nil, err
	}
	options := secretsmanager.Options{Region: config.Region, BaseEndpoint: c.endpoint, HTTPClient: c.via, Credentials: c.credentials, Retryer: aws.NopRetryer{}}
	return &client{connection: c, sdk: secretsmanager.New(options)}, nil
}

// connection is what the clients of both services have.
type connection struct {
	// endpoint is nil for the region's.
	endpoint    *string
	via         *http.Client
	credentials aws.CredentialsProvider
	arns        arnRule
}

func (c Config) connect(ctx context.Context, service egress.Service) (*connection, error) {
	if err := amazon.CheckRegion(c.Region); err != nil {
		return nil, err
	}
	endpoint, err := amazon.OptionalURL("the AWS endpoint", c.Endpoint)
	if err != nil {
		return nil, err
	}
	network := c.Network.For(service)
	httpClient, err := network.HTTPClient(nil)
	if err != nil {
		return nil, err
	}
	credentials, err := amazon.Login{
		Identity: c.Identity, Region: c.Region, STSEndpoint: c.STSEndpoint,
		Network: network, HTTPClient: httpClient, Clock: c.Clock,
	}.Provider(ctx)
	if err != nil {
		return nil, err
	}
	return &connection{endpoint: endpoint, via: httpClient, credentials: credentials, arns: arnRule{region: c.Region, hasKeyPrefix: c.HasKeyPrefix}}, nil
}

// Close implements store.Closer. A role's session cannot be given back.
func (c *connection) Close(context.Context) { c.via.CloseIdleConnections() }
