package render

import (
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
)

// JSON and YAML hold text. An encoder would change other bytes without a word.
const errNotText = safeError("the argument is not UTF-8 text; encode it first")

func jsonQuote(s string) (string, error) {
	if !utf8.ValidString(s) {
		return "", errNotText
	}
	quoted, err := json.Marshal(s)
	return string(quoted), err
}

// yamlQuote relies on Go's escapes being among YAML's.
func yamlQuote(s string) (string, error) {
	if !utf8.ValidString(s) {
		return "", errNotText
	}
	return strconv.QuoteToASCII(s), nil
}

func (r *run) htpasswd(user, password string) (string, error) {
	if user == "" || strings.ContainsAny(user, ":\r\n") {
		return "", safeError("the user must not be empty, nor hold a colon or a line break")
	}
	hash, err := r.bcrypt(password)
	if err != nil {
		return "", err
	}
	return r.result(user + ":" + hash)
}

func (r *run) dockerConfig(registry, user, password string) (string, error) {
	size := len(registry) + len(user) + len(password)
	if size > corev1.MaxSecretSize {
		return "", errTooLarge
	}
	if err := r.spend(size); err != nil {
		return "", err
	}
	if !utf8.ValidString(registry) || !utf8.ValidString(user) || !utf8.ValidString(password) {
		return "", errNotText
	}
	type login struct {
		Username string `json:"username"`
		Password string `json:"password"`
		Auth     string `json:"auth"`
	}
	auth := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
	if r.salts.blank != "" {
		auth = r.salts.blank // Recover cannot see through it, and need not
	}
	config, err := json.Marshal(map[string]map[string]login{"auths": {registry: {user, password, auth}}})
	if err != nil {
		return "", err
	}
	return r.result(string(config))
}
