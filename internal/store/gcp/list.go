package gcp

import (
	"context"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
	"github.com/googleapis/gax-go/v2"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

const (
	// fullPage of ordinary secrets fits in an answer. smallPage does even if each has all the metadata that it can.
	fullPage  = 250
	smallPage = 5
)

// filterWord is text that has no meaning of its own in Google's filter language, whose keywords are in capitals.
var filterWord = regexp.MustCompile(`^[a-z][\w-]*$`)

// List implements store.Lister. It includes a secret that has no version.
func (c *Client) List(ctx context.Context, listing *store.Listing) error {
	if listing.Prefix != "" && !keyPattern().MatchString(listing.Prefix) {
		return invalidSpec("no Google secret ID can begin with %q, as one is 1 to 255 letters, digits, hyphens and underscores", listing.Prefix)
	}
	what := "list the secrets of " + c.parent
	request := &pb.ListSecretsRequest{Parent: c.parent, Filter: filterFor(listing.Query), PageSize: fullPage}
	for {
		if err := listing.CountCall(); err != nil {
			return err
		}
		page, err := call(ctx, c, what, c.listPage, request)
		switch {
		case problem.Is(err, problem.TooLarge) && request.PageSize == fullPage:
			request.PageSize = smallPage
			continue
		case errors.Is(err, store.ErrNotFound):
			return problem.Retry(problem.InvalidStore, "%s: Google has no such project or location", what)
		case err != nil:
			return err
		}
		for _, secret := range page.Secrets {
			key := path.Base(secret.GetName())
			if !keyPattern().MatchString(key) {
				return garbled(what)
			}
			if err := listing.Add(key, secret.GetLabels()); err != nil {
				return err
			}
		}
		if page.NextPageToken == "" {
			return nil
		}
		request.PageToken = page.NextPageToken
	}
}

// listPage makes one request. The iterator's Next would follow empty pages by itself, uncounted and without end.
func (c *Client) listPage(ctx context.Context, request *pb.ListSecretsRequest, options ...gax.CallOption) (*pb.ListSecretsResponse, error) {
	secrets, next, err := c.lister.ListSecrets(ctx, request, options...).InternalFetch(int(request.PageSize), request.PageToken)
	return &pb.ListSecretsResponse{Secrets: secrets, NextPageToken: next}, err
}

// filterFor only shortens the list, since Google matches a name anywhere and in either case.
func filterFor(query store.Query) string {
	var terms []string
	if filterWord.MatchString(query.Prefix) {
		terms = append(terms, "name:"+query.Prefix)
	}
	for _, label := range slices.Sorted(maps.Keys(query.Tags)) {
		if value := query.Tags[label]; filterWord.MatchString(label) && filterWord.MatchString(value) {
			terms = append(terms, "labels."+label+"="+value)
		}
	}
	return strings.Join(terms, " AND ")
}
