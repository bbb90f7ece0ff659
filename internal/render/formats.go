package render

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"strconv"
	"strings"
	"unicode/utf8"

	"software.sslmate.com/src/go-pkcs12"

	"keyward.dev/keyward/internal/value"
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
	return user + ":" + hash, r.spend(len(user))
}

func (r *run) dockerConfig(registry, user, password string) (string, error) {
	if err := r.spend(len(registry) + 3*(len(user)+len(password))); err != nil {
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
	return string(config), err
}

// pemBlocks returns a function that keeps the blocks of some type, by their position among those.
func pemBlocks(suffix string, keep func(position int) bool) func(string) (string, error) {
	return func(text string) (string, error) {
		var kept []byte
		position := 0
		for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
			if strings.HasSuffix(block.Type, suffix) {
				if keep(position) {
					kept = append(kept, pem.EncodeToMemory(block)...)
				}
				position++
			}
		}
		if position == 0 {
			return "", safeError("the argument has no PEM block of type " + suffix)
		}
		return string(kept), nil
	}
}

func (r *run) pkcs12(certificates, privateKey, password string) (string, error) {
	return r.keystore([]string{"pkcs12", certificates, privateKey, password}, func() ([]byte, error) {
		chain, err := value.ParseCertificates([]byte(certificates))
		if err != nil {
			return nil, safeError(err.Error())
		}
		key, err := value.ParsePrivateKey([]byte(privateKey))
		if err != nil {
			return nil, safeError(err.Error())
		}
		return pkcs12.Modern2023.Encode(key, chain[0], chain[1:], password)
	})
}

func (r *run) pkcs12Trust(certificates, password string) (string, error) {
	return r.keystore([]string{"pkcs12Trust", certificates, password}, func() ([]byte, error) {
		roots, err := value.ParseCertificates([]byte(certificates))
		if err != nil {
			return nil, safeError(err.Error())
		}
		return pkcs12.Modern2023.EncodeTrustStore(roots, password)
	})
}

// keystore never looks for its result in the Secret: a file there names its own
// iteration count, and so could take any time to check.
func (r *run) keystore(input []string, encode func() ([]byte, error)) (string, error) {
	for _, text := range input {
		if err := r.spend(len(text)); err != nil {
			return "", err
		}
	}
	return r.salts.result(salted{input: input, find: func([]byte) [][]byte { return nil }, make: encode})
}
