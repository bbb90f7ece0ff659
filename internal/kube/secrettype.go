package kube

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// LedgerType is the type of the Secrets that keep generated values. They are
// never a source, an input or an output.
const LedgerType corev1.SecretType = Domain + "ledger"

// NotAnInput is the problem of naming a ledger as something to read from.
func NotAnInput(ledger Ref) *problem.Problem {
	return problem.Stall(problem.InvalidSource, "%s is a ledger, which is never read from or copied; name the Secret beside it", ledger)
}

// stubs is the least data with which the API server accepts each typed Secret.
var stubs = map[corev1.SecretType]map[string]string{
	corev1.SecretTypeTLS:              {corev1.TLSCertKey: "", corev1.TLSPrivateKeyKey: ""},
	corev1.SecretTypeDockerConfigJson: {corev1.DockerConfigJsonKey: "{}"},
	corev1.SecretTypeDockercfg:        {corev1.DockerConfigKey: "{}"},
	corev1.SecretTypeBasicAuth:        {corev1.BasicAuthPasswordKey: ""},
	corev1.SecretTypeSSHAuth:          {corev1.SSHAuthPrivateKey: "empty"},
}

// MissingKeys returns a stub for each key that a Secret of this type needs and
// lacks. has reports whether a key is present.
func MissingKeys(secretType corev1.SecretType, has func(key string) bool) sensitive.Data {
	if secretType == corev1.SecretTypeBasicAuth && has(corev1.BasicAuthUsernameKey) {
		return nil // either key will do
	}
	missing := sensitive.Data{}
	for key, stub := range stubs[secretType] {
		if !has(key) {
			missing[key] = sensitive.FromString(stub)
		}
	}
	return missing
}

// MalformedKey returns the key whose value a Secret of this type cannot hold,
// if there is one. The API server's own complaint would quote a piece of it.
func MalformedKey(secretType corev1.SecretType, data sensitive.Data) (key string, found bool) {
	switch secretType {
	case corev1.SecretTypeDockerConfigJson:
		key = corev1.DockerConfigJsonKey
	case corev1.SecretTypeDockercfg:
		key = corev1.DockerConfigKey
	default:
		return "", false
	}
	value, present := data[key]
	return key, present && json.Unmarshal(value.Reveal(), &map[string]json.RawMessage{}) != nil
}

// GrantsCredential reports whether writing a Secret of this type can create a
// credential for the cluster itself.
func GrantsCredential(secretType corev1.SecretType) bool {
	return secretType == corev1.SecretTypeServiceAccountToken || secretType == corev1.SecretTypeBootstrapToken
}
