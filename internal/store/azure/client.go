package azure

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"
	"k8s.io/utils/ptr"

	"keyward.dev/keyward/internal/base/lazy"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

const (
	maxName = 127
	// maxValue is Azure's 25 KB.
	maxValue = 25 << 10
)

const (
	namePattern    = `[A-Za-z0-9-]+`
	versionPattern = `[0-9A-Fa-f]{32}`
)

var (
	secretName = lazy.Regexp(`^` + namePattern + `$`)
	versionID  = regexp.MustCompile(`^` + versionPattern + `$`)
	secretID   = lazy.Regexp(`^https://[^/]+/secrets/(` + namePattern + `)(?:/(` + versionPattern + `))?$`)
)

type client struct {
	sdk *azsecrets.Client
	via *http.Client
	// vault carries the requests that the SDK of secrets does not have.
	vault             *transport
	readsCertificates bool
}

// Close implements store.Closer. An access token cannot be given back.
func (c *client) Close(context.Context) { c.via.CloseIdleConnections() }

// Check asks for a secret that need not exist. Even the lack of a role shows that
// the vault has accepted the token and our address: those refusals have other codes.
func (c *client) Check(ctx context.Context) error {
	_, err := c.sdk.GetSecret(ctx, "keyward-connection-check", "", nil)
	switch codeOf(err) {
	case codeNotFound, codeDisabled, codeNoRole, codeNoPolicy, codeNarrowPolicy:
		return nil
	}
	return describe("checking the connection to Azure", err)
}

// Accepts refuses a name that Azure cannot hold. To replace its characters would give two keys one secret.
func (c *client) Accepts(key string, payload *store.Payload) error {
	if object, isObject := c.objectAt(key); isObject && payload == nil {
		key = object.name
	}
	switch err := checkName(key); {
	case err != nil:
		return err
	case payload != nil && len(encodeValue(payload.Bytes)) > maxValue:
		return problem.Stall(problem.TooLarge, "the payload for %q is over Azure's limit of %d bytes, which binary data has to meet in base64", key, maxValue)
	}
	return nil
}

// SettlesRaces is false because no write to Key Vault takes a precondition.
func (c *client) SettlesRaces() bool { return false }

func (c *client) Read(ctx context.Context, key, version string) (store.Version, error) {
	if object, isObject := c.objectAt(key); isObject {
		return c.readObject(ctx, object, version)
	}
	secret, id, err := c.get(ctx, key, version)
	if err != nil {
		return store.Version{}, err
	}
	return store.Version{
		ID:      id,
		Created: store.TrustedTime(createdAt(secret.Attributes), time.Now()),
		Payload: store.Payload{Bytes: decodeValue(*secret.Value)},
	}, nil
}

// get returns a version that has a value, and its ID.
func (c *client) get(ctx context.Context, key, version string) (_ azsecrets.Secret, id string, _ error) {
	if err := checkAddress(key, version); err != nil {
		return azsecrets.Secret{}, "", err
	}
	what := fmt.Sprintf("reading %q", key)
	answer, err := c.sdk.GetSecret(ctx, key, version, nil)
	if err != nil {
		return azsecrets.Secret{}, "", describe(what, err)
	}
	id = versionIn(answer.ID, key)
	isAnother := version != "" && !strings.EqualFold(id, version)
	if id == "" || isAnother || answer.Value == nil {
		return azsecrets.Secret{}, "", malformed(what)
	}
	return answer.Secret, id, nil
}

// checkAddress comes before a name and a version go into a path.
func checkAddress(name, version string) error {
	if err := checkName(name); err != nil {
		return err
	}
	if version != "" && !versionID.MatchString(version) {
		return problem.Stall(problem.InvalidSpec, "a version in Azure is 32 hexadecimal digits, and %q is not; leave it out for the current one", version)
	}
	return nil
}

func checkName(name string) error {
	if len(name) > maxName || !secretName().MatchString(name) {
		return problem.Stall(problem.InvalidSpec, "an Azure secret's name, with any keyPrefix, must be 1 to %d letters, digits and hyphens, and %q is not", maxName, name)
	}
	return nil
}

// parseID returns empty strings for what is not there. The SDK's own methods panic on a malformed ID.
func parseID(id *azsecrets.ID) (name, version string) {
	parts := secretID().FindStringSubmatch(string(ptr.Deref(id, "")))
	if parts == nil {
		return "", ""
	}
	return parts[1], parts[2]
}

// versionIn is empty unless id is that of a version of key.
func versionIn(id *azsecrets.ID, key string) string {
	name, version := parseID(id)
	if !strings.EqualFold(name, key) {
		return ""
	}
	return version
}

func createdAt(attributes *azsecrets.SecretAttributes) time.Time {
	if attributes == nil {
		return time.Time{}
	}
	return ptr.Deref(attributes.Created, time.Time{})
}

func isEnabled(attributes *azsecrets.SecretAttributes) bool {
	return attributes == nil || ptr.Deref(attributes.Enabled, true)
}
