package amazon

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
	"github.com/aws/aws-sdk-go-v2/service/sts/types"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/lazy"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud"
)

// DefaultAudience is the one that an identity provider for EKS accepts.
const DefaultAudience = "sts.amazonaws.com"

// sessionName is what CloudTrail shows of our sessions.
const sessionName = "keyward"

var (
	roleARN  = lazy.Regexp(`^arn:aws[a-z-]*:iam::[0-9]{12}:role/[!-~]{1,600}$`)
	keyChars = regexp.MustCompile(`^[!-~]+$`)
)

// Login says as whom to log in, and how to reach STS for that.
type Login struct {
	Identity
	// STSEndpoint serves WebIdentity and Roles. It is the region's by default.
	Region, STSEndpoint string
	// HTTPClient was made from Network.
	Network    egress.Network
	HTTPClient *http.Client
	// Clock times a role's sessions. It is the real one by default.
	Clock clock.PassiveClock
}

// Provider returns the credentials to give to a client of the SDK. It makes no call.
func (l Login) Provider(ctx context.Context) (aws.CredentialsProvider, error) {
	first, err := l.firstProvider(ctx)
	if err != nil {
		return nil, err
	}
	return l.chain(first)
}

func (l Login) firstProvider(ctx context.Context) (aws.CredentialsProvider, error) {
	switch {
	case l.count() != 1:
		return nil, problem.Stall(problem.InvalidStore, "AWS needs exactly one credential, and not an empty one: an access key, a ServiceAccount or the controller's identity")
	case l.Ambient:
		return l.ambient(ctx)
	case l.WebIdentity != nil:
		return l.webIdentity()
	}
	return l.static()
}

func (l Login) static() (aws.CredentialsProvider, error) {
	// A credential from a file tends to end in a newline.
	text := func(v sensitive.Value) string { return strings.TrimSpace(string(v.Reveal())) }
	id, secret, session := text(l.AccessKeyID), text(l.SecretAccessKey), text(l.SessionToken)
	sessionIsValid := session == "" || keyChars.MatchString(session)
	if !keyChars.MatchString(id) || !keyChars.MatchString(secret) || !sessionIsValid {
		return nil, problem.Stall(problem.InvalidStore, "the AWS access key ID or secret access key is empty, or the credential holds characters that none has")
	}
	return credentials.NewStaticCredentialsProvider(id, secret, session), nil
}

func (l Login) webIdentity() (aws.CredentialsProvider, error) {
	identity := *l.WebIdentity
	if !roleARN().MatchString(identity.RoleARN) || identity.Tokens == nil {
		return nil, problem.Stall(problem.InvalidStore, "web identity needs a ServiceAccount and a role such as arn:aws:iam::123456789012:role/name")
	}
	sdk, err := l.stsClient(nil)
	if err != nil {
		return nil, err
	}
	return newSession(l.Clock, func(ctx context.Context) (aws.Credentials, error) { return identity.assume(ctx, sdk) }), nil
}

// stsClient signs its calls with signer, unless that is nil.
func (l Login) stsClient(signer aws.CredentialsProvider) (*sts.Client, error) {
	endpoint, err := OptionalURL("the STS endpoint", l.STSEndpoint)
	if err != nil {
		return nil, err
	}
	return sts.New(sts.Options{Region: l.Region, BaseEndpoint: endpoint, HTTPClient: l.HTTPClient, Credentials: signer, Retryer: aws.NopRetryer{}}), nil
}

// assume is used in place of the SDK's provider, which gives the token source no context.
func (w WebIdentity) assume(ctx context.Context, sdk *sts.Client) (aws.Credentials, error) {
	ctx, cancel := context.WithTimeout(ctx, egress.Timeout)
	defer cancel()
	token, err := w.Tokens(ctx, cmp.Or(w.Audience, DefaultAudience))
	if err != nil {
		return aws.Credentials{}, problem.From(fmt.Errorf("getting a ServiceAccount token for AWS: %w", err))
	}
	what := fmt.Sprintf("assuming the role %q", w.RoleARN)
	out, err := sdk.AssumeRoleWithWebIdentity(ctx, &sts.AssumeRoleWithWebIdentityInput{
		RoleArn: &w.RoleARN, RoleSessionName: new(sessionName), WebIdentityToken: new(string(token.Reveal())),
	})
	if err != nil {
		return aws.Credentials{}, commonCodes.Describe(what, err)
	}
	return credentialsIn(what, out.Credentials)
}

// credentialsIn checks what STS has answered.
func credentialsIn(what string, got *types.Credentials) (aws.Credentials, error) {
	if got == nil || aws.ToString(got.AccessKeyId) == "" || aws.ToString(got.SecretAccessKey) == "" || got.Expiration == nil {
		return aws.Credentials{}, Malformed(what)
	}
	if len(*got.AccessKeyId)+len(*got.SecretAccessKey)+len(aws.ToString(got.SessionToken)) > cloud.MaxCredential {
		return aws.Credentials{}, Malformed(what)
	}
	return aws.Credentials{
		AccessKeyID: *got.AccessKeyId, SecretAccessKey: *got.SecretAccessKey, SessionToken: aws.ToString(got.SessionToken),
		CanExpire: true, Expires: *got.Expiration,
	}, nil
}

func (l Login) ambient(ctx context.Context) (aws.CredentialsProvider, error) {
	if l.STSEndpoint != "" && !l.TrustsSTSEndpoint {
		return nil, problem.Stall(problem.InvalidStore, "the controller's identity cannot have an STS endpoint, which would receive the controller's own token")
	}
	options := []func(*sdkconfig.LoadOptions) error{sdkconfig.WithRegion(l.Region)}
	// Outside tests, the SDK looks for credentials with an HTTP client of its own. It needs
	// the metadata service, which ours refuses, and no user chooses the addresses that it calls.
	switch {
	case l.Network.LoopbackOnly:
		options = append(options, sdkconfig.WithHTTPClient(l.HTTPClient))
	case l.Network.Proxy != nil:
		options = append(options, sdkconfig.WithHTTPClient(chainClient(l.Network)))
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
func chainClient(network egress.Network) *awshttp.BuildableClient {
	return awshttp.NewBuildableClient().WithTransportOptions(func(transport *http.Transport) {
		transport.Proxy = func(request *http.Request) (*url.URL, error) {
			if address := network.ProxyFor(request.URL); address != nil {
				return address, nil
			}
			return http.ProxyFromEnvironment(request)
		}
	})
}
