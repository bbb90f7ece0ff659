package kubernetes

import (
	"cmp"
	"context"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store"
)

var _ store.Writer = (*Client)(nil)

// dataOf returns the keys of a Secret that holds a payload.
func dataOf(key string, payload store.Payload) (sensitive.Data, error) {
	object, err := payload.AsObject()
	if err != nil {
		return nil, err
	}
	data, err := store.Version{Fields: object}.Properties()
	if err != nil {
		return nil, err
	}
	size := data.Size()
	for name := range data {
		if len(validation.IsConfigMapKey(name)) > 0 {
			return nil, problem.Stall(problem.InvalidSpec, "%.80q cannot be a key of the Secret %s, which has at most 253 of a-z, A-Z, 0-9, -, _ and .; choose another", name, key)
		}
		size += len(name)
	}
	if size > corev1.MaxSecretSize {
		return nil, problem.Stall(problem.TooLarge, "the keys and values for %q pass 1 MiB, which is the limit of a Secret; split them", key)
	}
	return data, nil
}

// SettlesRaces is false because store.GetOrCreate needs numbered versions.
func (*Client) SettlesRaces() bool { return false }

// Inspect has to read the value, since a Secret's type is not a part of its metadata.
func (c *Client) Inspect(ctx context.Context, key string) (store.State, error) {
	secret, err := c.getByKey(ctx, key)
	if err != nil {
		return store.State{}, err
	}
	state := store.State{Current: onlyVersion, ETag: secret.ResourceVersion, Record: recordOf(secret), Format: secret.Annotations[formatAnnotation]}
	// A Secret that lacks the mark may still be ours by its record, or have room for a key of ours.
	if secret.Annotations[c.mark.Name] == c.mark.Value {
		state.Mark = c.mark.MarkIn(secret.Annotations)
	}
	if c.settings.applyTo(secret) {
		state.Adjust = func(ctx context.Context) error {
			return cmp.Or(c.update(ctx, secret), store.Changed("labelling "+key))
		}
	}
	return state, nil
}

// SetRecord implements store.Writer.
func (c *Client) SetRecord(ctx context.Context, key string, seen store.State, record store.Record) error {
	secret, err := c.unchanged(ctx, key, seen)
	if err != nil {
		return err
	}
	setRecord(secret, record)
	// Only a Secret that is shared by property has a list in its record.
	if isOwnedAsWhole := record.Owner != "" && record.Versions == ""; isOwnedAsWhole {
		secret.Annotations = c.mark.AddTo(secret.Annotations)
	}
	return c.update(ctx, secret)
}

// Append replaces all the data of a Secret.
func (c *Client) Append(ctx context.Context, key string, seen store.State, payload store.Payload) (string, error) {
	data, err := dataOf(key, payload)
	if err != nil {
		return "", err
	}
	if seen.Current == "" {
		return onlyVersion, c.create(ctx, key, seen.Record, data)
	}
	secret, err := c.unchanged(ctx, key, seen)
	if err != nil {
		return "", err
	}
	if ptr.Deref(secret.Immutable, false) {
		return "", problem.Retry(problem.Immutable, "%s is immutable; delete it, and it is made again", refOf(secret))
	}
	secret.Data = data.Reveal()
	return onlyVersion, c.update(ctx, secret)
}

// Delete implements store.Writer.
func (c *Client) Delete(ctx context.Context, key string, seen store.State) error {
	secret, err := c.unchanged(ctx, key, seen)
	if err != nil {
		return err
	}
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &secret.UID, ResourceVersion: &secret.ResourceVersion}}
	ref := refOf(secret)
	return c.call(ctx, request{what: "deleting " + ref.String(), method: http.MethodDelete, secret: ref, body: options}, &struct{}{})
}

// unchanged returns the Secret as it was seen. Its resourceVersion then makes the API server refuse a write that has come too late.
func (c *Client) unchanged(ctx context.Context, key string, seen store.State) (*corev1.Secret, error) {
	secret, err := c.getByKey(ctx, key)
	if err == nil && secret.ResourceVersion != seen.ETag {
		return nil, store.Changed("changing " + refOf(secret).String())
	}
	return secret, err
}

func (c *Client) create(ctx context.Context, key string, record store.Record, data sensitive.Data) error {
	ref, err := c.secretOf(key)
	if err != nil {
		return err
	}
	secret := &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name, Annotations: c.mark.AddTo(nil)},
		Type:       cmp.Or(c.settings.Type, corev1.SecretTypeOpaque), Data: data.Reveal(),
	}
	c.settings.applyTo(secret)
	setRecord(secret, record)
	return c.write(ctx, "creating", http.MethodPost, secret)
}

func (c *Client) update(ctx context.Context, secret *corev1.Secret) error {
	return c.write(ctx, "updating", http.MethodPut, secret)
}

// write is the only way in which a Secret is created or changed.
func (c *Client) write(ctx context.Context, verb, method string, secret *corev1.Secret) error {
	ref := refOf(secret)
	switch wanted := c.settings.Type; {
	case secret.Type == kube.LedgerType || kube.IsReplacementBackupName(ref):
		return problem.Stall(problem.ForbiddenType, "%s would pass for one of Keyward's ledgers or backups, which a store never writes; choose another type or name", ref)
	case kube.GrantsCredential(secret.Type):
		return problem.Stall(problem.ForbiddenType, "%s would have the type %s, which grants access to its cluster; choose another type", ref, secret.Type)
	case wanted != "" && wanted != secret.Type:
		return problem.Retry(problem.TypeMismatch, "%s has another type than %.80q, and a type cannot change; push that Secret's own type, or delete it", ref, wanted)
	}
	_, err := c.callForSecret(ctx, request{what: verb + " " + ref.String(), method: method, secret: ref, body: secret})
	return err
}

// refOf is safe for a Secret from callForSecret, which has checked that its names are those that were asked for.
func refOf(secret *corev1.Secret) kube.Ref { return kube.SecretRef(secret.Namespace, secret.Name) }
