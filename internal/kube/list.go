package kube

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
)

// This file reads many objects with one call. It is for the command line, which starts with no digest in its cache.

const (
	// wholePage bounds how many whole objects are in memory at once.
	wholePage = 200
	// fewestListed is how many objects make a list worth while. A list by name has the API server go through all objects of the kind.
	fewestListed = 3
)

// ReadSecrets calls visit with each selected Secret of a namespace, or of all if that is empty. It keeps their digests, as Read does.
func (c *Cluster) ReadSecrets(ctx context.Context, namespace string, selector fields.Selector, visit func(*Object)) error {
	return c.readAll(ctx, Secret, namespace, selector, visit)
}

// PrefetchDigests has Digest answer for refs without a call for each. It lists the objects
// that share a name, as the copies of one source do. Whatever it leaves out or cannot list, Digest
// still reads by itself and reports any failure for, so there is no error to return.
func (c *Cluster) PrefetchDigests(ctx context.Context, refs []Ref) {
	if len(c.namespaces) > 0 {
		// A list for each namespace would save nothing.
		return
	}
	type kindAndName struct {
		kind Kind
		name string
	}
	unread := map[kindAndName]int{}
	for ref := range sets.New(refs...) {
		if c.Meta(ref) != nil && c.CachedDigest(ref) == nil {
			unread[kindAndName{ref.Kind, ref.Name}]++
		}
	}
	for shared, count := range unread {
		if count >= fewestListed {
			_ = c.readAll(ctx, shared.kind, "", fields.OneTermEqualSelector("metadata.name", shared.name), func(*Object) {})
		}
	}
}

func (c *Cluster) readAll(ctx context.Context, kind Kind, namespace string, selector fields.Selector, visit func(*Object)) error {
	for next := ""; ; {
		request := c.request(http.MethodGet, Ref{Kind: kind, Namespace: namespace}).
			Param("fieldSelector", selector.String()).Param("limit", strconv.Itoa(wholePage)).Param("continue", next)
		page, err := request.Do(ctx).Get()
		if err != nil {
			return fmt.Errorf("listing %ss: %w", kind, err)
		}
		list, err := meta.ListAccessor(page)
		if err != nil {
			return fmt.Errorf("listing %ss: %w", kind, err)
		}
		err = meta.EachListItem(page, func(item runtime.Object) error {
			object, err := codecs[kind].convert(item)
			if err != nil {
				return err
			}
			object.Member = c.member
			c.remember(object)
			visit(object)
			return nil
		})
		next = list.GetContinue()
		if err != nil || next == "" {
			return err
		}
	}
}
