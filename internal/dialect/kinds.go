package dialect

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// crdBackoff spaces the attempts to find a kind. A missing CRD shows only in discovery, which cannot be watched.
var crdBackoff = wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Cap: 5 * time.Second, Steps: math.MaxInt}

// ErrUnavailable means that a kind is not installed, or may not be listed.
var ErrUnavailable = errors.New("cannot be read")

// KindWaiter returns once the host's cache has every object of a kind, or says why it never will.
type KindWaiter func(ctx context.Context, h *Host, kind client.Object) error

// Await returns once the kind is served, and the cache has all of its objects.
func (h *Host) Await(ctx context.Context, kind client.Object) error {
	return h.WaitForKind(ctx, h, kind)
}

// WaitForCRD is the controller's KindWaiter. It waits until ctx ends, since the CRD may be installed at any time.
func WaitForCRD(ctx context.Context, h *Host, kind client.Object) error {
	backoff := crdBackoff
	isCounted := false
	for {
		_, err := h.Cache.GetInformer(ctx, kind)
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		if !isCounted && meta.IsNoMatchError(err) {
			h.Log.Info("Waiting for a kind to be served; `keyward manifests --crds-only` prints the CRDs", "cause", err.Error())
			isCounted = true
			h.Startup.addWaiting(1)
			defer h.Startup.addWaiting(-1)
		}
		select {
		case <-time.After(backoff.Step()):
		case <-ctx.Done():
		}
	}
}

// RequireKind is the KindWaiter of a dry run. It fails with ErrUnavailable where WaitForCRD would wait for an administrator.
func RequireKind(ctx context.Context, h *Host, kind client.Object) error {
	gvk, err := h.Client.GroupVersionKindFor(kind)
	if err != nil {
		return err
	}
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(gvk)
	err = h.Views.Live.List(ctx, list, client.Limit(1))
	switch {
	case meta.IsNoMatchError(err) && h.servesOthersOf(gvk.Group):
		return fmt.Errorf("%s %w, as its CRD is not installed", gvk.GroupKind(), ErrUnavailable)
	case meta.IsNoMatchError(err):
		return fmt.Errorf("%s %w, as its CRDs are not installed", gvk.Group, ErrUnavailable)
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%s %w, as you may not list it", gvk.GroupKind(), ErrUnavailable)
	case err != nil:
		return err
	}
	return WaitForCRD(ctx, h, kind)
}

// servesOthersOf reports whether the cluster has any of our kinds of a group. A tool's earlier releases had fewer.
func (h *Host) servesOthersOf(group string) bool {
	for kind := range h.Client.Scheme().AllKnownTypes() {
		if kind.Group != group || strings.HasSuffix(kind.Kind, "List") || strings.HasSuffix(kind.Kind, "Options") {
			continue
		}
		if _, err := h.Client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version); err == nil {
			return true
		}
	}
	return false
}
