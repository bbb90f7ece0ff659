package externalsecret

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect/externalsecrets/generators"
	"keyward.dev/keyward/internal/dialect/externalsecrets/stores"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/value"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

// entry is one item of data or dataFrom.
type entry struct {
	// field is how messages name it.
	field string
	// value names the recipe's value from which it takes its keys.
	value string
	// key is set for an entry of data.
	key        string
	isData     bool
	rewrite    []api.Rewrite
	strategies api.Strategies
	// isRequired and quotesBytes are as in providers.Location.
	isRequired, quotesBytes bool
	// parts is those of a generator, if they are known.
	parts []string
}

// entries is data and dataFrom, as the values of a recipe.
type entries struct {
	// all is in the order in which the later wins. Those that read the same share one of values.
	all         []entry
	values      []plan.Value
	unguessable []string

	isOfOtherClass bool
	// unsupported is a provider, a login method or a generator that Keyward lacks, and unavailable is any other refusal of a generator.
	unsupported, unavailable *problem.Problem
	fault                    *problem.Problem
}

// resolver finds what entries refer to. An error means that a read failed.
type resolver struct {
	store     func(api.StoreRef) (*stores.Store, error)
	generator func(ref api.GeneratorRef, valueName string) (generators.Generator, error)
}

// entryBuilder is the state of one call of entriesOf.
type entryBuilder struct {
	entries
	resolver
	object *api.ExternalSecret
	stores map[api.StoreRef]*stores.Store
	named  sets.Set[string]
}

func entriesOf(object *api.ExternalSecret, r resolver) (*entries, error) {
	b := &entryBuilder{resolver: r, object: object, stores: map[api.StoreRef]*stores.Store{}, named: sets.New[string]()}
	spec := object.Spec
	// The class of the object's own store counts even if no entry uses that store.
	if spec.SecretStoreRef.Name != "" {
		if _, err := b.storeOf(nil); err != nil {
			return nil, err
		}
	}
	for i, from := range spec.DataFrom[:min(len(spec.DataFrom), maxEntries)] {
		if err := b.addDataFrom(entry{field: fmt.Sprintf("dataFrom[%d]", i), rewrite: from.Rewrite}, from); err != nil {
			return nil, err
		}
	}
	for i, data := range spec.Data[:min(len(spec.Data), maxEntries)] {
		e := entry{field: fmt.Sprintf("data[%d]", i), key: data.SecretKey, isData: true}
		if err := b.addRemote(e, data.SourceRef, data.RemoteRef); err != nil {
			return nil, err
		}
	}
	return &b.entries, nil
}

func (b *entryBuilder) addDataFrom(e entry, from api.DataFrom) error {
	switch generator := generatorOf(from); {
	case generator != nil:
		e.value = generatedValueName(from)
		return b.addGenerator(e, *generator)
	case from.Find != nil:
		return b.addFind(e, from.SourceRef, *from.Find)
	case from.Extract != nil:
		return b.addRemote(e, from.SourceRef, *from.Extract)
	}
	return nil // checkSpec refuses it.
}

func (b *entryBuilder) add(e entry, v plan.Value) {
	e.value = v.Name()
	b.all = append(b.all, e)
	if !b.named.Has(v.Name()) {
		b.named.Insert(v.Name())
		b.values = append(b.values, v)
	}
}

func (b *entryBuilder) storeOf(source *api.SourceRef) (*stores.Store, error) {
	ref := b.object.Spec.SecretStoreRef
	if source != nil && source.StoreRef != nil {
		ref = *source.StoreRef
	}
	if resolved := b.stores[ref]; resolved != nil {
		return resolved, nil
	}
	resolved, err := b.store(ref)
	if err != nil {
		return nil, err
	}
	b.stores[ref] = resolved
	b.isOfOtherClass = b.isOfOtherClass || resolved.IsOfOtherClass
	return resolved, nil
}

// addFetched completes and adds a value that is read from a store. what tells it from the store's other values.
func (b *entryBuilder) addFetched(e entry, from *stores.Store, pull plan.Pull, what any, extract func(pool.Reading) (sensitive.Data, error)) {
	if refusal := from.Refusal; refusal != nil && refusal.Reason == problem.Unsupported {
		b.unsupported = cmp.Or(b.unsupported, refusal)
	}
	// Vault answers for a deleted version as it does for a key that never was.
	deletedIsMissing := from.Provider.Vault != nil || from.Provider.OpenBao != nil
	b.add(e, &plan.Fetched{
		Named: plan.Named("remote-" + digestOf(from.Ref(), e.isData, what)), Pull: pull,
		Optional: deletionPolicyOf(b.object) != api.DeletionRetain && !e.isRequired,
		Extract: func(reading pool.Reading) (sensitive.Data, error) {
			switch {
			case reading.Absent, reading.Unreadable && deletedIsMissing:
				return nil, notFound{fmt.Errorf("%s: %w", e.field, reading.Problem)}
			case reading.Problem != nil:
				return nil, fmt.Errorf("%s: %w", e.field, reading.Problem)
			}
			data, err := extract(reading)
			if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", e.field, pull.Remote, err)
			}
			return data, nil
		},
	})
}

// notFound is a store's own word that it does not have a secret.
type notFound struct{ error }

func (n notFound) Unwrap() []error { return []error{n.error, store.ErrNotFound} }

