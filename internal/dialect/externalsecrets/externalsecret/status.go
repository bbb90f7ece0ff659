package externalsecret

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/metrics"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/ledger"
)

// The operator's reasons.
const (
	reasonSynced  = "SecretSynced"
	reasonDeleted = "SecretDeleted"
	reasonMissing = "SecretMissing"
	reasonFailed  = "SecretSyncedError"
)

// readFailure begins the message of a refresh that a store has failed.
const readFailure = "could not get secret data from provider: "

func (e *externalSecrets) Report(ctx context.Context, outcome produce.Outcome) (bool, error) {
	recipe := outcome.Recipe
	s := recipe.Sync.Syncer.(*syncer)
	if s.keepsStatus(outcome) {
		return false, nil
	}
	// While the cache does not show our last status, another write could only be refused. The refresh that
	// seems due has already been counted, too. The event of our write brings another report.
	if over, isKnown := e.overwritten.Load(recipe.Owner); isKnown && over == s.object.ResourceVersion {
		return false, e.noteAnswers(ctx, outcome)
	}
	e.overwritten.Delete(recipe.Owner)

	changed, err := e.writeStatus(ctx, s, outcome)
	if err != nil {
		return false, err
	}
	if !outcome.Sync.At.IsZero() {
		metrics.CountSync(recipe.Namespace, recipe.Name, outcome.Sync.Failed)
	}
	if changed {
		return true, nil // The event of that write brings another report, which notes the answers.
	}
	return false, e.noteAnswers(ctx, outcome)
}

// keepsStatus reports whether the outcome says less than the status does.
func (s *syncer) keepsStatus(outcome produce.Outcome) bool {
	if outcome.Problem != nil {
		// The operator has no way to say that a refresh is under way.
		return outcome.Problem.Reason == problem.Progressing
	}
	// A window that closes ends the attempts, and not the failure.
	return s.timing.isHeldBack && !outcome.Sync.Completed && strings.HasPrefix(operator.ReadyIn(s.object.Status.Conditions).Message, readFailure)
}

func (e *externalSecrets) writeStatus(ctx context.Context, s *syncer, outcome produce.Outcome) (bool, error) {
	reason, message := successOf(outcome)
	warnings := dialect.SpecWarnings{Success: message, Shown: operator.ReadyIn(s.object.Status.Conditions).Message, Warnings: s.warningsOf(outcome)}
	if caveat := outcome.Caveat; caveat != nil {
		outcome.Caveat = &problem.Problem{Message: message + dialect.WarningSuffix([]*problem.Problem{caveat})}
	}
	return warnings.Report(ctx, e.host, outcome, func(outcome produce.Outcome) (bool, error) {
		if outcome.Caveat != nil {
			message = outcome.Caveat.Message
		}
		var over string
		written, err := dialect.UpdateStatus(ctx, e.host, outcome.Recipe.Instance, func(object *api.ExternalSecret) {
			over = object.ResourceVersion
			s.setStatus(&object.Status, outcome, reason, message, e.host.Clock.Now())
		})
		if written {
			e.overwritten.Store(outcome.Recipe.Owner, over)
		}
		return written, err
	})
}

func (s *syncer) setStatus(status *api.ExternalSecretStatus, outcome produce.Outcome, reason, message string, now time.Time) {
	if outcome.Secret != "" {
		status.Binding.Name = outcome.Recipe.Ref().Name
	}
	if outcome.Problem != nil {
		status.Conditions = operator.WithReady(status.Conditions, false, reasonFailed, failureOf(outcome), now)
		return
	}
	if sync := outcome.Sync; sync.Completed && !sync.At.IsZero() {
		status.RefreshTime = metav1.NewTime(sync.At).Rfc3339Copy()
		status.SyncedResourceVersion = operator.SyncedVersion(s.object)
	}
	status.Conditions = operator.WithReady(status.Conditions, true, reason, message, now)
}

func successOf(outcome produce.Outcome) (reason, message string) {
	switch {
	case outcome.Sync.Vacancy == ledger.Removed:
		return reasonDeleted, "secret deleted due to DeletionPolicy=Delete"
	case outcome.Sync.Vacancy == ledger.LeftAsItWas:
		return reasonSynced, "secret retained due to DeletionPolicy=Retain"
	case outcome.Sync.AwaitsSecret:
		return reasonMissing, "secret will not be created due to CreationPolicy=Merge"
	}
	return reasonSynced, "secret synced"
}

// failureOf begins as the operator's message would, where that has one, and goes on with the cause.
func failureOf(outcome produce.Outcome) string {
	cause := outcome.Problem
	speaksForItself := []problem.Reason{problem.Conflict, problem.Unsupported, problem.InvalidSpec}
	switch {
	case outcome.Sync.ReadFailed:
		return readFailure + cause.Message
	case slices.Contains(speaksForItself, cause.Reason):
		return cause.Message
	case cause.Reason == problem.Immutable:
		return "could not update secret, target is immutable: " + cause.Message
	}
	return "could not update secret: " + cause.Message
}

// warnings is about the manifest alone.
func (s *syncer) warnings() []*problem.Problem {
	return slices.Concat(s.timing.warnings, dialect.CheckOwnerAnnotations(kube.Kind(operator.ExternalSecret.Kind), s.object))
}

func (s *syncer) warningsOf(outcome produce.Outcome) []*problem.Problem {
	warnings, ref := slices.Concat(outcome.Sync.Warnings, s.warnings()), outcome.Recipe.Ref()
	warn := func(format string, args ...any) {
		warnings = append(warnings, problem.Stall(problem.Doubtful, format, args...))
	}
	switch {
	case outcome.Sync.AwaitsSecret:
		warn("%s does not exist; create it, or set creationPolicy to CreateOrMerge", ref)
	case outcome.Sync.Vacancy == ledger.LeftAsItWas && outcome.Secret == "":
		warn("no key was found, so %s has not been made; check the entries", ref)
	}
	isBeingSynced := outcome.Sync.Completed && !outcome.Sync.At.IsZero()
	if s.timing.isOnce && s.timing.due == "" && !isBeingSynced && !hasSyncedSpec(s.object) {
		warn("the spec has changed since the only refresh that its policy allows; apply it with: keyward refresh externalsecret/%s -n %s", s.object.Name, s.object.Namespace)
	}
	return warnings
}

// noteAnswers shows the answers to requests for a rotation, where the command line looks for them.
// An ExternalSecret with no request gets no annotation, which the operator would take for a change.
func (e *externalSecrets) noteAnswers(ctx context.Context, outcome produce.Outcome) error {
	object := outcome.Recipe.Sync.Syncer.(*syncer).object
	if len(outcome.Answers) == 0 || slices.Equal(dialect.Answers(object), outcome.Answers) {
		return nil
	}
	if _, awaitsCache := e.overwritten.Load(outcome.Recipe.Owner); awaitsCache {
		return nil
	}
	text, err := json.Marshal(outcome.Answers)
	if err != nil {
		return err
	}
	return dialect.Annotate(ctx, e.host.Client, object.DeepCopy(), map[string]*string{dialect.AnnotationAnswered: new(string(text))})
}
