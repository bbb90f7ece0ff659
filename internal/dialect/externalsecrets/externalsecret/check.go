package externalsecret

import (
	"context"
	"slices"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect/externalsecrets/templates"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/render"
)

// check is what `keyward check` says of an ExternalSecret.
func (e *externalSecrets) check(ctx context.Context, object *api.ExternalSecret) (problem.Review, error) {
	recipe, err := e.recipeOf(ctx, e.host.Views.Cached, object)
	if err != nil || recipe.Ignored {
		return problem.Review{}, err
	}
	s := recipe.Sync.Syncer.(*syncer)
	standIns, review := plan.Check(ctx, recipe, e.host.Clock.Now())
	review.Refuse(recipe.Sync.Fault, s.entries.unavailable)
	review.Warn(s.warnings()...)
	if recipe.Invalid != nil {
		return review, nil //nolint:nilerr // The review has the refusal.
	}
	for _, entry := range s.entries.all {
		i := slices.IndexFunc(recipe.Values, func(v plan.Value) bool { return v.Name() == entry.value })
		if fetched, isFetched := recipe.Values[i].(*plan.Fetched); isFetched {
			ofKey, err := e.stores.CheckKey(ctx, entry.field, object.Namespace, fetched.Remote, fetched.Find != nil)
			if err != nil {
				return review, err
			}
			review.Add(ofKey)
		}
	}
	review.Add(s.tryLayout(render.Until(ctx), standIns))
	return review, nil
}

func (s *syncer) tryLayout(effort render.Effort, standIns render.StandIns) (review problem.Review) {
	spec, isWhole := templates.WithoutSources(s.object.Spec.Target.Template)
	l, err := s.layoutOf(spec, nil)
	if err != nil || l.creation == api.CreateNone {
		review.Refuse(problem.From(err))
		return review
	}
	var output templates.Keys
	if len(standIns.Unknown) == 0 {
		rendered, err := l.Render(effort, standIns.Values, &render.Salts{Key: render.StandIn})
		review.Refuse(problem.From(err))
		output = templates.Keys{Data: rendered.Data, MayHaveMore: err != nil}
	} else {
		output, review = l.template.Try(effort, l.standInKeys(standIns))
	}
	if spec != nil {
		review.Refuse(plan.CheckData(spec.Type, output.Data, output.MayHaveMore || !isWhole || merges(s.object)))
	} else {
		review.Refuse(plan.CheckData("", output.Data, true))
	}
	return review
}

// standInKeys is allKeys for values of which some are not known.
func (l *layout) standInKeys(standIns render.StandIns) templates.Keys {
	keys := templates.Keys{Data: sensitive.Data{}}
	for _, e := range l.entries {
		switch {
		case e.isData:
			keys.Data[e.key] = render.StandIn
		case e.parts == nil:
			keys.MayHaveMore = true
		default:
			shaped, _, err := e.keysOf(standIns.Values[e.value])
			keys.MayHaveMore = keys.MayHaveMore || err != nil
			for key := range shaped {
				keys.Data[key] = render.StandIn
			}
		}
	}
	return keys
}
