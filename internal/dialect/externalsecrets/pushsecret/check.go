package pushsecret

import (
	"context"
	"fmt"

	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect/externalsecrets/templates"
	"keyward.dev/keyward/internal/produce/render"
)

// check is what `keyward check` says of a PushSecret: the steps of a translation that need no source and no record.
func (p *pushSecrets) check(ctx context.Context, object *push.PushSecret) (review problem.Review, _ error) {
	t := &translation{pushSecrets: p, view: p.host.Views.Cached, owner: ownerOf(object), object: object, stores: map[string]*pushStore{}}
	storeFault, err := t.chooseStores(ctx)
	if err != nil {
		return review, err
	}
	_, intervalFault := intervalOf(object)
	_, mappingFault := parseMapping(object.Spec, t.choices)
	_, selectorFault := parseSourceSelector(object.Spec.Selector)
	review.Refuse(problem.From(storeFault), problem.From(intervalFault), problem.From(mappingFault), problem.From(selectorFault))
	for _, s := range t.chosenStores() {
		review.Refuse(s.Refusal)
		review.Refuse(checkTargets(s, object.Spec.Data)...)
	}
	if ref := object.Spec.Selector.GeneratorRef; ref != nil {
		generator, err := p.generators.ResolveFor(ctx, t.view, t.owner, *ref, "value")
		if err != nil {
			return review, err
		}
		review.Refuse(generator.Refusal)
	}
	spec, _ := templates.WithoutSources(object.Spec.Template)
	template, fault := templates.Parse(spec, object.Namespace, nil)
	review.Refuse(problem.From(fault))
	if template != nil {
		_, ofTemplate := template.Try(render.Until(ctx), templates.Keys{MayHaveMore: true})
		review.Add(ofTemplate)
	}
	return review, nil
}

// checkTargets finds the entries that a store's provider cannot take, and those that go to one place.
func checkTargets(through *pushStore, entries []push.Data) (faults []*problem.Problem) {
	if through.pusher == nil {
		return nil
	}
	type place struct{ key, property string }
	taken := map[place]bool{}
	for i, data := range entries {
		target, err := through.pusher.Target(data)
		at := place{target.Key, target.Property}
		if err == nil && taken[at] {
			err = sameDestination(through, data, target)
		}
		if err != nil {
			faults = append(faults, problem.From(fmt.Errorf("data[%d]: %w", i, err)))
		}
		taken[at] = true
	}
	return faults
}
