package native

import (
	"cmp"
	"errors"
	"fmt"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
)

// stagesOf returns nil for a value that is not rotated in stages.
func stagesOf(spec v1alpha1.Value) (*plan.Stages, error) {
	if spec.Rotate == nil || spec.Rotate.Staged == nil {
		return nil, nil
	}
	switch c := spec.Certificate; {
	case c == nil || !c.IsCA:
		return nil, errors.New("rotate.staged is for a certificate that has isCA; remove it, or use keepPrevious")
	case c.Issuer != nil:
		return nil, errors.New("rotate.staged is for a root, as clients go on trusting the root when an intermediate is replaced; set it on the root instead")
	case spec.Rotate.KeepPrevious != nil:
		return nil, errors.New("rotate.staged decides how long the old root stays; remove keepPrevious")
	}
	staged, stages := spec.Rotate.Staged, plan.DefaultStages
	stages.UntilUnused = staged.Until != v1alpha1.UntilRolledOut
	stages.OutlastsMax = staged.OnTimeout == v1alpha1.OnTimeoutWait
	var graceErr, maxErr error
	switch staged.Grace {
	case "":
	case "0s":
		stages.Grace = 0
	default:
		stages.Grace, graceErr = durationOf("staged.grace", staged.Grace)
	}
	if staged.Max != "" {
		stages.Max, maxErr = durationOf("staged.max", staged.Max)
	}
	return &stages, cmp.Or(graceErr, maxErr)
}

// shownStages returns the stage that a status shows for each root.
func shownStages(status v1alpha1.ManagedSecretStatus) map[string]ledger.Stage {
	stages := map[string]ledger.Stage{}
	for _, v := range status.Values {
		if v.Rollout != nil && v.Rollout.Stage != "" {
			stages[v.Name] = ledger.Stage(v.Rollout.Stage)
		}
	}
	return stages
}

// describeStage returns the end of Ready's message for a value that is rolling out, or nothing if that has no stages.
func describeStage(rollout *v1alpha1.RolloutStatus) string {
	if rollout.Stage == "" {
		return ""
	}
	return fmt.Sprintf(", in the stage %s", rollout.Stage)
}

// isAtStage is false for a rollout that is nil. One that has no stages is at the empty stage.
func isAtStage(rollout *v1alpha1.RolloutStatus, stage ledger.Stage) bool {
	return rollout != nil && rollout.Stage == v1alpha1.Stage(stage)
}
