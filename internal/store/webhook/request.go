package webhook

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// referenceVariable is the variable that says which secret a request is about.
const referenceVariable = "remoteRef"

// missingVariable is what a template prints for a variable that it has not been given.
const missingVariable = "<no value>"

// reference is the members of that variable. They are the text of the store's user, who may not be its author.
type reference map[string]string

// escaped is for the URL, where the text must not end a path, or begin a parameter.
func (r reference) escaped() reference {
	escaped := make(reference, len(r))
	for name, text := range r {
		escaped[name] = url.QueryEscape(text)
	}
	return escaped
}

func (c *Client) render(ctx context.Context, field, template string, about reference) (sensitive.Value, error) {
	if !strings.Contains(template, "{{") {
		return sensitive.FromString(template), nil
	}
	variables := Variables{referenceVariable: maps.Clone(about)}
	for name, secret := range c.config.Secrets {
		if variables[name] == nil {
			variables[name] = make(map[string]string, len(secret))
		}
		for key, value := range secret {
			variables[name][key] = string(value.Reveal())
		}
	}
	text, err := c.config.Render(ctx, template, variables)
	if err != nil {
		return sensitive.Value{}, fmt.Errorf("the template of %s: %w", field, err)
	}
	return text, nil
}

// address renders the URL. No error quotes it, because it may hold a credential or a value.
func (c *Client) address(ctx context.Context, about reference) (*url.URL, error) {
	text, err := c.render(ctx, "the URL", c.config.URL, about.escaped())
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(string(text.Reveal()))
	if err != nil || !isHTTP(address) {
		return nil, problem.Stall(problem.InvalidStore, "the URL is not an https:// or http:// URL with a host, once it is rendered; correct it")
	}
	// All keys would otherwise share one path, and a 404 from there would pass for a secret that is gone.
	if strings.Contains(address.Path, missingVariable) {
		return nil, problem.Stall(problem.InvalidSpec, "the URL's path uses a variable that this request lacks; a read has .remoteRef.key and a push has .remoteRef.remoteKey, so correct the store's url")
	}
	// Escaping leaves dots alone, and some servers decode an escaped slash before they resolve those.
	segments := strings.FieldsFunc(address.Path, func(r rune) bool { return strings.ContainsRune(`/\;`, r) })
	if slices.Contains(segments, "..") {
		return nil, problem.Stall(problem.InvalidSpec, "the URL would have .. in its path, which could lead to any other; choose another key")
	}
	return address, nil
}

func isHTTP(address *url.URL) bool {
	return (address.Scheme == "https" || address.Scheme == "http") && address.Hostname() != ""
}

func (c *Client) newRequest(ctx context.Context, method string, about reference, body sensitive.Value) (*http.Request, error) {
	address, err := c.address(ctx, about)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body.Reveal()))
	if err != nil {
		return nil, problem.Stall(problem.InvalidStore, "no request can be made from the URL and the method; correct them")
	}
	for _, name := range slices.Sorted(maps.Keys(c.config.Headers)) {
		text, err := c.render(ctx, "the header "+name, c.config.Headers[name], about)
		if err != nil {
			return nil, err
		}
		if !httpguts.ValidHeaderFieldValue(string(text.Reveal())) {
			return nil, problem.Stall(problem.InvalidSpec, "the header %s would have a line break or another control character; remove it from the key, or use trim in the template", name)
		}
		request.Header.Add(name, string(text.Reveal()))
	}
	return request, nil
}
