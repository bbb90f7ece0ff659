package generators

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	vault "github.com/hashicorp/vault/api"

	api "keyward.dev/keyward/api/compat/externalsecrets/generators"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/produce/credential"
	"keyward.dev/keyward/internal/produce/source/vaultlease"
)

func defineVaultCall(spec api.VaultDynamicSecretSpec) (definition, error) {
	defined := definition{class: spec.Controller}
	call, err := vaultCallOf(spec)
	if err != nil {
		return defined, err
	}
	asked := spec
	asked.Controller = ""
	asked.RetrySettings = nil
	defined.issuer = &issuer{name: "vault", asked: asked, server: spec.Provider.Server, translate: func(env *providers.Environment) credential.Issuer {
		connected := call
		connected.Server, connected.Identity = env.VaultLogin(&spec.Provider)
		return connected
	}}
	return defined, nil
}

func vaultCallOf(spec api.VaultDynamicSecretSpec) (vaultlease.Call, error) {
	if !slices.Contains([]string{"", "Data", "Auth", "Raw"}, spec.ResultType) {
		return vaultlease.Call{}, invalid("there is no resultType %.40q; use Data, Auth or Raw", spec.ResultType)
	}
	// Manifests often begin the path with a slash.
	segments := strings.FieldsFunc(spec.Path, func(character rune) bool { return character == '/' })
	path, err := hashicorp.CleanPath("the path", strings.Join(segments, "/"))
	if err != nil {
		return vaultlease.Call{}, err
	}
	call := vaultlease.Call{Method: http.MethodGet, Path: path, Parts: func(answer *vault.Secret) (sensitive.Data, error) { return keysOfAnswer(spec, answer) }}
	switch cmp.Or(spec.Method, http.MethodGet) {
	case http.MethodGet:
		call.Query = spec.GetParameters
	case "LIST":
		call.Query = url.Values{"list": {"true"}}
	case http.MethodDelete:
		call.Method = http.MethodDelete
	default:
		parameters := map[string]json.RawMessage{}
		if spec.Parameters != nil && len(spec.Parameters.Raw) > 0 && json.Unmarshal(spec.Parameters.Raw, &parameters) != nil {
			return vaultlease.Call{}, invalid("parameters is not a map; give each parameter a name")
		}
		call.Method = http.MethodPut
		call.Body = parameters
	}
	return call, nil
}

func keysOfAnswer(spec api.VaultDynamicSecretSpec, answer *vault.Secret) (sensitive.Data, error) {
	switch {
	case answer == nil && spec.AllowEmptyResponse:
		return sensitive.Data{}, nil
	case answer == nil:
		return nil, problem.Retry(problem.SourceMissing, "Vault has nothing at %q, or has answered with nothing; check the path, or set allowEmptyResponse", spec.Path)
	}
	members := answer.Data
	switch spec.ResultType {
	case "Auth":
		members = membersOf(answer.Auth)
	case "Raw":
		members = membersOf(answer)
	}
	keys := make(sensitive.Data, len(members))
	for name, member := range members {
		keys[name] = sensitive.FromString(textOf(member))
	}
	return keys, nil
}

// membersOf goes by the SDK's types, as the operator does. So a member that Vault has left out is there, and empty.
func membersOf(part any) (members map[string]any) {
	// It was decoded from JSON, so neither step can fail.
	text, _ := json.Marshal(part)
	_ = json.Unmarshal(text, &members)
	return members
}

// textOf gives a string without its quotes, nothing for null, a number without an exponent, and the rest as JSON.
func textOf(member any) string {
	switch member := member.(type) {
	case nil:
		return ""
	case string:
		return member
	case float64:
		return strconv.FormatFloat(member, 'f', -1, 64)
	}
	text, _ := json.Marshal(member) // It was decoded from JSON.
	return string(text)
}
