package aws

import "keyward.dev/keyward/internal/store"

// Rates implements store.Paced. Secrets Manager allows 50 writes a second in a region.
func (*client) Rates() store.Rates { return store.Rates{Reads: 100, Writes: 10} }

// Rates implements store.Paced. Parameter Store allows 40 reads and 3 writes a second in a region.
func (*parameters) Rates() store.Rates { return store.Rates{Reads: 10, Writes: 1} }
