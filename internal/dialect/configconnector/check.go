package configconnector

import (
	"context"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/base/problem"
)

// This file has what `keyward check` says of each kind: the steps of a job that come before its first call to Google.

func (c *connector) checkSecret(_ context.Context, o *secret) (review problem.Review, _ error) {
	_, intervalFault := intervalOf(o)
	namesKey := false
	spec, specFault := specOf(o, func(kind referencedKind, ref api.Ref) (string, error) {
		namesKey = namesKey || kind.field == keyKind.field
		_, err := referencedKey(kind, o.Namespace, ref)
		return kind.form, err
	})
	if namesKey {
		spec.Replication = nil // Whether it is valid depends on where those keys are.
	}
	if specFault == nil {
		specFault = spec.Check(wantedBy(o).secret)
	}
	review.Refuse(problem.From(intervalFault), problem.From(specFault))
	review.Warn(secretWarnings(o)...)
	return review, nil
}

func (c *connector) checkVersion(ctx context.Context, o *version) (review problem.Review, _ error) {
	_, intervalFault := intervalOf(o)
	_, parentFault := c.parentOf(ctx, o)
	review.Refuse(problem.From(intervalFault), problem.From(validateVersion(o)), problem.From(parentFault))
	if o.Spec.SecretData != nil {
		_, _, payloadFault := c.payloadOf(ctx, o)
		review.Refuse(problem.From(payloadFault))
	}
	review.Warn(versionWarnings(o)...)
	return review, nil
}
