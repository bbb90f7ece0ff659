package native

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

// report shows the outcome of a store's check in its status and in Events.
func (s *stores) report(ctx context.Context, object *storeObject, health pool.Health) error {
	warnings := warningsAboutAllowed(ctx, s.host, object.allowed)
	written, err := s.updateStatus(ctx, object, func(status *v1alpha1.Status) {
		setReady(status, object.Generation, health.Problem, "Reachable", "it answers, and accepts the credential"+dialect.WarningSuffix(warnings))
		setLoginPause(status, object.Generation, health.LoginPause, health.CredentialVersions)
		s.dropFormerBackupCondition(object.id, status)
	})
	if err != nil {
		return err
	}
	s.host.Events.Announce(ctx, object.Reference(), health.Announced, written, append(warnings, health.Problem)...)
	return nil
}

func (s *stores) updateStatus(ctx context.Context, object *storeObject, set func(*v1alpha1.Status)) (written bool, err error) {
	if object.setup.Tenant {
		return dialect.UpdateStatus(ctx, s.host, object.Instance, func(o *v1alpha1.Store) { set(&o.Status) })
	}
	return dialect.UpdateStatus(ctx, s.host, object.Instance, func(o *v1alpha1.ClusterStore) { set(&o.Status) })
}

// loginPauseMessage names the credential's version, so that the next process can tell whether it has been changed since.
func loginPauseMessage(credentialVersions string) string {
	return fmt.Sprintf("logins with resourceVersion %s of the credential are held back, so that the store does not lock the identity out; see Ready", credentialVersions)
}

func setLoginPause(status *v1alpha1.Status, generation int64, pause store.LoginPause, credentialVersions string) {
	if pause == "" {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionLoginPaused)
		return
	}
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type: v1alpha1.ConditionLoginPaused, Status: metav1.ConditionTrue, ObservedGeneration: generation,
		Reason: string(pause), Message: loginPauseMessage(credentialVersions),
	})
}

// recordedLoginPause returns the pause in a store's status, unless the spec or the credential has changed since.
func recordedLoginPause(status v1alpha1.Status, generation int64, credentialVersions string) store.LoginPause {
	paused := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionLoginPaused)
	if paused == nil || paused.ObservedGeneration != generation || paused.Message != loginPauseMessage(credentialVersions) {
		return ""
	}
	return store.LoginPause(paused.Reason)
}
