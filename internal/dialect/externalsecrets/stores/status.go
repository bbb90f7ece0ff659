package stores

import (
	"context"
	"fmt"
	"strings"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/store/pool"
)

// The reasons of Ready, as the operator has them.
const (
	reasonValid   = "Valid"
	reasonUnknown = "ValidationUnknown"
	reasonInvalid = "InvalidProviderConfig"
)

// report shows the outcome of a store's check in its status and in Events.
func (s *Stores) report(ctx context.Context, current *setup, health pool.Health) error {
	warnings := current.warnings()
	reason, message := current.verdict(health)
	if health.Problem == nil {
		message += dialect.WarningSuffix(warnings)
	}
	written, err := s.updateStatus(ctx, current.object, func(status *api.StoreStatus) {
		status.Conditions = operator.WithReady(status.Conditions, health.Problem == nil, reason, message, s.host.Clock.Now())
		// That of a provider which Keyward does not know stays as the operator has left it.
		if current.provider != nil {
			status.Capabilities = current.capabilities()
		}
	})
	if err != nil {
		return err
	}
	s.host.Events.Announce(ctx, current.object.Reference(), health.Announced, written, append(warnings, health.Problem)...)
	return nil
}

func (s *Stores) updateStatus(ctx context.Context, object *storeObject, set func(*api.StoreStatus)) (written bool, err error) {
	if object.isClusterWide() {
		return dialect.UpdateStatus(ctx, s.host, object.Instance, func(o *api.ClusterSecretStore) { set(&o.Status) })
	}
	return dialect.UpdateStatus(ctx, s.host, object.Instance, func(o *api.SecretStore) { set(&o.Status) })
}

func (s *setup) verdict(health pool.Health) (reason, message string) {
	switch {
	case health.Problem != nil:
		return reasonInvalid, health.Problem.Message + loginPauseNote(health.LoginPause, s.object.Generation, health.CredentialVersions)
	case s.provider.HealthIsUnknown:
		return reasonUnknown, "could not determine validation status"
	}
	return reasonValid, "store validated"
}

func (s *setup) capabilities() string {
	if s.provider.IsReadOnly {
		return "ReadOnly"
	}
	return "ReadWrite"
}

// warnings names what the manifest says to no effect.
func (s *setup) warnings() (warnings []*problem.Problem) {
	const maxShown = 10
	spec := s.object.spec
	if len(spec.Provider.Ignored) > 0 {
		warnings = append(warnings, problem.Stall(problem.Doubtful, "Keyward does not know %s, which has no effect", problem.List(spec.Provider.Ignored, maxShown)))
	}
	if len(spec.Conditions) > 0 && !s.object.isClusterWide() {
		warnings = append(warnings, problem.Stall(problem.Doubtful, "conditions has no effect, since a SecretStore serves only its own namespace"))
	}
	if spec.RetrySettings != nil && s.provider != nil && !s.provider.UsesRetrySettings {
		warnings = append(warnings, problem.Stall(problem.Doubtful, "retrySettings has no effect with this provider"))
	}
	return warnings
}

// loginPauseNote ends Ready's message, because the operator's status has no other place for it. It names the
// versions of the spec and the credential, so that the next process can tell whether either has been changed since.
func loginPauseNote(pause cloud.LoginPause, generation int64, credentialVersions string) string {
	if pause == "" {
		return ""
	}
	return fmt.Sprintf(" (logins are paused: %s, with generation %d and resourceVersion %s of the credential)", pause, generation, credentialVersions)
}

// recordedLoginPause returns the pause in a store's status, if that is about these very settings and credentials.
func recordedLoginPause(object *storeObject, credentialVersions string) cloud.LoginPause {
	message := operator.ReadyIn(object.status.Conditions).Message
	for _, pause := range []cloud.LoginPause{cloud.CredentialRefused, cloud.TooManyRefusals} {
		if strings.HasSuffix(message, loginPauseNote(pause, object.Generation, credentialVersions)) {
			return pause
		}
	}
	return ""
}
