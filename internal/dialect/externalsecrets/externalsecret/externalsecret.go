// Package externalsecret translates ExternalSecrets into Recipes, and reports on them.
//
// The operator's refresh is the engine's sync. refresh.go says when one is due, entries.go what
// it reads, layout.go what it makes of that, and marks.go how the operator knows its Secrets.
package externalsecret

import (
	"cmp"
	"context"
	"sync"

	"github.com/spf13/pflag"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/generators"
	"keyward.dev/keyward/internal/dialect/externalsecrets/metrics"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/dialect/externalsecrets/stores"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/plan"
)

// Settings are the administrator's choices.
type Settings struct {
	// DataHash keeps the operator's digest of the data on every Secret.
	DataHash bool
}

// Bind adds a flag for each.
func (s *Settings) Bind(flags *pflag.FlagSet) {
	flags.BoolVar(&s.DataHash, "externalsecrets-data-hash", false,
		"keep External Secrets Operator's unkeyed digest of the data on each ExternalSecret's Secret; set it before going back to the operator")
}

// externalSecrets implements produce.Dialect.
type externalSecrets struct {
	dialect.CRD
	host       *dialect.Host
	stores     *stores.Stores
	generators *generators.Generators
	settings   Settings
	// overwritten has, for an owner, the resourceVersion over which its status was last written, until the cache has moved on.
	overwritten sync.Map
}

// Install registers the kind with its engine, and returns how to start its watch.
func Install(h *dialect.Host, allStores *stores.Stores, allGenerators *generators.Generators, settings Settings) dialect.Starter {
	e := &externalSecrets{CRD: h.CRD(api.GroupVersion.Group, "externalsecrets"), host: h, stores: allStores, generators: allGenerators, settings: settings}
	h.Produce.Register(operator.ExternalSecret, e)
	h.StorePool.RegisterUsers(operator.ExternalSecret, h.Produce.Refresh)
	h.DryRuns = append(h.DryRuns, e.dryRun)
	dialect.CheckManifests(h, e.check)
	return dialect.Serve(h, h.Produce, operator.ExternalSecret, &api.ExternalSecret{}, nil)
}

func (e *externalSecrets) Translate(ctx context.Context, view kube.View, owner owned.Owner) (*produce.Recipe, error) {
	object, err := kube.Find[api.ExternalSecret](ctx, view, owner.Namespace, owner.Name)
	if object == nil {
		if err == nil {
			e.forget(owner)
		}
		return nil, err
	}
	return e.recipeOf(ctx, view, object)
}

func (e *externalSecrets) recipeOf(ctx context.Context, view kube.View, object *api.ExternalSecret) (*produce.Recipe, error) {
	owner := operator.ExternalSecret.Owner(object.Namespace, object.Name)
	entries, err := entriesOf(object, resolver{
		store: func(ref api.StoreRef) (*stores.Store, error) { return e.stores.ResolveFor(ctx, view, owner, ref) },
		generator: func(ref api.GeneratorRef, name string) (generators.Generator, error) {
			return e.generators.ResolveFor(ctx, view, owner, ref, name)
		},
	})
	if err != nil {
		return nil, err
	}
	s := &syncer{object: object, entries: entries, timing: timingOf(object, e.host.Clock.Now()), alwaysHashes: e.settings.DataHash}
	return s.recipe(operator.InstanceOf(e.host, object)), nil
}

func (e *externalSecrets) forget(owner owned.Owner) {
	e.host.StorePool.ForgetUser(owner)
	e.generators.Forget(owner)
	e.overwritten.Delete(owner)
	metrics.ForgetSyncs(owner.Namespace, owner.Name)
}

// syncer is one ExternalSecret as it was translated. It implements plan.Syncer and plan.MetadataPolicy.
type syncer struct {
	object       *api.ExternalSecret
	entries      *entries
	timing       timing
	alwaysHashes bool
}

