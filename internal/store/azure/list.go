package azure

import (
	"context"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"
	"k8s.io/utils/ptr"

	"keyward.dev/keyward/internal/store"
)

const listingSecrets = "listing the vault's secrets"

// List goes through the whole vault, since Azure has no filter.
func (c *client) List(ctx context.Context, listing *store.Listing) error {
	pager := c.sdk.NewListSecretPropertiesPager(nil)
	for pager.More() {
		if err := listing.CountCall(); err != nil {
			return err
		}
		page, err := pager.NextPage(ctx)
		if err != nil {
			return describe(listingSecrets, err)
		}
		if page.Value == nil {
			return malformed(listingSecrets)
		}
		for _, item := range page.Value {
			if err := c.addTo(listing, item); err != nil {
				return err
			}
		}
	}
	return nil
}

// addTo leaves out a disabled secret, which cannot be read, and as a rule that of a certificate,
// whose private key should reach only those who ask for it by name.
func (c *client) addTo(listing *store.Listing, item *azsecrets.SecretProperties) error {
	if item == nil {
		return malformed(listingSecrets)
	}
	name, _ := parseID(item.ID)
	if name == "" {
		return malformed(listingSecrets)
	}
	if !isEnabled(item.Attributes) || ptr.Deref(item.Managed, false) && !c.readsCertificates {
		return nil
	}
	return listing.Add(respell(name, listing.Prefix), tags(item.Tags).plain())
}

// respell writes the beginning of a name as the prefix has it, if they differ only in case. To Azure that is the same name.
func respell(name, prefix string) string {
	if len(name) < len(prefix) || !strings.EqualFold(name[:len(prefix)], prefix) {
		return name
	}
	return prefix + name[len(prefix):]
}
