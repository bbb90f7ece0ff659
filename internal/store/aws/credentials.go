package aws

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	sdkconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
)

// DefaultAudience is the one that an identity provider for EKS accepts.
const DefaultAudience = "sts.amazonaws.com"

var (
	roleARN  = regexp.MustCompile(`^arn:aws[a-z-]*:iam::[0-9]{12}:role/[!-~]{1,600}$`)
	keyChars = regexp.MustCompile(`^[!-~]+$`)
)

func (c Config) credentials(ctx context.Context, httpClient *http.Client) (aws.CredentialsProvider, error) {
	switch hasKey := c.AccessKeyID.Len()+c.SecretAccessKey.Len()+c.SessionToken.Len() > 0; {
	case hasKey && c.WebIdentity == nil && !c.Ambient:
		return c.static()
	case !hasKey && c.WebIdentity != nil && !c.Ambient:
		return c.webIdentity(httpClient)
	case !hasKey && c.WebIdentity == nil && c.Ambient:
		return c.ambient(ctx, httpClient)
	}
	return nil, problem.Stall(problem.InvalidStore, "AWS needs exactly one credential, and not an empty one: an access key, a ServiceAccount or the controller's identity")
}

func (c Config) static() (aws.CredentialsProvider, error) {
	// A credential from a file tends to end in a newline.
	text := func(v sensitive.Value) string { return strings.TrimSpace(string(v.Reveal())) }
	id, secret, session := text(c.AccessKeyID), text(c.SecretAccessKey), text(c.SessionToken)
	if !keyChars.MatchString(id) || !keyChars.MatchString(secret) || session != "" && !keyChars.MatchString(session) {
		return nil, problem.Stall(problem.InvalidStore, "the AWS access key ID or secret access key is empty, or the credential holds characters that none has")
	}
	return credentials.NewStaticCredentialsProvider(id, secret, session), nil
}

func (c Config) webIdentity(httpClient *http.Client) (aws.CredentialsProvider, error) {
	identity := *c.WebIdentity
	if !roleARN.MatchString(identity.RoleARN) || identity.Tokens == nil {
		return nil, problem.Stall(problem.InvalidStore, "web identity needs a ServiceAccount and a role such as arn:aws:iam::123456789012:role/name")
	}
	endpoint, err := optionalURL("the STS endpoint", c.STSEndpoint)
	if err != nil {
		return nil, err
	}
	sdk := sts.New(sts.Options{Region: c.Region, BaseEndpoint: endpoint, HTTPClient: httpClient, Retryer: aws.NopRetryer{}})
	return newSession(c.Clock, func(ctx context.Context) (aws.Credentials, error) { return identity.assume(ctx, sdk) }), nil
}

// assume stands in for the SDK's provider, which gives the token source no context.
func (w WebIdentity) assume(ctx context.Context, sdk *sts.Client) (aws.Credentials, error) {
	ctx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	token, err := w.Tokens(ctx, cmp.Or(w.Audience, DefaultAudience))
	if err != nil {
		return aws.Credentials{}, problem.From(fmt.Errorf("getting a ServiceAccount token for AWS: %w", err))
	}
	what := fmt.Sprintf("assuming the role %q", w.RoleARN)
	out, err := sdk.AssumeRoleWithWebIdentity(ctx, &sts.AssumeRoleWithWebIdentityInput{
		RoleArn: &w.RoleARN, RoleSessionName: new("keyward"), WebIdentityToken: new(string(token.Reveal())),
	})
	if err != nil {
		return aws.Credentials{}, describe(what, err)
	}
	got := out.Credentials
	if got == nil || aws.ToString(got.AccessKeyId) == "" || aws.ToString(got.SecretAccessKey) == "" || got.Expiration == nil {
		return aws.Credentials{}, malformed(what)
	}
	if len(*got.AccessKeyId)+len(*got.SecretAccessKey)+len(aws.ToString(got.SessionToken)) > store.MaxCredential {
		return aws.Credentials{}, malformed(what)
	}
	return aws.Credentials{
		AccessKeyID: *got.AccessKeyId, SecretAccessKey: *got.SecretAccessKey, SessionToken: aws.ToString(got.SessionToken),
		CanExpire: true, Expires: *got.Expiration,
	}, nil
}

func (c Config) ambient(ctx context.Context, httpClient *http.Client) (aws.CredentialsProvider, error) {
	if c.STSEndpoint != "" {
		return nil, problem.Stall(problem.InvalidStore, "the controller's identity cannot have an STS endpoint, which would receive the controller's own token")
	}
	options := []func(*sdkconfig.LoadOptions) error{sdkconfig.WithRegion(c.Region)}
	// Outside tests the chain has the SDK's client: it needs the metadata service, and no user chooses its addresses.
	switch {
	case c.Network.LoopbackOnly:
		options = append(options, sdkconfig.WithHTTPClient(httpClient))
	case c.Network.Proxy != nil:
		options = append(options, sdkconfig.WithHTTPClient(chainClient(c.Network.Proxy)))
	}
	loaded, err := sdkconfig.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, problem.Stall(problem.InvalidStore, "the controller's AWS_* variables or AWS configuration files are malformed")
	}
	return aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		found, err := loaded.Credentials.Retrieve(ctx)
		if err != nil {
			return found, problem.Retry(problem.StoreDenied, "the controller could not get AWS credentials of its own; check its ServiceAccount's role")
		}
		return found, nil
	}), nil
}

// chainClient is the SDK's own client, except that it reaches STS through the administrator's proxy.
func chainClient(proxy *store.Proxy) *awshttp.BuildableClient {
	return awshttp.NewBuildableClient().WithTransportOptions(func(transport *http.Transport) {
		transport.Proxy = func(request *http.Request) (*url.URL, error) {
			if address := proxy.For(request.URL); address != nil {
				return address, nil
			}
			return http.ProxyFromEnvironment(request)
		}
	})
}
