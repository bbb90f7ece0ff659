package aws

import (
	"context"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"keyward.dev/keyward/internal/base/lazy"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/store"
)

const (
	// fullPage is the most that AWS gives. smallPage fits in an answer even if each secret has all the tags that it can.
	fullPage  = 100
	smallPage = 10
)

// plainFilter is a filter's value that AWS takes literally. A leading ! would negate it.
var plainFilter = lazy.Regexp(`^[A-Za-z0-9/_+=.@-][A-Za-z0-9/_+=.@!-]{0,511}$`)

// List implements store.Lister.
func (c *client) List(ctx context.Context, listing *store.Listing) error {
	const what = "listing secrets"
	in := &secretsmanager.ListSecretsInput{Filters: filtersFor(listing.Query), MaxResults: aws.Int32(fullPage)}
	for {
		if err := listing.CountCall(); err != nil {
			return err
		}
		out, err := c.sdk.ListSecrets(ctx, in)
		if problem.Is(err, problem.TooLarge) && *in.MaxResults == fullPage {
			in.MaxResults = aws.Int32(smallPage)
			continue
		}
		if err != nil {
			// No code means "absent" here, so this is not c.failed.
			amazon.ForgetIfExpired(c.credentials, err)
			return codes.Describe(what, err)
		}
		if out.SecretList == nil && out.NextToken == nil {
			return amazon.Malformed(what)
		}
		if err := addSecrets(listing, out.SecretList); err != nil {
			return err
		}
		if aws.ToString(out.NextToken) == "" {
			return nil
		}
		in.NextToken = out.NextToken
	}
}

func addSecrets(listing *store.Listing, secrets []types.SecretListEntry) error {
	for _, secret := range secrets {
		if aws.ToString(secret.Name) == "" {
			return amazon.Malformed("listing secrets")
		}
		if secret.DeletedDate != nil {
			continue
		}
		tags := map[string]string{}
		for _, tag := range secret.Tags {
			tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
		}
		if err := listing.Add(*secret.Name, tags); err != nil {
			return err
		}
	}
	return nil
}

// filtersFor only shortens the list, since AWS matches prefixes and never a tag's key together with its value.
func filtersFor(query store.Query) (filters []types.Filter) {
	if plainFilter().MatchString(query.Prefix) {
		filters = append(filters, types.Filter{Key: types.FilterNameStringTypeName, Values: []string{query.Prefix}})
	}
	tagNames := slices.Sorted(maps.Keys(query.Tags))
	if i := slices.IndexFunc(tagNames, plainFilter().MatchString); i >= 0 {
		filters = append(filters, types.Filter{Key: types.FilterNameStringTypeTagKey, Values: []string{tagNames[i]}})
	}
	return filters
}
