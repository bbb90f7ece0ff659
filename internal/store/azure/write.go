package azure

import (
	"context"
	"errors"
	"fmt"

	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// Append carries over the current version's tags and content type, which a new version would lose.
func (c *client) Append(ctx context.Context, key string, seen store.State, payload store.Payload) (string, error) {
	return c.appendWith(ctx, key, seen, payload, Settings{})
}

func (c *client) appendWith(ctx context.Context, key string, seen store.State, payload store.Payload, settings Settings) (string, error) {
	if err := c.Accepts(key, &payload); err != nil {
		return "", err
	}
	what := fmt.Sprintf("writing %q", key)
	secret, err := c.unchanged(ctx, what, key, seen)
	isFirst := seen.Current == "" && errors.Is(err, store.ErrNotFound)
	if err != nil && !isFirst {
		return "", err
	}
	record := secret.recorded.tags
	if isFirst && seen.Record != (store.Record{}) {
		record = record.nextRecord(seen.Record)
	}
	all, err := settings.addTo(secret.current.tags).withRecordOf(key, record)
	if err != nil {
		return "", err
	}
	answer, err := c.sdk.SetSecret(ctx, key, azsecrets.SetSecretParameters{
		Value: new(encodeValue(payload.Bytes)), Tags: all,
		ContentType: settings.contentTypeOver(secret.current.contentType), SecretAttributes: settings.attributes(),
	}, nil)
	switch {
	case codeOf(err) == codeSoftDeleted:
		return "", c.recoverOurs(ctx, key, seen.Record, settings.Tag)
	case err != nil:
		return "", describe(what, err)
	}
	id := versionIn(answer.ID, key)
	if id == "" {
		return "", malformed(what)
	}
	return id, nil
}

// recoverOurs frees a name that a soft-deleted secret blocks. It never purges, and always
// fails: with ErrChanged once the secret is back, so that the caller inspects it.
func (c *client) recoverOurs(ctx context.Context, key string, record store.Record, mark store.Tag) error {
	deleted, err := c.sdk.GetDeletedSecret(ctx, key, nil)
	if err != nil {
		return describe(fmt.Sprintf("reading the deleted secret %q", key), err)
	}
	last := tags(deleted.Tags)
	if err := store.CheckFormat(key, last.get(formatTag)); err != nil {
		return err
	}
	isOurs := record.MayRestore(last.record())
	isFree := mark.Name != "" && last.get(mark.Name) == mark.Value && last.record().Owner == ""
	if !isOurs && !isFree {
		return problem.Retry(problem.Conflict, "%q is soft-deleted in Azure and is not ours; recover or purge it, or choose another key", key)
	}
	what := fmt.Sprintf("recovering the deleted secret %q", key)
	if _, err := c.sdk.RecoverDeletedSecret(ctx, key, nil); err != nil {
		return describe(what, err)
	}
	if _, _, err := c.get(ctx, key, ""); errors.Is(err, store.ErrNotFound) {
		return problem.Retry(problem.StoreError, "%s: Azure is still at it%s", what, hintWait)
	}
	return store.Changed(what)
}

// SetRecord writes even an empty record, which would otherwise give way to that of an older version.
func (c *client) SetRecord(ctx context.Context, key string, seen store.State, record store.Record) error {
	secret, err := c.unchanged(ctx, fmt.Sprintf("tagging %q", key), key, seen)
	if err != nil {
		return err
	}
	all, err := secret.current.tags.withRecordOf(key, secret.recorded.tags.nextRecord(record))
	if err != nil {
		return err
	}
	return c.setTags(ctx, key, secret.current.id, all)
}

// setTags replaces all the tags of a version.
func (c *client) setTags(ctx context.Context, key, version string, all tags) error {
	_, err := c.sdk.UpdateSecretProperties(ctx, key, version, azsecrets.UpdateSecretPropertiesParameters{Tags: all}, nil)
	return describe(fmt.Sprintf("tagging %q", key), err)
}

// Delete leaves the secret recoverable for as long as the vault's settings say.
func (c *client) Delete(ctx context.Context, key string, seen store.State) error {
	what := fmt.Sprintf("deleting %q", key)
	secret, err := c.unchanged(ctx, what, key, seen)
	if err != nil {
		return err
	}
	// A deleted secret shows only its last version's tags, and recoverOurs needs the record there.
	// Having no room for it does not hold back the deletion.
	all, noRoom := secret.current.tags.withRecordOf(key, secret.recorded.tags)
	if secret.hasOlderRecord() && noRoom == nil {
		if err := c.setTags(ctx, key, secret.current.id, all); err != nil {
			return err
		}
	}
	_, err = c.sdk.DeleteSecret(ctx, key, nil)
	return describe(what, err)
}

// unchanged is the nearest thing to a precondition that Key Vault has. It comes before every write.
func (c *client) unchanged(ctx context.Context, what, key string, seen store.State) (description, error) {
	secret, err := c.describeSecret(ctx, key)
	now := secret.state()
	switch {
	case err != nil:
		return description{}, err
	case secret.current.managed:
		return description{}, problem.Retry(problem.Conflict, "%q belongs to a certificate, and only Key Vault may write it; choose another key", key)
	case now.Current != seen.Current || now.Record != seen.Record || now.Format != seen.Format:
		return description{}, store.Changed(what)
	}
	return secret, nil
}
