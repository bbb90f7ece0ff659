package azure

import "keyward.dev/keyward/internal/store"

// Rates implements store.Paced. A vault allows 300 writes and 4,000 other calls in ten seconds.
func (*client) Rates() store.Rates { return store.Rates{Reads: 100, Writes: 10} }
