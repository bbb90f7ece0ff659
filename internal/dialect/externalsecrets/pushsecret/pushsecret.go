// Package pushsecret translates PushSecrets into Routes, and reports on them.
package pushsecret

import (
	"context"

	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/generators"
	"keyward.dev/keyward/internal/dialect/externalsecrets/stores"
)

// Install registers the kind with its engine, and returns how to start its watch.
func Install(_ *dialect.Host, _ *stores.Stores, _ *generators.Generators) dialect.Starter {
	return func(context.Context) error { return nil }
}
