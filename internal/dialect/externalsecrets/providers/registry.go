package providers

import (
	"net/http"
	"strings"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// translators has one function for each provider. Each returns nil if the spec names another.
var translators = []func(api.Provider) *Provider{
	vaultProvider,
	openBaoProvider,
	kubernetesProvider,
	webhookProvider,
	fakeProvider,
	awsProvider,
	gcpProvider,
	azureProvider,
}

// Provider is what a store's spec says about its secret manager.
type Provider struct {
	// Name is the operator's label for the provider in metrics.
	Name   string
	Reader Reader
	// Configure takes from the Environment all that the spec names. It does no I/O, and nor
	// does the function that it returns call the secret manager. See Environment for the rules.
	Configure func(*Environment) store.NewClient

	// CanonicalKey, unless nil, gives the same for all the keys of Locations that name one secret.
	CanonicalKey func(key string) string
	// NameCall, unless nil, gives the operator's label for a request in metrics. By default that is the HTTP method.
	NameCall func(*http.Request) string
	// HealthIsUnknown says that a check which passes shows nothing.
	HealthIsUnknown bool
	// IsReadOnly says that the operator pushes nothing to this provider.
	IsReadOnly bool
	// UsesRetrySettings says that the store's retrySettings apply.
	UsesRetrySettings bool
}

// NameOf returns the label of a request in metrics. A tenant can choose a method, and must not be able to add series.
func (p *Provider) NameOf(request *http.Request) string {
	if p.NameCall != nil {
		return p.NameCall(request)
	}
	switch request.Method {
	case http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete:
		return request.Method
	}
	return "other"
}

// For translates the provider of a store. It does no I/O.
func For(spec api.Provider) (*Provider, *problem.Problem) {
	if len(spec.Unsupported) > 0 {
		return nil, problem.Stall(problem.Unsupported, "Keyward does not support the provider %s; leave this store to the operator, under a controller class of its own",
			strings.Join(spec.Unsupported, " and "))
	}
	var named []*Provider
	for _, translate := range translators {
		if provider := translate(spec); provider != nil {
			named = append(named, provider)
		}
	}
	if len(named) != 1 {
		return nil, invalidStore("it must name exactly one provider, and names %d", len(named))
	}
	return named[0], nil
}

func invalidStore(format string, args ...any) *problem.Problem {
	return problem.Stall(problem.InvalidStore, format, args...)
}

func invalidEntry(format string, args ...any) *problem.Problem {
	return problem.Stall(problem.InvalidSpec, format, args...)
}
