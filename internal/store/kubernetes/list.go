package kubernetes

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store"
)

const (
	pageSize = 256
	// metadataList is the kind of a page that has no values.
	metadataList = "PartialObjectMetadataList"
)

// page is what we use of one answer to a listing.
type page struct {
	Kind     string
	Metadata struct{ Continue string }
	Items    []struct {
		Metadata struct {
			Name   string
			Labels map[string]string
		}
	}
}

// List implements store.Lister. Its tags are labels.
func (c *Client) List(ctx context.Context, listing *store.Listing) error {
	selector, err := labels.ValidatedSelectorFromSet(listing.Tags)
	if err != nil {
		return problem.Stall(problem.InvalidSpec, "the tags to find are not valid as Kubernetes labels; correct them")
	}
	r := request{
		what: "listing the Secrets in " + c.namespace, method: http.MethodGet, secret: kube.SecretRef(c.namespace, ""),
		accept: jsonType + ";as=" + metadataList + ";g=meta.k8s.io;v=v1",
		query: url.Values{
			"labelSelector": {selector.String()},
			"fieldSelector": {fields.OneTermNotEqualSelector("type", string(kube.LedgerType)).String()},
		},
	}
	for size := pageSize; ; {
		if err := listing.CountCall(); err != nil {
			return err
		}
		r.query.Set("limit", strconv.Itoa(size))
		var found page
		err := c.call(ctx, r, &found)
		switch {
		case problem.Is(err, problem.TooLarge) && size > 1:
			// A page has the annotations too, and kubectl keeps a whole Secret in those.
			size /= 4
			continue
		case err != nil:
			return err
		case found.Kind != metadataList:
			return r.malformed()
		}
		for _, item := range found.Items {
			if c.Accepts(item.Metadata.Name, nil) != nil {
				return r.malformed()
			}
			if err := listing.Add(item.Metadata.Name, item.Metadata.Labels); err != nil {
				return err
			}
		}
		if found.Metadata.Continue == "" {
			return nil
		}
		r.query.Set("continue", found.Metadata.Continue)
	}
}
