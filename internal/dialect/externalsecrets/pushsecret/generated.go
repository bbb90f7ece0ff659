package pushsecret

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/rotation"
)

// A generator's value is a Recipe that publishes no Secret. The produce engine stores it in
// the ledger, and only what is read from there is pushed.

// valueName is the value's name in the ledger, so it must not change.
const valueName = "generated"

var (
	errGenerating = problem.Wait(problem.Progressing, "the value is being generated")
	// errOnlyInStores is no failure: the stores have what was last pushed, and nothing asks for another value yet.
	errOnlyInStores = problem.Wait(problem.Progressing, "the generated value is only in the stores, and stays until the next refresh")
	errOtherClass   = problem.Wait(problem.Progressing, "another controller serves the generator")
)

// generated is the produce engine's last outcome.
type generated struct {
	uid types.UID
	// revision is that of the value in the ledger. It is 0 if there is none.
	revision int64
	failure  problem.Problem
}

// generatedValues is the produce.Dialect of the kind.
type generatedValues struct{ *pushSecrets }

// forceSyncOf stands for the annotations that ask for a new value. It is empty if there are none.
func forceSyncOf(object *push.PushSecret) string {
	plain, prefixed := object.Annotations["force-sync"], object.Annotations["external-secrets.io/force-sync"]
	if plain+prefixed == "" {
		return ""
	}
	return "force-sync " + operator.Hash(plain + "\n" + prefixed)[:16]
}

func (g generatedValues) Translate(ctx context.Context, view kube.View, owner owned.Owner) (*produce.Recipe, error) {
	object, err := kube.Find[push.PushSecret](ctx, view, owner.Namespace, owner.Name)
	if object == nil || object.Spec.Selector.GeneratorRef == nil {
		return nil, err
	}
	generator, err := g.generators.ResolveFor(ctx, view, owner, *object.Spec.Selector.GeneratorRef, valueName)
	if err != nil {
		return nil, err
	}
	if mem := g.knownMemoryOf(owner); !g.hasLedger(owner) && (mem == nil || !mem.mayGenerate.Load()) {
		// The route says when a first value may be made. The generator may have changed, and no report would tell it.
		g.host.Deliver.Refresh(owner)
		return nil, nil
	}

	// The value outlives the PushSecret where its copies in the stores do, so that a re-created one does not replace them.
	recipe := &produce.Recipe{
		Instance: operator.InstanceOf(g.host, object), Unpublished: true, Policy: plan.Policy{Retain: !deletes(object)},
		Terminating: object.DeletionTimestamp != nil, Invalid: generator.Refusal,
	}
	interval, err := intervalOf(object)
	switch {
	case err != nil:
		recipe.Invalid = problem.From(err)
	case generator.IsOfOtherClass:
		recipe.Invalid = errOtherClass
	}
	if recipe.Invalid != nil {
		return recipe, nil //nolint:nilerr // The engine reports an invalid recipe.
	}
	if interval > 0 {
		plan.AsGenerated(generator.Value).Schedule = rotation.Every(interval)
	}
	recipe.Values = []plan.Value{generator.Value}
	if token := forceSyncOf(object); token != "" {
		recipe.Requests = []rotation.Request{{Token: token, FromManifest: true}}
	}
	return recipe, nil
}

// Report writes nothing. The route's report shows the outcome.
func (g generatedValues) Report(_ context.Context, outcome produce.Outcome) (bool, error) {
	next := generated{uid: outcome.Recipe.UID}
	for _, state := range outcome.Values {
		next.revision = state.Revision
	}
	if outcome.Problem != nil {
		next.failure = *outcome.Problem
	}
	owner := outcome.Recipe.Owner
	mem := g.knownMemoryOf(owner)
	if mem == nil {
		return false, nil
	}
	if last := mem.generated.Swap(&next); last == nil || *last != next {
		g.host.Deliver.Refresh(owner)
	}
	return false, nil
}

// generatedSource returns the value that the ledger has, once the produce engine has vouched for it.
func (t *translation) generatedSource(ctx context.Context) ([]*source, error) {
	ref := *t.object.Spec.Selector.GeneratorRef
	generator, err := t.generators.ResolveFor(ctx, t.view, t.owner, ref, valueName)
	switch {
	case err != nil:
		return nil, err
	case generator.IsOfOtherClass:
		return nil, errOtherClass
	case generator.Refusal != nil:
		return nil, waitFor(generator.Refusal)
	}
	stored, err := t.read(ctx, ledger.Ref(t.owner))
	if err != nil {
		return nil, err
	}
	if stored == nil && !t.mem.mayGenerate.Load() {
		if err := t.checkFirstValueIsDue(); err != nil {
			return nil, err
		}
	}
	if !t.mem.mayGenerate.Swap(true) && !t.isDryRun.Load() {
		t.host.Produce.Refresh(t.owner)
	}

	outcome := t.mem.generated.Load()
	isJudged := outcome != nil && outcome.uid == t.object.UID
	if isJudged && outcome.failure != (problem.Problem{}) {
		return nil, waitFor(&outcome.failure)
	}
	current, isStored := currentIn(stored, forceSyncOf(t.object))
	if !isStored || !t.isDryRun.Load() && (!isJudged || outcome.revision != current.Revision) {
		return nil, errGenerating
	}
	t.record.Generated = new(forceSyncOf(t.object))
	return []*source{{Source: providers.Source{Data: current.Parts}, name: ref.Kind + " " + ref.Name, version: stored.Version}}, nil
}

// waitFor shows a problem without retrying it, as the produce engine does that.
func waitFor(cause *problem.Problem) error { return problem.Wait(cause.Reason, "%s", cause.Message) }

// checkFirstValueIsDue protects a value that the stores have and no ledger does, as after a takeover.
func (t *translation) checkFirstValueIsDue() error {
	token := forceSyncOf(t.object)
	isForced := t.record.Generated != nil && *t.record.Generated != token && token != ""
	switch {
	case t.record.Generated == nil, isForced, t.schedule.overdue > 0:
		return nil
	case strings.HasPrefix(t.object.Status.SyncedResourceVersion, fmt.Sprint(t.object.Generation, "-")):
		return errOnlyInStores
	}
	return problem.Wait(problem.ValueLost, "the spec has changed, and the value that was last pushed is only in the stores; "+
		"set the annotation force-sync to have a new one generated now, or wait for the next refresh")
}

// currentIn returns false unless the ledger, which may be nil, has a value and has answered the request.
func currentIn(stored *kube.Object, request string) (ledger.Version, bool) {
	if stored == nil {
		return ledger.Version{}, false
	}
	content, err := ledger.Decode(stored.Data)
	if err != nil || content.Entries[valueName] == nil {
		return ledger.Version{}, false
	}
	_, isAnswered := content.Answered(request)
	return content.Entries[valueName].Current, isAnswered || request == ""
}
