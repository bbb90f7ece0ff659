package aws

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/store"
)

// fullDescriptionPage is the most that AWS gives.
const fullDescriptionPage = 50

// listByDescription leaves the tags to the service's filter, since the answer does not have them.
func (p *parameters) listByDescription(ctx context.Context, listing *store.Listing, folder string) error {
	what := fmt.Sprintf("describing the parameters under %q", "/"+folder)
	in := &ssm.DescribeParametersInput{MaxResults: aws.Int32(fullDescriptionPage)}
	if folder != "" {
		in.ParameterFilters = append(in.ParameterFilters, types.ParameterStringFilter{Key: new("Path"), Option: new("Recursive"), Values: []string{"/" + folder}})
	}
	for _, tag := range slices.Sorted(maps.Keys(listing.Tags)) {
		in.ParameterFilters = append(in.ParameterFilters, types.ParameterStringFilter{Key: new("tag:" + tag), Option: new("Equals"), Values: []string{listing.Tags[tag]}})
	}
	for {
		if err := listing.CountCall(); err != nil {
			return err
		}
		out, err := p.sdk.DescribeParameters(ctx, in)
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
			if err := listing.Add(spelledLike(listing.Prefix, *parameter.Name), listing.Tags); err != nil {
				return err
			}
		}
		if aws.ToString(out.NextToken) == "" {
			return nil
		}
		in.NextToken = out.NextToken
	}
}
