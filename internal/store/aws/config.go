// Package aws is the store.Client for AWS Secrets Manager.
package aws

import (
	"context"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
)

// Config says which Secrets Manager to use, and as whom. It has exactly one of
// an access key, WebIdentity and Ambient.
type Config struct {
	// The endpoints are the region's by default. STSEndpoint serves WebIdentity.
	Region, Endpoint, STSEndpoint string
	Network                       store.Network

	AccessKeyID, SecretAccessKey, SessionToken sensitive.Value
	WebIdentity                                *WebIdentity
	// Ambient is the controller's own identity, so only an administrator may set
	// it. Without it, no setting is taken from the environment.
	Ambient bool

	// Clock times a role's sessions. It is the real one by default.
	Clock clock.PassiveClock
}

// WebIdentity assumes a role with a ServiceAccount's token.
type WebIdentity struct {
	RoleARN string
	// Audience is the token's. It is DefaultAudience if it is empty.
	Audience string
	Tokens   store.TokenSource
}

// vendor allows for the largest payload with every byte escaped.
var vendor = store.Vendor{Name: "aws", MaxResponse: 6*maxPayload + 16<<10, Classify: classify}

// A region becomes part of a host name.
var regionName = regexp.MustCompile(`^[a-z]{2,8}(-[a-z]{1,16}){1,3}-[0-9]{1,2}$`)

// New returns a Client. It makes no call.
func New(ctx context.Context, config Config) (store.Client, error) {
	if !regionName.MatchString(config.Region) {
		return nil, problem.Stall(problem.InvalidStore, "%q is not an AWS region, such as eu-west-1", config.Region)
	}
	endpoint, err := optionalURL("the AWS endpoint", config.Endpoint)
	if err != nil {
		return nil, err
	}
	httpClient, err := config.Network.For(vendor).HTTPClient(nil)
	if err != nil {
		return nil, err
	}
	credentials, err := config.credentials(ctx, httpClient)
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

func optionalURL(field, text string) (*string, error) {
	if text == "" {
		return nil, nil
	}
	return &text, store.CheckURL(field, text)
}
