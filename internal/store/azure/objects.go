package azure

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
)

// With Config.ReadsCertificates, these come before the name of what is not a secret. Such a key can only be read.
const (
	// CertificatePrefix gives a certificate in DER.
	CertificatePrefix = "certificates/"
	// KeyPrefix gives the public part of a key, as the JWK that Azure has sent.
	KeyPrefix = "keys/"
)

// object is a certificate or a key. Each would take an SDK of its own, for this one call.
type object struct{ prefix, name string }

func (c *client) objectAt(key string) (_ object, isObject bool) {
	for _, prefix := range []string{CertificatePrefix, KeyPrefix} {
		if name, hasPrefix := strings.CutPrefix(key, prefix); hasPrefix && c.readsCertificates {
			return object{prefix, name}, true
		}
	}
	return object{}, false
}

// bundle is Azure's answer for either.
type bundle struct {
	ID          string                      `json:"id"`
	Certificate []byte                      `json:"cer"`
	Key         json.RawMessage             `json:"key"`
	Tags        tags                        `json:"tags"`
	Attributes  *azsecrets.SecretAttributes `json:"attributes"`
}

func (c *client) getObject(ctx context.Context, o object, version string) (found bundle, _ error) {
	if err := checkAddress(o.name, version); err != nil {
		return found, err
	}
	what := fmt.Sprintf("reading %q", o.prefix+o.name)
	address := "https://" + c.vault.host + "/" + o.prefix + o.name + "/" + version + "?api-version=" + apiVersion
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return found, err
	}
	response, err := c.vault.send(request)
	if err != nil {
		return found, describe(what, err)
	}
	defer func() { _ = response.Body.Close() }()
	if json.NewDecoder(response.Body).Decode(&found) != nil {
		return bundle{}, malformed(what)
	}
	return found, nil
}

func (c *client) readObject(ctx context.Context, o object, version string) (store.Version, error) {
	found, err := c.getObject(ctx, o, version)
	if err != nil {
		return store.Version{}, err
	}
	address, content := found.ID, found.Certificate
	if o.prefix == KeyPrefix {
		var key struct {
			ID string `json:"kid"`
		}
		_ = json.Unmarshal(found.Key, &key) // The ID is checked below.
		address, content = key.ID, found.Key
	}
	id := path.Base(address)
	if !versionID.MatchString(id) || len(content) == 0 {
		return store.Version{}, malformed(fmt.Sprintf("reading %q", o.prefix+o.name))
	}
	return store.Version{ID: id, Payload: store.Payload{Bytes: sensitive.New(content)}}, nil
}