func (s *syncer) recipe(instance owned.Instance) *produce.Recipe {
	object, target := s.object, s.object.Spec.Target
	creation := creationPolicyOf(object)
	recipe := &produce.Recipe{
		Instance:    instance,
		SecretName:  target.Name,
		Unpublished: creation == api.CreateNone,
		Values:      s.entries.values,
		Immutable:   target.Immutable,
		Policy: plan.Policy{
			// Only the garbage collector deletes a Secret with its ExternalSecret.
			Retain: true, DropLedger: true, Collect: creation == api.CreateOwner,
			Merge: merges(object), NeverCreate: creation == api.CreateMerge,
			RegenerateLost: s.timing.rotations[byInterval] != "",
			ConflictHint:   ", or set creationPolicy to Merge",
			Events:         plan.EventReasons{Failure: "UpdateFailed", Missing: "MissingProviderSecret"},
			FieldManager:   fieldManagerOf(object.Name),
			Metadata:       s,
		},
		Past:      dialect.Past(object),
		Requests:  dialect.Requests(object),
		Refreshes: dialect.Refreshes(object),
		Sync: &plan.Sync{
			Due: s.timing.due, MaxAge: s.timing.maxAge, Next: s.timing.next, Follows: s.timing.follows, Rotations: s.timing.rotations,
			Fault: cmp.Or(checkSpec(object), s.timing.fault, s.entries.fault), Syncer: s,
		},
		Ignored:     s.entries.isOfOtherClass,
		Terminating: object.DeletionTimestamp != nil,
		Invalid:     cmp.Or(checkTarget(object), s.entries.unsupported),
	}
	recipe.Past.HadSecret = object.Status.Binding.Name != ""
	if template := target.Template; template != nil {
		recipe.Type, recipe.Finalizers = template.Type, template.Metadata.Finalizers
	} else {
		recipe.Labels, recipe.Annotations = copied(object.Labels), copied(object.Annotations)
	}
	return recipe
}

func creationPolicyOf(object *api.ExternalSecret) api.CreationPolicy {
	return cmp.Or(object.Spec.Target.CreationPolicy, api.CreateOwner)
}

func deletionPolicyOf(object *api.ExternalSecret) api.DeletionPolicy {
	return cmp.Or(object.Spec.Target.DeletionPolicy, api.DeletionRetain)
}

func merges(object *api.ExternalSecret) bool {
	creation := creationPolicyOf(object)
	return creation == api.CreateMerge || creation == api.CreateOrMerge
}

func secretOf(object *api.ExternalSecret) kube.Ref {
	return kube.SecretRef(object.Namespace, cmp.Or(object.Spec.Target.Name, object.Name))
}

// dryRun adds to the engine's findings what Keyward does otherwise than the operator, and what status would warn of.
func (e *externalSecrets) dryRun(ctx context.Context) (findings []owned.Finding, _ error) {
	var all api.ExternalSecretList
	if err := e.host.Views.Cached.List(ctx, &all); err != nil {
		return nil, nil //nolint:nilerr // The report says already that the kind cannot be read.
	}
	for i := range all.Items {
		owner := operator.ExternalSecret.Owner(all.Items[i].Namespace, all.Items[i].Name)
		recipe, err := e.Translate(ctx, e.host.Views.Cached, owner)
		if err != nil {
			return nil, err
		}
		if recipe == nil || recipe.Ignored || recipe.Terminating || recipe.Invalid != nil {
			continue
		}
		s := recipe.Sync.Syncer.(*syncer)
		for _, warning := range append(s.warnings(), s.takeoverWarnings()...) {
			findings = append(findings, owned.Warning(owner, recipe.Ref(), warning))
		}
	}
	return findings, nil
}

func (s *syncer) takeoverWarnings() []*problem.Problem {
	isMixed := usesGenerators(s.object) && readsStores(s.object)
	if !isMixed || !s.timing.isPeriodic || s.object.Spec.Target.Immutable {
		return nil
	}
	return []*problem.Problem{problem.Stall(problem.Doubtful,
		"refreshInterval will refresh only its remote keys, and no longer replace its generated values; for those, change the annotation force-sync, or give the generator an ExternalSecret of its own")}
}
