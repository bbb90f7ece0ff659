package gcp

import "keyward.dev/keyward/internal/store"

// Rates implements store.Paced. A project may make 600 writes and 600 reads of metadata a minute, and a new secret takes two of each.
func (*Client) Rates() store.Rates { return store.Rates{Reads: 100, Writes: 2} }