func (b *entryBuilder) addRemote(e entry, source *api.SourceRef, ref api.RemoteRef) error {
	from, err := b.storeOf(source)
	if err != nil {
		return err
	}
	pull := plan.Pull{Remote: from.RemoteSecret(ref.Key)}
	if from.Reader != nil {
		location, err := from.Reader.Locate(ref)
		b.noteFault(e, err)
		pull = plan.Pull{Remote: from.RemoteSecret(location.Key), Version: location.Version, Metadata: location.Metadata}
		e.isRequired = e.isData && location.IsRequiredByData
		e.quotesBytes = e.isData && location.QuotesBytes
	}
	what := ref
	e.strategies, what.Strategies = ref.Strategies, api.Strategies{}
	b.addFetched(e, from, pull, what, func(reading pool.Reading) (sensitive.Data, error) {
		if !e.isData {
			return from.Reader.Members(ref, reading.Version)
		}
		content, err := from.Reader.Value(ref, reading.Version)
		return value.Of(content), err
	})
	return nil
}

func (b *entryBuilder) addFind(e entry, source *api.SourceRef, find api.Find) error {
	from, err := b.storeOf(source)
	if err != nil {
		return err
	}
	pull := plan.Pull{Remote: from.RemoteSecret(find.Path), Find: &plan.Find{}}
	if from.Reader != nil {
		search, err := from.Reader.Search(find)
		b.noteFault(e, err)
		pull = plan.Pull{Remote: from.RemoteSecret(search.Key), Find: &plan.Find{Search: search.Search}}
		e.quotesBytes = search.QuotesBytes
	}
	e.strategies = find.Strategies
	b.addFetched(e, from, pull, find, func(reading pool.Reading) (sensitive.Data, error) { return from.Reader.Found(find, reading.Matches) })
	return nil
}

func (b *entryBuilder) noteFault(e entry, err error) {
	if err != nil && b.fault == nil {
		b.fault = problem.Stall(problem.From(err).Reason, "%s: %v", e.field, err)
	}
}

func (b *entryBuilder) addGenerator(e entry, ref api.GeneratorRef) error {
	generator, err := b.generator(ref, e.value)
	if err != nil {
		return err
	}
	b.isOfOtherClass = b.isOfOtherClass || generator.IsOfOtherClass
	if generator.Value == nil {
		refusal := generator.Refusal
		b.unavailable = cmp.Or(b.unavailable, refusal)
		if refusal != nil && refusal.Reason == problem.Unsupported {
			b.unsupported = cmp.Or(b.unsupported, refusal)
		}
		// The engine must still know that the Secret has such a value.
		b.add(e, &plan.Generated{Named: plan.Named(e.value)})
		return nil
	}
	if generator.IsUnguessable {
		b.unguessable = append(b.unguessable, e.value)
	}
	e.parts = generator.Value.Parts()
	b.add(e, generator.Value)
	return nil
}

func generatorOf(from api.DataFrom) *api.GeneratorRef {
	if from.SourceRef == nil {
		return nil
	}
	return from.SourceRef.GeneratorRef
}

func usesGenerators(object *api.ExternalSecret) bool {
	return slices.ContainsFunc(object.Spec.DataFrom, func(from api.DataFrom) bool { return generatorOf(from) != nil })
}

func readsStores(object *api.ExternalSecret) bool {
	return len(object.Spec.Data) > 0 || slices.ContainsFunc(object.Spec.DataFrom, func(from api.DataFrom) bool { return generatorOf(from) == nil })
}

// maxGeneratorName leaves room for the rest of a ledger's key.
const maxGeneratorName = 100

// generatedValueName is the generator's kind and name, and a digest of the rewrite if there is one, as in password.db_3f9a01c2.
// It does not depend on the entry's place in the list. Ledgers have these names, so they must never change.
func generatedValueName(from api.DataFrom) string {
	ref := generatorOf(from)
	name := strings.ToLower(ref.Kind) + "." + ref.Name
	if len(name) > maxGeneratorName || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-") != "" {
		name = "generator." + digestOf(ref.Kind, ref.Name)
	}
	if len(from.Rewrite) > 0 {
		name += "_" + digestOf(rewriteTexts(from.Rewrite))[:8]
	}
	return name
}

// rewriteTexts has what tells two rewrites apart. It does not change when the API's types gain a field.
func rewriteTexts(steps []api.Rewrite) (texts []string) {
	for _, step := range steps {
		switch {
		case step.Regexp != nil:
			texts = append(texts, step.Regexp.Source, step.Regexp.Target)
		case step.Transform != nil:
			texts = append(texts, step.Transform.Template)
		case step.Merge != nil:
			texts = append(texts, step.Merge.Into)
		}
	}
	return texts
}

func generatedValueNames(object *api.ExternalSecret) []string {
	names := sets.New[string]()
	for _, from := range object.Spec.DataFrom {
		if generatorOf(from) != nil {
			names.Insert(generatedValueName(from))
		}
	}
	return sets.List(names)
}

// Continues is true if one edit has changed an entry's rewrite, or the name of its generator, and not both.
func (*syncer) Continues(name, former string) bool {
	generator, rewrite, _ := strings.Cut(name, "_")
	formerGenerator, formerRewrite, _ := strings.Cut(former, "_")
	kind, _, _ := strings.Cut(generator, ".")
	formerKind, _, _ := strings.Cut(formerGenerator, ".")
	// A ClusterGenerator can stand for any kind. If that turns out to be another, the value waits for its rotation.
	mayBeSameKind := kind == formerKind || kind == "clustergenerator" || formerKind == "clustergenerator"
	return generator == formerGenerator || rewrite == formerRewrite && mayBeSameKind
}

// digestOf is for parts of a spec, which are not secret.
func digestOf(parts ...any) string {
	text, _ := json.Marshal(parts) // They came from JSON.
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:12])
}
