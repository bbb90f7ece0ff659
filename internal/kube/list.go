package kube

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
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

// ReadSecrets calls visit with each selected Secret of a namespace, or of all if that is empty. It keeps their digests, as Read does.
func (c *Cluster) ReadSecrets(ctx context.Context, namespace string, selector fields.Selector, visit func(*Object)) error {
	return c.readAll(ctx, scope{Secret, namespace}, selector, func(secret *Object) {
		c.remember(secret)
		visit(secret)
	}, func(int) bool { return true })
}

// readAll tells goesOn the size of each page that it has read or given up, and ends early if that returns false.
func (c *Cluster) readAll(ctx context.Context, within scope, selector fields.Selector, visit func(*Object), goesOn func(pageBytes int) bool) error {
	// One buffer serves all pages, since the decoder copies what it keeps.
	var body bytes.Buffer
	for length, next := firstPage, ""; ; {
		body.Reset()
		err := c.readPage(ctx, within, selector, length, next, &body)
		if errors.Is(err, errPageTooLarge) && length > shortestPage {
			if !goesOn(maxPageBytes) {
				return nil
			}
			length = shortestPage
			continue
		}
		if err == nil {
			next, err = c.visitPage(within.kind, body.Bytes(), visit)
		}
		if err != nil {
			return fmt.Errorf("listing %ss: %w", within.kind, err)
		}
		if !goesOn(body.Len()) || next == "" {
			return nil
		}
		length = min(max(length*usualPageBytes/body.Len(), shortestPage), longestPage)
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

// visitPage returns the token of the next page, which is empty after the last.
func (c *Cluster) visitPage(kind Kind, body []byte, visit func(*Object)) (next string, err error) {
	page, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
	if err != nil {
		// The decoder's own error can quote the whole page.
		return "", errors.New("the answer is not a list")
	}
	list, err := meta.ListAccessor(page)
	if err != nil {
		return "", err
	}
	return list.GetContinue(), meta.EachListItem(page, func(item runtime.Object) error {
		object, err := codecs[kind].convert(item)
		if err != nil {
			return err
		}
		object.Member = c.member
		visit(object)
		return nil
	})
}
