package gcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// Our annotations. Labels are too short for a record, and allow too few characters.
const (
	ownerAnnotation    = "keyward-owner"
	versionsAnnotation = "keyward-versions"
	managedAnnotation  = "keyward-managed"
	formatAnnotation   = "keyward-format"
)

var reservedAnnotations = []string{ownerAnnotation, versionsAnnotation, managedAnnotation, formatAnnotation}

// Inspect implements store.Writer.
func (c *Client) Inspect(ctx context.Context, key string) (store.State, error) {
	secret, err := c.getSecret(ctx, key)
	if err != nil {
		return store.State{}, err
	}
	return c.stateOf(ctx, key, secret)
}

func (c *Client) stateOf(ctx context.Context, key string, secret *pb.Secret) (store.State, error) {
	number, err := c.newestNumber(ctx, key)
	if err != nil {
		return store.State{}, err
	}
	record := store.Record{Owner: secret.Annotations[ownerAnnotation], Versions: secret.Annotations[versionsAnnotation]}
	return store.State{Current: id(number), Record: record, ETag: secret.Etag, Format: formatOf(secret)}, nil
}

// formatOf returns the format that our annotations on a secret name, if any.
func formatOf(secret *pb.Secret) string {
	var settings struct {
		Format json.Number `json:"format"`
	}
	_ = json.Unmarshal([]byte(secret.Annotations[managedAnnotation]), &settings) // A damaged annotation names none.
	return cmp.Or(secret.Annotations[formatAnnotation], settings.Format.String())
}

// Create implements store.Creator. A global secret is replicated automatically.
func (c *Client) Create(ctx context.Context, key string, record store.Record) error {
	_, err := c.createSecret(ctx, key, &pb.Secret{Annotations: withRecord(nil, record)})
	return err
}

// SetRecord implements store.Writer.
func (c *Client) SetRecord(ctx context.Context, key string, seen store.State, record store.Record) error {
	secret, err := c.getSecret(ctx, key)
	if err != nil {
		return err
	}
	if secret.Etag != seen.ETag {
		return store.Changed(fmt.Sprintf("update %q", key))
	}
	annotations := withRecord(secret.Annotations, record)
	if !maps.Equal(annotations, secret.Annotations) {
		_, err = c.updateSecret(ctx, key, &pb.Secret{Etag: secret.Etag, Annotations: annotations}, "annotations")
	}
	return err
}

// Delete implements store.Writer.
func (c *Client) Delete(ctx context.Context, key string, seen store.State) error {
	name, err := c.secretName(key)
	if err != nil {
		return err
	}
	if err := store.CheckFormat(key, seen.Format); err != nil {
		return err
	}
	what := fmt.Sprintf("delete %q", key)
	// A new version leaves the etag as it was.
	if err := c.stillCurrent(ctx, what, key, seen); err != nil {
		return err
	}
	_, err = call(ctx, c, what, func(ctx context.Context, request *pb.DeleteSecretRequest, _ ...gax.CallOption) (struct{}, error) {
		return struct{}{}, c.sdk.DeleteSecret(ctx, request)
	}, &pb.DeleteSecretRequest{Name: name, Etag: seen.ETag})
	return c.orChanged(ctx, what, key, seen.ETag, err)
}

func withRecord(annotations map[string]string, record store.Record) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, annotations)
	setOrDelete(merged, ownerAnnotation, record.Owner)
	setOrDelete(merged, versionsAnnotation, record.Versions)
	return merged
}

func setOrDelete(m map[string]string, key, value string) {
	m[key] = value
	if value == "" {
		delete(m, key)
	}
}

func (c *Client) getSecret(ctx context.Context, key string) (*pb.Secret, error) {
	name, err := c.secretName(key)
	if err != nil {
		return nil, err
	}
	what := fmt.Sprintf("inspect %q", key)
	secret, err := call(ctx, c, what, c.sdk.GetSecret, &pb.GetSecretRequest{Name: name})
	if err == nil && secret.Name == "" {
		return nil, garbled(what)
	}
	return secret, err
}

func (c *Client) createSecret(ctx context.Context, key string, secret *pb.Secret) (*pb.Secret, error) {
	if err := c.Accepts(key, nil); err != nil {
		return nil, err
	}
	if secret.Replication == nil && !c.regional {
		secret.Replication = (&Replication{}).proto()
	}
	what := fmt.Sprintf("create %q", key)
	created, err := call(ctx, c, what, c.sdk.CreateSecret, &pb.CreateSecretRequest{Parent: c.parent, SecretId: key, Secret: secret})
	switch answer(err).status {
	case alreadyExists:
		return nil, store.Changed(what)
	case notFound:
		return nil, problem.Retry(problem.StoreError, "%s: Google answered HTTP 404 %s; check that %s and any topics and KMS keys exist", what, notFound, c.parent)
	}
	return created, err
}

func (c *Client) updateSecret(ctx context.Context, key string, secret *pb.Secret, paths ...string) (_ *pb.Secret, err error) {
	if secret.Name, err = c.secretName(key); err != nil {
		return nil, err
	}
	what := fmt.Sprintf("update %q", key)
	updated, err := call(ctx, c, what, c.sdk.UpdateSecret, &pb.UpdateSecretRequest{Secret: secret, UpdateMask: &fieldmaskpb.FieldMask{Paths: paths}})
	return updated, c.orChanged(ctx, what, key, secret.Etag, err)
}

// orChanged returns err, or ErrChanged if a stale etag caused it. Google gives
// the same status for a topic or key that it cannot use.
func (c *Client) orChanged(ctx context.Context, what, key, etag string, err error) error {
	if status := answer(err).status; status != failedPrecondition && status != aborted {
		return err
	}
	switch secret, getErr := c.getSecret(ctx, key); {
	case getErr != nil:
		return getErr
	case secret.Etag != etag:
		return store.Changed(what)
	}
	return err
}
