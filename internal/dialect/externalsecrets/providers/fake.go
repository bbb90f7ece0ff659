package providers

import (
	"context"
	"errors"
	"fmt"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect/externalsecrets/keys"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/fake"
	"keyward.dev/keyward/internal/store/pool"
)

// The values of validationResult. Any other makes the store invalid.
const (
	fakeIsValid   = 0
	fakeIsUnknown = 1
)

func fakeProvider(spec api.Provider) *Provider {
	inline := spec.Fake
	if inline == nil {
		return nil
	}
	return &Provider{
		Name: "Fake", Reader: fakeReader{}, HealthIsUnknown: inline.ValidationResult == fakeIsUnknown,
		Configure: func(env *Environment) store.NewClient {
			if result := inline.ValidationResult; result != fakeIsValid && result != fakeIsUnknown {
				env.Refuse(invalidStore("its validationResult says that it is invalid; set that to 0, or leave it out"))
			}
			for i, secret := range inline.Data {
				if secret.Key == "" || secret.Value == "" && secret.ValueMap == nil {
					env.Refuse(invalidStore("data[%d] needs a key and a value; give it both", i))
				}
			}
			return func(context.Context) (store.Client, error) { return fake.New(fakeEntries(inline.Data)), nil }
		},
	}
}

func fakeEntries(secrets []api.FakeSecret) (entries []fake.Entry) {
	for _, secret := range secrets {
		entry := fake.Entry{Key: secret.Key, Version: secret.Version, Value: sensitive.FromString(secret.Value)}
		if secret.ValueMap != nil {
			entry.Members = sensitive.Data{}
			for name, text := range secret.ValueMap {
				entry.Members[name] = sensitive.FromString(text)
			}
		}
		entries = append(entries, entry)
	}
	return entries
}

// fakeReader ignores metadataPolicy, and a find's path and tags, as the operator does.
type fakeReader struct{}

func (fakeReader) Locate(ref api.RemoteRef) (Location, error) {
	return Location{Key: ref.Key, Version: fake.Exactly(ref.Version)}, nil
}

func (fakeReader) Value(ref api.RemoteRef, v store.Version) (sensitive.Value, error) {
	value, err := firstPath(v.Payload.Bytes, ref.Property, ref.Property)
	// A path that Keyward refuses to follow says nothing of what the secret has.
	if missing, isMissing := errors.AsType[*store.MissingProperty](err); isMissing && store.CanFollow(ref.Property) {
		return value, fmt.Errorf("%w: %w", store.ErrNotFound, problem.Retry(problem.KeyMissing, "it %v", missing))
	}
	return value, err
}

func (r fakeReader) Members(ref api.RemoteRef, v store.Version) (sensitive.Data, error) {
	if hasValueMap := v.Fields.Len() > 0; hasValueMap {
		return v.Properties()
	}
	object, err := r.Value(ref, v)
	if err != nil {
		return nil, err
	}
	return members(object)
}

func (fakeReader) Search(find api.Find) (Search, error) {
	if find.Name == nil {
		return Search{}, invalidEntry("find needs a name with the provider fake; give it one")
	}
	name, err := namePattern(find)
	return Search{Search: pool.Search{Pattern: name}}, err
}

// Found converts the names itself, so a rewrite sees them converted.
func (fakeReader) Found(find api.Find, matches []pool.Match) (sensitive.Data, error) {
	return keys.Convert(payloads(matches), find.ConversionStrategy)
}
