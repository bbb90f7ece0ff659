package azure

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"
	"k8s.io/utils/ptr"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// Settings are the store.Settings of a secret in Key Vault.
type Settings struct {
	Tag store.Tag
	// Tags are added to the secret's own.
	Tags map[string]string
	// ContentType is left as it is if it is empty.
	ContentType string
	// Expires is zero for never.
	Expires time.Time
}

// Configure implements store.Settings.
func (s Settings) Configure(c store.Client) (store.Client, error) {
	vault, isAzure := c.(*client)
	if !isAzure {
		return nil, problem.Stall(problem.InvalidStore, "the store is not an Azure Key Vault, and cannot take the settings of one")
	}
	for name := range s.Tags {
		if name == s.Tag.Name || slices.Contains(recordTags, name) {
			return nil, problem.Stall(problem.InvalidSpec, "the tag %q says who may write the secret, so it cannot be set; remove it", name)
		}
	}
	return &configured{vault, s}, nil
}

// addTo returns a version's tags with those of the settings.
func (s Settings) addTo(present tags) tags {
	all := tags{}
	maps.Copy(all, present)
	for name, value := range s.Tag.AddTo(s.Tags) {
		all[name] = &value
	}
	return all
}

func (s Settings) contentTypeOver(present *string) *string {
	if s.ContentType == "" {
		return present
	}
	return &s.ContentType
}

// attributes is nil if there are none to set.
func (s Settings) attributes() *azsecrets.SecretAttributes {
	if s.Expires.IsZero() {
		return nil
	}
	return &azsecrets.SecretAttributes{Expires: &s.Expires}
}

func (s Settings) areMetBy(v version) bool {
	hasTags := maps.Equal(s.addTo(v.tags).plain(), v.tags.plain())
	hasContentType := s.ContentType == "" || s.ContentType == ptr.Deref(v.contentType, "")
	// Key Vault keeps whole seconds.
	return hasTags && hasContentType && s.Expires.Unix() == v.expires.Unix()
}

// configured is a client whose secrets follow Settings.
type configured struct {
	*client
	settings Settings
}

func (c *configured) Inspect(ctx context.Context, key string) (store.State, error) {
	secret, err := c.describeSecret(ctx, key)
	if err != nil {
		return store.State{}, err
	}
	state := secret.state()
	state.Mark = c.settings.Tag.MarkIn(secret.current.tags.plain())
	// A disabled version is about to be replaced by one that has the settings.
	if secret.current.enabled && !c.settings.areMetBy(secret.current) {
		state.Adjust = func(ctx context.Context) error { return c.adjust(ctx, key, secret) }
	}
	return state, nil
}

func (c *configured) Append(ctx context.Context, key string, seen store.State, payload store.Payload) (string, error) {
	return c.appendWith(ctx, key, seen, payload, c.settings)
}

// adjust changes the current version in place. Only to take its expiry away needs a new one.
func (c *configured) adjust(ctx context.Context, key string, secret description) error {
	what := fmt.Sprintf("updating the properties of %q", key)
	if c.settings.Expires.IsZero() && !secret.current.expires.IsZero() {
		current, err := c.Read(ctx, key, secret.current.id)
		if err == nil {
			_, err = c.Append(ctx, key, secret.state(), current.Payload)
		}
		return cmp.Or(err, store.Changed(what))
	}
	all, err := c.settings.addTo(secret.current.tags).withRecordOf(key, secret.recorded.tags)
	if err != nil {
		return err
	}
	_, err = c.sdk.UpdateSecretProperties(ctx, key, secret.current.id, azsecrets.UpdateSecretPropertiesParameters{
		Tags: all, ContentType: c.settings.contentTypeOver(nil), SecretAttributes: c.settings.attributes(),
	}, nil)
	return describe(what, err)
}
