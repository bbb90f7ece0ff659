package kube

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// This file lists whole objects. An object can have a few bytes or over a megabyte, and the
// API server pages only by count. So the length of each page follows from the size of the last.

const (
	// A page of the shortest length always fits in maxPageBytes.
	shortestPage, firstPage, longestPage = 8, 100, 500
	usualPageBytes                       = 4 << 20
	// maxPageBytes is where the reading of a page is given up, for a shorter one.
	maxPageBytes = 24 << 20
	pageTimeout  = time.Minute
)

var errPageTooLarge = errors.New("the answer is too large")

// page is the answer to one call of a list.
type page struct {
	// objects is empty if the page was given up as too large. Shorter pages then bring them.
	objects []*Object
	// size is how many bytes were read.
	size int
	// next is the token of the next page, which is empty after the last.
	next string
}

// ReadSecrets calls visit with each selected Secret of a namespace, or of all if that is empty. It keeps their digests, as Read does.
func (c *Cluster) ReadSecrets(ctx context.Context, namespace string, selector fields.Selector, visit func(*Object)) error {
	for page, err := range c.pages(ctx, scope{Secret, namespace}, selector) {
		if err != nil {
			return err
		}
		for _, secret := range page.objects {
			c.remember(secret)
			visit(secret)
		}
	}
	return nil
}

// pages makes a call for each page that it yields. An error is the last thing that it yields.
func (c *Cluster) pages(ctx context.Context, within scope, selector fields.Selector) iter.Seq2[page, error] {
	return func(yield func(page, error) bool) {
		// One buffer serves all pages, since the decoder copies what it keeps.
		var body bytes.Buffer
		for length, next := firstPage, ""; ; {
			body.Reset()
			err := c.readPage(ctx, within, selector, length, next, &body)
			if errors.Is(err, errPageTooLarge) && length > shortestPage {
				if !yield(page{size: maxPageBytes}, nil) {
					return
				}
				length = shortestPage
				continue
			}
			var decoded page
			if err == nil {
				decoded, err = c.decodePage(within.kind, body.Bytes())
			}
			if err != nil {
				yield(page{}, fmt.Errorf("listing %ss: %w", within.kind, err))
				return
			}
			next = decoded.next
			length = min(max(length*usualPageBytes/decoded.size, shortestPage), longestPage)
			if !yield(decoded, nil) || next == "" {
				return
			}
		}
	}
}

func (c *Cluster) readPage(ctx context.Context, within scope, selector fields.Selector, length int, next string, body *bytes.Buffer) error {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	stream, err := c.request(http.MethodGet, Ref{Kind: within.kind, Namespace: within.namespace}).
		Param("fieldSelector", selector.String()).Param("limit", strconv.Itoa(length)).Param("continue", next).Stream(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	size, err := body.ReadFrom(io.LimitReader(stream, maxPageBytes+1))
	if size > maxPageBytes {
		return errPageTooLarge
	}
	return err
}

func (c *Cluster) decodePage(kind Kind, body []byte) (page, error) {
	answer, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
	if err != nil {
		// The decoder's own error can quote the whole page.
		return page{}, errors.New("the answer is not a list")
	}
	list, err := meta.ListAccessor(answer)
	if err != nil {
		return page{}, err
	}
	decoded := page{size: len(body), next: list.GetContinue()}
	err = meta.EachListItem(answer, func(item runtime.Object) error {
		object, err := codecs[kind].convert(item)
		if err != nil {
			return err
		}
		object.Member = c.member
		decoded.objects = append(decoded.objects, object)
		return nil
	})
	return decoded, err
}
