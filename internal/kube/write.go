package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// FieldManager is our name in managedFields.
const FieldManager = "keyward"

var (
	// ErrStale means that the object was not as the caller had seen it. Nothing
	// was written, and the caller should look again.
	ErrStale = errors.New("the object has changed")

	// ErrNamespaceGone means that the namespace is terminating or has gone.
	ErrNamespaceGone = errors.New("the namespace is being deleted")
)

// Create makes an object that must not exist yet.
func (c *Cluster) Create(ctx context.Context, object *Object) (*Digest, error) {
	request := c.request(http.MethodPost, object.Ref).Param("fieldManager", cmp.Or(object.fieldManager, FieldManager))
	created, err := c.write(ctx, object.Ref, request.Body(codecs[object.Kind].encode(object)))
	if IsGone(err) {
		return nil, fmt.Errorf("creating %s: %w", object.Ref, ErrNamespaceGone)
	}
	if err != nil {
		return nil, c.writeFailed(ctx, "creating", object.Ref, object.Data, err)
	}
	return created, nil
}

// Patch edits exactly the version of an object that current describes.
func (c *Cluster) Patch(ctx context.Context, current *Meta, edit Edit) (*Digest, error) {
	metadata := metadataPatch{current.Version, edit.Labels, edit.Annotations, edit.Owners, edit.managers, edit.Finalizers}
	body, err := json.Marshal(codecs[current.Kind].patch(metadata, edit))
	if err != nil {
		return nil, fmt.Errorf("encoding the patch of %s: %w", current.Ref, err)
	}
	request := c.request(http.MethodPatch, current.Ref).SetHeader("Content-Type", string(types.MergePatchType)).Name(current.Name).Param("fieldManager", cmp.Or(edit.FieldManager, FieldManager))
	patched, err := c.write(ctx, current.Ref, request.Body(body))
	if err != nil {
		return nil, c.writeFailed(ctx, "updating", current.Ref, edit.Set, err)
	}
	return patched, nil
}

// write sends a request that changes an object, and puts the answer in the cache. The
// watch may show the change before the answer arrives, and it is our own if the write succeeds.
func (c *Cluster) write(ctx context.Context, ref Ref, request *rest.Request) (*Digest, error) {
	before := c.Meta(ref).GetVersion()
	written, err := c.sendAsOwn(ctx, ref, request)
	if err != nil && c.Meta(ref).GetVersion() != before {
		// The change that was seen meanwhile may be someone else's after all.
		c.notify(ref)
	}
	return written, err
}

// sendAsOwn marks each change to the object as Own until the request has ended.
func (c *Cluster) sendAsOwn(ctx context.Context, ref Ref, request *rest.Request) (*Digest, error) {
	c.writing.Store(ref, true)
	defer c.writing.Delete(ref)
	written, err := send(ctx, ref, request)
	if err != nil {
		return nil, err
	}
	return c.remember(written), nil
}

// Delete removes exactly the version of an object that current describes.
func (c *Cluster) Delete(ctx context.Context, current *Meta) error {
	if err := c.delete(ctx, current); err != nil {
		return err
	}
	// If a finalizer holds the object, the watch brings it back as terminating.
	if s, err := c.cacheOf(current.Ref); err == nil {
		s.recordGone(current)
	}
	return nil
}

func (c *Cluster) delete(ctx context.Context, current *Meta, dryRun ...string) error {
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &current.UID, ResourceVersion: &current.Version}, DryRun: dryRun}
	err := c.request(http.MethodDelete, current.Ref).Name(current.Name).Body(options).Do(ctx).Error()
	if err != nil && !IsGone(err) {
		return c.writeFailed(ctx, "deleting", current.Ref, nil, err)
	}
	return nil
}

// writeFailed classifies a failed write. Only the error's text is kept, without the values that
// were sent and those that are stored, because validators and webhooks may quote either.
func (c *Cluster) writeFailed(ctx context.Context, doing string, ref Ref, sent sensitive.Data, err error) error {
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return fmt.Errorf("%s %s: %w", doing, ref, ErrNamespaceGone)
	}
	// This also catches the cache up, so that the next attempt need not wait for the watch.
	there, readErr := c.Read(ctx, ref)
	switch {
	case readErr != nil:
		return readErr
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), IsGone(err):
		return fmt.Errorf("%s %s: %w", doing, ref, ErrStale)
	}
	values := []sensitive.Data{sent}
	if there != nil {
		values = append(values, there.Data)
	}
	return problem.Retry(problem.APIError, "%s %s: %s", doing, ref, refusalText(ref, err.Error(), values...))
}
