package amazon

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/aws-sdk-go-v2/service/sts/types"

	"keyward.dev/keyward/internal/base/problem"
)

// maxRoles bounds the calls that one login takes.
const maxRoles = 5

// maxSessionTags is the limit of AWS.
const maxSessionTags = 50

// AWS allows an external ID 1,224 characters, which is more than a pattern can count.
const maxExternalID = 1224

var externalID = regexp.MustCompile(`^[\w+=,.@:/-]{2,}$`)

// chain returns the credentials of the last role. Each role is assumed with those of the one before, and has a session of its own.
func (l Login) chain(provider aws.CredentialsProvider) (aws.CredentialsProvider, error) {
	if len(l.Roles) > maxRoles {
		return nil, problem.Stall(problem.InvalidStore, "a chain can have %d AWS roles at most", maxRoles)
	}
	for _, role := range l.Roles {
		if err := role.check(); err != nil {
			return nil, err
		}
		sdk, err := l.stsClient(provider)
		if err != nil {
			return nil, err
		}
		provider = newSession(l.Clock, func(ctx context.Context) (aws.Credentials, error) { return role.assume(ctx, sdk) })
	}
	return provider, nil
}

func (r Role) check() error {
	if !roleARN().MatchString(r.ARN) {
		return problem.Stall(problem.InvalidStore, "%q is not a role such as arn:aws:iam::123456789012:role/name", r.ARN)
	}
	if r.ExternalID != "" && (!externalID.MatchString(r.ExternalID) || len(r.ExternalID) > maxExternalID) {
		return problem.Stall(problem.InvalidStore, "the external ID for %q must be 2 to %d letters, digits and _+=,.@:/- characters", r.ARN, maxExternalID)
	}
	if len(r.Tags) > maxSessionTags || len(r.TransitiveTags) > maxSessionTags {
		return problem.Stall(problem.InvalidStore, "a session of %q can have %d tags at most", r.ARN, maxSessionTags)
	}
	return nil
}

func (r Role) assume(ctx context.Context, sdk *sts.Client) (aws.Credentials, error) {
	what := fmt.Sprintf("assuming the role %q", r.ARN)
	in := &sts.AssumeRoleInput{RoleArn: &r.ARN, RoleSessionName: new(sessionName), TransitiveTagKeys: r.TransitiveTags}
	for _, key := range slices.Sorted(maps.Keys(r.Tags)) {
		in.Tags = append(in.Tags, types.Tag{Key: &key, Value: new(r.Tags[key])})
	}
	if r.ExternalID != "" {
		in.ExternalId = &r.ExternalID
	}
	out, err := sdk.AssumeRole(ctx, in)
	if commonCodes.Of(err) == codeDeniedBySTS {
		return aws.Credentials{}, problem.Retry(problem.StoreDenied,
			"%s: denied (%s); check the role's trust policy, its external ID, and that the identity before it may call sts:AssumeRole", what, codeDeniedBySTS)
	}
	if err != nil {
		ForgetIfExpired(sdk.Options().Credentials, err)
		return aws.Credentials{}, commonCodes.Describe(what, err)
	}
	return credentialsIn(what, out.Credentials)
}
