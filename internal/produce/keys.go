package produce

import (
	"crypto"
	"sync"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/value"
)

// errKeyPending says that a key is being made, and that the owner will be woken when it is.
var errKeyPending = problem.Wait(problem.Progressing, "a key is being generated")

// keyring holds the slow keys that were made for one owner and not yet stored.
// They are made outside its job, so that no worker and no repair waits for them.
type keyring struct {
	mu    sync.Mutex
	ready map[keyName]crypto.Signer
	// busy allows one at a time, so that owners take turns.
	busy bool
}

type keyName struct {
	value string
	spec  value.KeySpec
}

// take returns the key for a value, or starts making it. slots bounds how many
// are made at once in the whole process.
func (k *keyring) take(name keyName, slots chan struct{}, done func()) (crypto.Signer, error) {
	if !name.spec.Slow() {
		return name.spec.Generate()
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if key := k.ready[name]; key != nil {
		return key, nil
	}
	if !k.busy {
		k.busy = true
		go func() {
			slots <- struct{}{}
			// This fails only for sizes that a KeySpec cannot have.
			key, _ := name.spec.Generate()
			<-slots
			k.put(name, key)
			done()
		}()
	}
	return nil, errKeyPending
}

func (k *keyring) put(name keyName, key crypto.Signer) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.ready == nil {
		k.ready = map[keyName]crypto.Signer{}
	}
	k.ready[name], k.busy = key, false
}

// spend forgets the keys. It comes before the write that stores them, since a
// write whose reply is lost may have succeeded.
func (k *keyring) spend() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.ready = nil
}
