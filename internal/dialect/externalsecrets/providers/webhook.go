package providers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect/externalsecrets/templates"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/webhook"
)

const (
	// A Secret agrees to be sent to a webhook by this label. Otherwise the right to write a store would be the right to read any Secret.
	webhookLabel, webhookLabelValue = "external-secrets.io/type", "webhook"
	// These limit what a client keeps for as long as it lasts: the Secrets for its templates, and the templates.
	maxWebhookSecrets, maxWebhookTemplates = 256 << 10, 64 << 10
)

func webhookProvider(spec api.Provider) *Provider {
	service := spec.Webhook
	if service == nil {
		return nil
	}
	return &Provider{
		Name: "Webhook", Reader: webhookReader{}, NameCall: func(*http.Request) string { return "HTTPRequest" },
		Configure: func(env *Environment) store.NewClient {
			config := env.webhookConfig(service)
			return func(context.Context) (store.Client, error) { return newWebhook(config) }
		},
	}
}

func (e *Environment) webhookConfig(spec *api.WebhookProvider) webhook.Config {
	config := webhook.Config{
		Method: spec.Method, URL: spec.URL, Headers: spec.Headers, Body: spec.Body, JSONPath: spec.Result.JSONPath,
		Secrets: e.webhookVariables(spec.Secrets), CA: e.CA(spec.CABundle, spec.CAProvider), Network: e.Network,
	}
	var err error
	if config.Timeout, err = time.ParseDuration(string(cmp.Or(spec.Timeout, "0"))); err != nil {
		e.Refuse(invalidStore("timeout must be a length of time such as 10s; correct it"))
	}
	if config.MayUseNamespace() {
		config.Namespace = e.UserNamespace()
	}
	if spec.Auth == nil {
		return config
	}
	e.RefuseMethods(spec.Auth.Unsupported)
	if ntlm := spec.Auth.NTLM; ntlm != nil {
		e.webhookSecret(ntlm.UsernameSecret)
		e.webhookSecret(ntlm.PasswordSecret)
		config.NTLM = &webhook.Login{Username: e.RawKey(&ntlm.UsernameSecret), Password: e.RawKey(&ntlm.PasswordSecret)}
	}
	return config
}

// webhookVariables merges the Secrets that have the same name in the templates.
func (e *Environment) webhookVariables(secrets []api.WebhookSecret) map[string]sensitive.Data {
	variables, size := map[string]sensitive.Data{}, 0
	for _, secret := range secrets {
		if variables[secret.Name] == nil {
			variables[secret.Name] = sensitive.Data{}
		}
		for key, value := range e.webhookSecret(secret.SecretRef) {
			variables[secret.Name][key] = value
			size += len(key) + value.Len()
		}
	}
	if size > maxWebhookSecrets {
		e.Refuse(problem.Stall(problem.TooLarge, "its secrets hold more than %d KiB together; put the keys that the templates need in a Secret of their own", maxWebhookSecrets>>10))
	}
	return variables
}

// webhookSecret returns all the keys of a Secret that has agreed to be sent.
func (e *Environment) webhookSecret(ref api.SecretKeyRef) sensitive.Data {
	if ref.Namespace == "" && e.Origin == InClusterSecretStore {
		e.Refuse(invalidStore("the Secret %.80q of a webhook in a ClusterSecretStore needs a namespace; give it one", ref.Name))
		return nil
	}
	secret := e.Secret(ref.Namespace, ref.Name)
	if secret == nil {
		return nil
	}
	if secret.Labels[webhookLabel] != webhookLabelValue {
		e.Refuse(problem.Wait(problem.NoConsent, "its %s has not agreed to be sent to a webhook; give it the label %s: %s", secret.Ref, webhookLabel, webhookLabelValue))
		return nil
	}
	return secret.Data
}

// newWebhook parses the templates once, so that the store's status shows a fault in one.
func newWebhook(config webhook.Config) (store.Client, error) {
	sources := map[string]string{"url": config.URL, "body": config.Body, "result.jsonPath": config.JSONPath}
	for name, source := range config.Headers {
		sources[fmt.Sprintf("the header %.80q", name)] = source
	}
	parsed, size := map[string]*templates.Text{}, 0
	for _, field := range slices.Sorted(maps.Keys(sources)) {
		source := sources[field]
		size += len(source)
		if size > maxWebhookTemplates {
			return nil, problem.Stall(problem.TooLarge, "its url, headers, body and JSONPath have more than %d KiB together; shorten them", maxWebhookTemplates>>10)
		}
		text, err := templates.ParseText(source)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", field, err)
		}
		parsed[source] = text
	}
	config.Render = func(ctx context.Context, source string, variables webhook.Variables) (sensitive.Value, error) {
		if ctx.Err() != nil {
			return sensitive.Value{}, problem.Retry(problem.StoreError, "the call has run out of time")
		}
		// One store serves reads and pushes, so its templates test for variables that only one of them has.
		text, err := parsed[source].Render(templates.NewBudget().AllowMissingKeys(), map[string]map[string]string(variables))
		return sensitive.FromString(text), err
	}
	return asClient(webhook.New(config))
}
