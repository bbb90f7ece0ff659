package aws

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/store"
)

// The error codes of Parameter Store that we act on.
const (
	codeNoParameter     = "ParameterNotFound"
	codeNoVersion       = "ParameterVersionNotFound"
	codeNoResource      = "InvalidResourceId"
	codeParameterExists = "ParameterAlreadyExists"
	codeConcurrentWrite = "TooManyUpdates"
)

var parameterCodes = amazon.WithCommonCodes(amazon.Codes{
	codeNoParameter:     {Result: egress.OK},
	codeNoVersion:       {Result: egress.OK},
	codeNoResource:      {Result: egress.OK},
	codeParameterExists: {Result: egress.OK},
	codeConcurrentWrite: {Result: egress.OK},

	"InvalidKeyId": {Result: egress.Denied, Hint: "; check the parameter's KMS key and the right to use it"},

	"ParameterLimitExceeded":            {Result: egress.Failed, Hint: "; the account has all the parameters of this tier that a region allows"},
	"ParameterMaxVersionLimitExceeded":  {Result: egress.Failed, Hint: "; the oldest of the parameter's 100 versions has a label, so AWS cannot drop it; move or remove that label"},
	"ParameterPatternMismatchException": {Result: egress.Failed, Hint: "; the value does not match the parameter's allowed pattern"},
	"HierarchyTypeMismatchException":    {Result: egress.Failed, Hint: "; Keyward writes a SecureString, and AWS will not change this parameter's type; delete it, or choose another key"},
	"TooManyTagsError":                  {Result: egress.Failed, Hint: "; the parameter has no room for Keyward's tag"},
	"InvalidPolicyTypeException":        {Result: egress.Failed, Hint: "; correct the parameter's policies"},
	"InvalidPolicyAttributeException":   {Result: egress.Failed, Hint: "; correct the parameter's policies"},
	"InternalServerError":               {Result: egress.Failed},
})

// parameterService allows for a page of the largest parameters, with every byte escaped.
var parameterService = egress.Service{Name: "aws", MaxResponse: 640 << 10, Classify: parameterCodes.Classify, Hosts: amazon.Hosts("ssm")}

// parameters is the client of Parameter Store.
type parameters struct {
	*connection
	sdk *ssm.Client
	// advanced has parameters written in the tier that AWS bills.
	advanced bool
	// These two are as in Config.
	followsReferences, describes bool
}

// Check asks for a parameter that need not exist. Even a policy's refusal shows that AWS knows the caller.
func (p *parameters) Check(ctx context.Context) error {
	_, err := p.sdk.GetParameter(ctx, &ssm.GetParameterInput{Name: new(connectionCheck)})
	if code := parameterCodes.Of(err); code == codeNoParameter || code == amazon.CodeDenied {
		return nil
	}
	return p.failed("checking the connection to AWS", err)
}

func (p *parameters) Read(ctx context.Context, key, version string) (store.Version, error) {
	name, err := p.nameToRead(key)
	if err != nil {
		return store.Version{}, err
	}
	if version != "" {
		if !versionNumber.MatchString(version) && !versionLabel().MatchString(version) {
			return store.Version{}, problem.Stall(problem.InvalidSpec, "version %q of %q is neither a number from 1 nor a label", version, key)
		}
		name += ":" + version
	}
	what := fmt.Sprintf("reading %q", key)
	// Without decryption, a SecureString would come as ciphertext and with no error.
	parameter, err := p.get(ctx, what, &ssm.GetParameterInput{Name: &name, WithDecryption: new(true)})
	if err != nil {
		return store.Version{}, err
	}
	id := strconv.FormatInt(parameter.Version, 10)
	if versionNumber.MatchString(version) && id != version {
		return store.Version{}, amazon.Malformed(what)
	}
	return store.Version{
		ID: id, Number: parameter.Version, Created: store.TrustedTime(aws.ToTime(parameter.LastModifiedDate), time.Now()),
		Payload: store.Payload{Bytes: sensitive.FromString(*parameter.Value)},
	}, nil
}

