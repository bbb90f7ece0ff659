package stores

import (
	"os"

	"github.com/spf13/pflag"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/cloud/google"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
)

// ClassFlag names the controller class.
const ClassFlag = "externalsecrets-controller-class"

// Settings are the administrator's choices, for stores and for generators.
type Settings struct {
	class                         string
	controllerIdentity, apiTokens []string
	requireTokenConsent           bool
}

// Bind adds a flag for each.
func (s *Settings) Bind(flags *pflag.FlagSet) {
	flags.StringVar(&s.class, ClassFlag, "default", "serve the stores and generators whose spec.controller is this or empty")
	flags.StringSliceVar(&s.controllerIdentity, providers.ControllerIdentityFlag, nil,
		"patterns of the namespaces whose SecretStores and generators may log in as the controller itself")
	flags.StringSliceVar(&s.apiTokens, providers.APITokensFlag, nil,
		"patterns of the namespaces whose SecretStores and generators may use ServiceAccount tokens that the API server accepts")
	flags.BoolVar(&s.requireTokenConsent, providers.TokenConsentFlag, false,
		"request tokens for SecretStores and generators only of ServiceAccounts that have the annotation keyward.dev/allow-tokens")
}

// IsOtherClass reports whether an object with that spec.controller is left to another controller.
func (s Settings) IsOtherClass(controller string) bool {
	return controller != "" && controller != s.class
}

// Connector returns what runs logins under these settings.
func (s Settings) Connector(h *dialect.Host) *providers.Connector {
	return &providers.Connector{
		Settings: h.Stores, Cluster: h.Cluster, Config: h.Config,
		Getenv: os.Getenv, GoogleMetadata: google.NewMetadata(h.Stores.Network),
		Permissions: providers.Permissions{
			ControllerIdentity: glob.Of(s.controllerIdentity), APITokens: glob.Of(s.apiTokens), RequireTokenConsent: s.requireTokenConsent,
		},
	}
}
