package stores

import (
	"context"
	"encoding/json"
	"errors"

	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/kube/owned"
)

// dryRun says of each store whether Keyward would serve it. It reads credentials, and calls no secret manager.
func (s *Stores) dryRun(ctx context.Context) (findings []owned.Finding, _ error) {
	objects, err := s.all(ctx)
	if err != nil {
		return nil, err
	}
	connector := s.settings.DryConnector(ctx, s.host)
	for _, object := range objects {
		findings = append(findings, s.findingsAbout(ctx, connector, object)...)
	}
	return findings, nil
}

func (s *Stores) findingsAbout(ctx context.Context, connector *providers.Connector, object *storeObject) []owned.Finding {
	if s.settings.IsOtherClass(object.spec.Controller) {
		return []owned.Finding{owned.Warning(object.Owner, object.Self(), otherClass(object))}
	}
	current := s.setupFor(object, "")
	// Making a client checks the rest of the spec, and the form of the credentials. It calls nothing.
	_, err := current.connect(ctx, connector, "")
	if err == nil {
		err = checkConditions(object)
	}
	if err != nil {
		return []owned.Finding{owned.Refusal(object.Owner, object.Self(), problem.From(err))}
	}
	findings := []owned.Finding{{Verdict: owned.WouldKeep, Object: object.Self(), Owner: object.Owner}}
	for _, warning := range current.warnings() {
		findings = append(findings, owned.Warning(object.Owner, object.Self(), warning))
	}
	return findings
}

// AddNeededFlags adds the flags that this cluster's stores need beyond those given.
func (s *Stores) AddNeededFlags(ctx context.Context, flags providers.FlagNeeds) error {
	objects, err := s.all(ctx)
	if err != nil {
		return err
	}
	connector := s.settings.DryConnector(ctx, s.host)
	for _, object := range objects {
		current := s.setupFor(object, "")
		if object.isClusterWide() || current.provider == nil || s.settings.IsOtherClass(object.spec.Controller) {
			continue
		}
		needs, err := providers.Examine(ctx, connector, current.scope, current.provider.Configure)
		if err != nil {
			return err
		}
		flags.Add(object.Namespace, needs.MissingFlags...)
	}
	return nil
}

// all returns the stores of both kinds. It returns none if one is not installed, which the start has reported.
func (s *Stores) all(ctx context.Context) ([]*storeObject, error) {
	for _, kind := range []client.Object{&api.SecretStore{}, &api.ClusterSecretStore{}} {
		switch err := s.host.Await(ctx, kind); {
		case errors.Is(err, dialect.ErrUnavailable):
			return nil, nil
		case err != nil:
			return nil, err
		}
	}
	local, err := s.list(ctx, s.host.Views.Cached, localKind)
	if err != nil {
		return nil, err
	}
	shared, err := s.list(ctx, s.host.Views.Cached, clusterKind)
	return append(local, shared...), err
}

// DryConnector returns a connector that judges as the controller's would, without requesting a token.
func (s Settings) DryConnector(ctx context.Context, h *dialect.Host) *providers.Connector {
	connector := s.Connector(h)
	// This is not the controller's machine, so its metadata server would know nothing.
	connector.GoogleMetadata = func(context.Context, string) (string, error) { return "unknown", nil }
	// Unless the API server is told otherwise, its audience is its issuer.
	if issuer := issuerOf(ctx, h); issuer != "" {
		connector.APIAudiences = []string{issuer}
	}
	return connector
}

// issuerOf returns that of the cluster's ServiceAccount tokens, or nothing if the user may not ask.
func issuerOf(ctx context.Context, h *dialect.Host) string {
	server, err := discovery.NewDiscoveryClientForConfig(h.Config)
	if err != nil {
		return ""
	}
	var configuration struct{ Issuer string }
	text, _ := server.RESTClient().Get().AbsPath("/.well-known/openid-configuration").DoRaw(ctx)
	_ = json.Unmarshal(text, &configuration) // A refusal names no issuer.
	return configuration.Issuer
}