func (p *parameters) get(ctx context.Context, what string, in *ssm.GetParameterInput) (*types.Parameter, error) {
	out, err := p.sdk.GetParameter(ctx, in)
	if err != nil {
		return nil, p.failed(what, err)
	}
	// A reference to Secrets Manager has no version of its own.
	if out.Parameter == nil || out.Parameter.Value == nil || out.Parameter.Version < 1 && !secretReference.MatchString(*in.Name) {
		return nil, amazon.Malformed(what)
	}
	return out.Parameter, nil
}

func (p *parameters) tagsOf(ctx context.Context, name string) (map[string]string, error) {
	what := fmt.Sprintf("reading the tags of %q", name)
	out, err := p.sdk.ListTagsForResource(ctx, &ssm.ListTagsForResourceInput{ResourceType: types.ResourceTypeForTaggingParameter, ResourceId: &name})
	if err != nil {
		return nil, p.failed(what, err)
	}
	tags := map[string]string{}
	for _, tag := range out.TagList {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return tags, nil
}

// List implements store.Lister. It asks by path, because a policy can limit that call to one path, and cannot limit DescribeParameters.
func (p *parameters) List(ctx context.Context, listing *store.Listing) error {
	folder := strings.TrimPrefix(listing.Prefix[:max(strings.LastIndex(listing.Prefix, "/"), 0)], "/")
	if strings.Contains(listing.Prefix, ":") || strings.Contains(listing.Prefix, "//") {
		return problem.Stall(problem.InvalidSpec, "no parameter's name can begin with %q", listing.Prefix)
	}
	if folder != "" {
		if _, err := p.nameToRead(folder); err != nil {
			return err
		}
	}
	err := p.listByPath(ctx, listing, folder)
	if p.describes && problem.Is(err, problem.StoreDenied) {
		return p.listByDescription(ctx, listing, folder)
	}
	return err
}

func (p *parameters) listByPath(ctx context.Context, listing *store.Listing, folder string) error {
	what := fmt.Sprintf("listing the parameters under %q", "/"+folder)
	in := &ssm.GetParametersByPathInput{Path: new("/" + folder), Recursive: new(true)}
	for {
		if err := listing.CountCall(); err != nil {
			return err
		}
		out, err := p.sdk.GetParametersByPath(ctx, in)
		if err != nil {
			amazon.ForgetIfExpired(p.credentials, err)
			return parameterCodes.Describe(what, err)
		}
		if out.Parameters == nil && out.NextToken == nil {
			return amazon.Malformed(what)
		}
		for _, parameter := range out.Parameters {
			if aws.ToString(parameter.Name) == "" {
				return amazon.Malformed(what)
			}
			if err := p.addParameter(ctx, listing, *parameter.Name); err != nil {
				return err
			}
		}
		// A page can be empty and still have a successor.
		if aws.ToString(out.NextToken) == "" {
			return nil
		}
		in.NextToken = out.NextToken
	}
}

func (p *parameters) addParameter(ctx context.Context, listing *store.Listing, name string) error {
	key := spelledLike(listing.Prefix, name)
	if len(listing.Tags) == 0 || !listing.WantsKey(key) {
		return listing.Add(key, nil)
	}
	if err := listing.CountCall(); err != nil {
		return err
	}
	// A parameter that has gone since it was listed has no tags, and so does not match.
	tags, err := p.tagsOf(ctx, name)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return listing.Add(key, tags)
}

// spelledLike gives a name a leading slash if the prefix has one. With no prefix, it stays as AWS has it.
func spelledLike(prefix, name string) string {
	path := strings.TrimPrefix(name, "/")
	switch {
	case prefix == "":
		return name
	case strings.HasPrefix(prefix, "/"):
		return "/" + path
	}
	return path
}

// failed describes err, and drops a session that AWS says has ended.
func (p *parameters) failed(what string, err error) error {
	if err == nil {
		return nil
	}
	amazon.ForgetIfExpired(p.credentials, err)
	switch parameterCodes.Of(err) {
	case codeNoParameter, codeNoVersion, codeNoResource:
		return fmt.Errorf("%s: %w", what, store.ErrNotFound)
	case codeParameterExists, codeConcurrentWrite:
		return store.Changed(what)
	}
	return parameterCodes.Describe(what, err)
}
