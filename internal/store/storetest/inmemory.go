package storetest

import (
	"context"
	"strconv"
	"sync"

	"keyward.dev/keyward/internal/store"
)

// InMemory is a store.Client with no server, for the tests of engines. The zero value is an empty store.
type InMemory struct {
	mu        sync.Mutex
	secrets   map[string]*secretInMemory
	intercept func(context.Context) error
}

type secretInMemory struct {
	record   store.Record
	versions []store.Payload
}

// Intercept has intercept see each later call first, or none if it is nil. It may block, or fail the call.
func (m *InMemory) Intercept(intercept func(context.Context) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.intercept = intercept
}

// Put adds a version, as another writer would.
func (m *InMemory) Put(key, text string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	secret := m.ensure(key)
	secret.versions = append(secret.versions, Raw(text))
}

// Versions returns the text of each version of a secret, the oldest first.
func (m *InMemory) Versions(key string) (texts []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if secret := m.secrets[key]; secret != nil {
		for _, payload := range secret.versions {
			texts = append(texts, string(payload.Bytes.Reveal()))
		}
	}
	return texts
}

func (m *InMemory) ensure(key string) *secretInMemory {
	if m.secrets == nil {
		m.secrets = map[string]*secretInMemory{}
	}
	if m.secrets[key] == nil {
		m.secrets[key] = &secretInMemory{}
	}
	return m.secrets[key]
}

// call runs operation under the lock, unless the interceptor fails the call.
func (m *InMemory) call(ctx context.Context, operation func() error) error {
	m.mu.Lock()
	intercept := m.intercept
	m.mu.Unlock()
	if intercept != nil {
		if err := intercept(ctx); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return operation()
}

// callOn is call for a secret that must exist.
func (m *InMemory) callOn(ctx context.Context, key string, operation func(*secretInMemory) error) error {
	return m.call(ctx, func() error {
		if m.secrets[key] == nil {
			return store.ErrNotFound
		}
		return operation(m.secrets[key])
	})
}

func (s *secretInMemory) current() string {
	if len(s.versions) == 0 {
		return ""
	}
	return strconv.Itoa(len(s.versions))
}

// Check implements store.Client.
func (m *InMemory) Check(ctx context.Context) error { return m.call(ctx, func() error { return nil }) }

// Accepts implements store.Client. This store has no limits.
func (*InMemory) Accepts(string, *store.Payload) error { return nil }

// Read implements store.Client.
func (m *InMemory) Read(ctx context.Context, key, version string) (found store.Version, err error) {
	err = m.callOn(ctx, key, func(secret *secretInMemory) error {
		if version == "" {
			version = secret.current()
		}
		number, _ := strconv.Atoi(version)
		if number < 1 || number > len(secret.versions) {
			return store.ErrNotFound
		}
		found = store.Version{ID: version, Number: int64(number), Payload: secret.versions[number-1]}
		return nil
	})
	return found, err
}

// Inspect implements store.Writer.
func (m *InMemory) Inspect(ctx context.Context, key string) (state store.State, err error) {
	err = m.callOn(ctx, key, func(secret *secretInMemory) error {
		state = store.State{Current: secret.current(), Record: secret.record}
		return nil
	})
	return state, err
}

// Create implements store.Creator.
func (m *InMemory) Create(ctx context.Context, key string, record store.Record) error {
	return m.call(ctx, func() error {
		if m.secrets[key] != nil {
			return store.ErrChanged
		}
		m.ensure(key).record = record
		return nil
	})
}

// SetRecord implements store.Writer.
func (m *InMemory) SetRecord(ctx context.Context, key string, _ store.State, record store.Record) error {
	return m.callOn(ctx, key, func(secret *secretInMemory) error {
		secret.record = record
		return nil
	})
}

// Append implements store.Writer.
func (m *InMemory) Append(ctx context.Context, key string, seen store.State, payload store.Payload) (version string, err error) {
	err = m.callOn(ctx, key, func(secret *secretInMemory) error {
		if seen.Current != secret.current() {
			return store.ErrChanged
		}
		secret.versions = append(secret.versions, payload)
		version = secret.current()
		return nil
	})
	return version, err
}

// Retire implements store.Retirer. This store keeps every version readable.
func (m *InMemory) Retire(ctx context.Context, key, _ string, _ bool) error {
	return m.callOn(ctx, key, func(*secretInMemory) error { return nil })
}

// Delete implements store.Writer.
func (m *InMemory) Delete(ctx context.Context, key string, _ store.State) error {
	return m.callOn(ctx, key, func(*secretInMemory) error {
		delete(m.secrets, key)
		return nil
	})
}

// SettlesRaces implements store.Writer.
func (*InMemory) SettlesRaces() bool { return true }

// List implements store.Lister. Its secrets have no tags.
func (m *InMemory) List(ctx context.Context, listing *store.Listing) error {
	return m.call(ctx, func() error {
		for key := range m.secrets {
			if err := listing.Add(key, nil); err != nil {
				return err
			}
		}
		return nil
	})
}
