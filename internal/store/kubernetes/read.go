package kubernetes

import (
	"context"
	"errors"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store"
)

// onlyVersion is the ID of every value. A resourceVersion would pass for the number of a version that can be read again.
const onlyVersion = "current"

// Check asks for a Secret that need not exist. Even RBAC's refusal shows that the API server has accepted the credential.
func (c *Client) Check(ctx context.Context) error {
	r := request{what: "checking the connection to the API server", method: http.MethodGet, secret: kube.SecretRef(c.namespace, "keyward-connection-check")}
	_, err := c.callForSecret(ctx, r)
	if _, isForbidden := errors.AsType[forbidden](err); isForbidden || errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// Accepts implements store.Client. A key is a Secret's name.
func (c *Client) Accepts(key string, payload *store.Payload) error {
	_, err := c.secretOf(key)
	if err == nil && payload != nil {
		_, err = dataOf(key, *payload)
	}
	return err
}

// secretOf is the only way for a user's text into a path.
func (c *Client) secretOf(key string) (kube.Ref, error) {
	if len(validation.IsDNS1123Subdomain(key)) > 0 {
		return kube.Ref{}, problem.Stall(problem.InvalidSpec, "%.260q is not the name of a Secret, which is 1 to 253 lower-case letters, digits, hyphens and dots", key)
	}
	return kube.SecretRef(c.namespace, key), nil
}

// Read gives a Secret's data as store.ObjectOf spells it, so Version.Properties gives the bytes back.
func (c *Client) Read(ctx context.Context, key, version string) (store.Version, error) {
	if version != "" && version != onlyVersion {
		return store.Version{}, problem.Stall(problem.InvalidSpec, "a Secret has no versions, so %q has no version %q; leave the version out", key, version)
	}
	secret, err := c.getByKey(ctx, key)
	if err != nil {
		return store.Version{}, err
	}
	return store.VersionOfObject(onlyVersion, store.ObjectOf(sensitive.FromBytes(secret.Data)).Bytes)
}

// Describe implements store.Describer.
func (c *Client) Describe(ctx context.Context, key, _ string) (store.Description, error) {
	secret, err := c.getByKey(ctx, key)
	if err != nil {
		return store.Description{}, err
	}
	return store.Description{Tags: secret.Labels, Annotations: withoutRecord(secret.Annotations), Created: secret.CreationTimestamp.Time}, nil
}

func (c *Client) getByKey(ctx context.Context, key string) (*corev1.Secret, error) {
	ref, err := c.secretOf(key)
	if err != nil {
		return nil, err
	}
	return c.get(ctx, ref)
}

// get comes before every use of a Secret, so that none is a ledger, of this cluster's Keyward or of another.
func (c *Client) get(ctx context.Context, ref kube.Ref) (*corev1.Secret, error) {
	secret, err := c.callForSecret(ctx, request{what: "reading " + ref.String(), method: http.MethodGet, secret: ref})
	if err == nil && secret.Type == kube.LedgerType {
		return nil, problem.Stall(problem.InvalidSource, "%s is a ledger, which a store never reads or writes; name the Secret beside it", ref)
	}
	return secret, err
}

func (c *Client) callForSecret(ctx context.Context, r request) (*corev1.Secret, error) {
	var secret corev1.Secret
	if err := c.call(ctx, r, &secret); err != nil {
		return nil, err
	}
	// Any other JSON object would pass for a Secret that has lost all its keys.
	if secret.Kind != "Secret" || refOf(&secret) != r.secret || secret.ResourceVersion == "" {
		return nil, r.malformed()
	}
	return &secret, nil
}
