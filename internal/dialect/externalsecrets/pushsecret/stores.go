package pushsecret

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/dialect/externalsecrets/stores"
)

// pushStore is a store that a PushSecret chooses, or has pushed to.
type pushStore struct {
	*stores.Store
	// name is its key in status.syncedPushSecrets.
	name string
	// pusher is nil if there is a Refusal.
	pusher   providers.Pusher
	isChosen bool
	// former, unless nil, is the store as it was before it was deleted. It serves only for deletions.
	former *pushStore
}

func (s *pushStore) isMissing() bool {
	return s.Refusal != nil && s.Refusal.Reason == problem.StoreMissing
}

func newPushStore(resolved *stores.Store, ref api.StoreRef, namespace string) *pushStore {
	s := &pushStore{Store: resolved, name: ref.Kind + "/" + ref.Name}
	if s.Refusal != nil {
		return s
	}
	s.pusher = providers.PusherOf(providers.PushStore{Spec: s.Provider, Reader: s.Reader, Namespace: namespace, IsClusterWide: ref.Kind == api.ClusterSecretStoreKind})
	if s.pusher == nil {
		s.Refusal = problem.Stall(problem.Unsupported, "Keyward cannot push to the provider %s of %s; choose another store", providerName(s.Provider), s.ID)
	}
	return s
}

func providerName(provider api.Provider) string {
	var fields map[string]json.RawMessage
	text, _ := json.Marshal(provider) // It has been JSON before.
	_ = json.Unmarshal(text, &fields)
	return strings.Join(slices.Sorted(maps.Keys(fields)), " and ")
}

// resolve returns a store, and reads it only once in a translation.
func (t *translation) resolve(ctx context.Context, ref api.StoreRef) (*pushStore, error) {
	if known := t.stores[ref.Kind+"/"+ref.Name]; known != nil {
		return known, nil
	}
	resolved, err := t.pushSecrets.stores.ResolveFor(ctx, t.view, t.owner, ref)
	if err != nil {
		return nil, err
	}
	s := newPushStore(resolved, ref, t.owner.Namespace)
	t.stores[s.name] = s
	return s, nil
}

// chooseStores resolves secretStoreRefs. It goes on after a reference that is at fault, since the others show whose class the PushSecret is of.
func (t *translation) chooseStores(ctx context.Context) (fault, err error) {
	refs := t.object.Spec.SecretStoreRefs
	tooMany := tooLarge("it chooses more than %d stores", maxStores)
	if len(refs) > maxStores {
		return tooMany, nil
	}
	for i, ref := range refs {
		choice, err := parseStoreChoice(ref, false)
		if err != nil {
			fault = fmt.Errorf("secretStoreRefs[%d]: %w", i, err)
			continue
		}
		t.choices = append(t.choices, choice)
		named := []api.StoreRef{{Kind: choice.kind, Name: choice.name}}
		if choice.labels != nil {
			if named, err = t.pushSecrets.stores.SelectFor(ctx, t.view, t.owner, choice.kind, ref.LabelSelector); err != nil {
				return nil, err
			}
		}
		for _, one := range named {
			s, err := t.resolve(ctx, one)
			if err != nil {
				return nil, err
			}
			// The command line's view ignores the selector of a list.
			s.isChosen = s.isChosen || s.IsOfOtherClass || choice.matches(one, s.Labels)
			if len(t.chosenStores()) > maxStores {
				return tooMany, nil
			}
		}
	}
	if fault == nil && len(t.chosenStores()) == 0 {
		fault = problem.Wait(problem.StoreMissing, "secretStoreRefs chooses no store; create one that matches, or correct the reference")
	}
	return fault, nil
}

func (t *translation) chosenStores() (chosen []*pushStore) {
	for _, name := range slices.Sorted(maps.Keys(t.stores)) {
		if t.stores[name].isChosen {
			chosen = append(chosen, t.stores[name])
		}
	}
	return chosen
}

// followRecordedStores resolves the stores of the record, and keeps there what is needed if one is deleted with the PushSecret.
func (t *translation) followRecordedStores(ctx context.Context) error {
	for name, recorded := range t.record.Stores {
		kind, storeName, _ := strings.Cut(name, "/")
		ref := api.StoreRef{Kind: kind, Name: storeName}
		s, err := t.resolve(ctx, ref)
		switch {
		case err != nil:
			return err
		case s.IsOfOtherClass, kind != api.SecretStoreKind && kind != api.ClusterSecretStoreKind, s.name != name:
			delete(t.record.Stores, name)
			continue
		case s.Refusal == nil || recorded.Last == nil:
			continue
		}
		former, err := t.pushSecrets.stores.ResolveFormer(ctx, t.view, t.owner.Namespace, ref, recorded.Last)
		if err != nil {
			return err
		}
		if recorded.MissingSince.IsZero() {
			recorded.MissingSince = t.now.UTC()
		}
		if end := recorded.MissingSince.Add(storeGrace); former != nil && t.now.Before(end) {
			s.former = newPushStore(former, ref, t.owner.Namespace)
			t.wakeAt(end)
		}
	}
	return nil
}

// keepSnapshots leaves out the stores that no longer fit in the record. They must exist for a deletion.
func (t *translation) keepSnapshots() {
	size := 0
	for _, name := range slices.Sorted(maps.Keys(t.record.Stores)) {
		s, recorded := t.stores[name], t.record.Stores[name]
		if s == nil || s.former != nil {
			continue
		}
		*recorded = storeRecord{Entries: recorded.Entries}
		text, _ := json.Marshal(s.Snapshot) // It has been JSON before.
		if size+len(text) <= maxSnapshotBytes {
			size += len(text)
			recorded.Last = s.Snapshot
		}
	}
}
