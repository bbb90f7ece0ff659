// Package webhook is the store.Client for any HTTP service, whose requests a store describes by templates.
package webhook

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"golang.org/x/net/http/httpguts"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

const (
	// maxTimeout ends a call before its job is ended, which takes a minute.
	maxTimeout = 50 * time.Second
	maxHeaders = 64
)

// Variables are what a template is filled from: .name.key.
type Variables map[string]map[string]string

// Render fills a template, under limits on its work. Its error is a problem that holds no variable.
type Render func(ctx context.Context, template string, variables Variables) (sensitive.Value, error)

// Config describes the service's requests.
type Config struct {
	// Method is GET for a read, and POST for a write, by default.
	Method string
	// URL, the values of Headers, Body and JSONPath are templates. JSONPath, unless it renders to nothing, chooses a part of the answer.
	URL, Body, JSONPath string
	Headers             map[string]string
	Render              Render

	// Secrets are the variables beside .remoteRef, and Namespace is .remoteRef.namespace.
	Secrets   map[string]sensitive.Data
	Namespace string

	// NTLM, unless nil, answers the service's challenges.
	NTLM *Login
	// CA, unless empty, replaces the system's authorities.
	CA []byte
	// Timeout bounds a call with all its redirects. It is store.Timeout by default.
	Timeout time.Duration
	Network egress.Network
}

// Login is a user's name and password.
type Login struct{ Username, Password sensitive.Value }

var httpService = egress.Service{Name: "webhook", Classify: func(response *http.Response, _ []byte) egress.Result {
	if response.StatusCode == http.StatusNotFound {
		return egress.OK
	}
	return egress.Failed
}}

// Client is one service, under one identity.
type Client struct {
	config   Config
	via      *http.Client
	settings Settings
}

// New makes no call.
func New(config Config) (*Client, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	config.Network = config.Network.For(httpService)
	via, err := config.httpClient()
	if err != nil {
		return nil, err
	}
	return &Client{config: config, via: via}, nil
}

func (c Config) check() error {
	switch {
	case c.URL == "":
		return problem.Stall(problem.InvalidStore, "it has no URL; give it one")
	case c.Method != "" && !httpguts.ValidHeaderFieldName(c.Method), c.Method == http.MethodConnect:
		return problem.Stall(problem.InvalidStore, "%.40q is not a method that Keyward can send; use one such as GET or POST", c.Method)
	case len(c.Headers) > maxHeaders:
		return problem.Stall(problem.TooLarge, "it has more than %d headers; give it fewer", maxHeaders)
	}
	for name := range c.Headers {
		if !httpguts.ValidHeaderFieldName(name) {
			return problem.Stall(problem.InvalidStore, "%.80q cannot be the name of a header; correct it", name)
		}
	}
	return nil
}

func (c Config) httpClient() (*http.Client, error) {
	via, err := c.Network.HTTPClient(c.CA)
	if err != nil {
		return nil, err
	}
	via.Timeout = min(cmp.Or(max(c.Timeout, 0), egress.Timeout), maxTimeout)
	via.CheckRedirect = checkRedirect
	return via, nil
}

// Close implements store.Closer.
func (c *Client) Close(context.Context) { c.via.CloseIdleConnections() }
