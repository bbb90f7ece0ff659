// Package externalsecret translates ExternalSecrets into Recipes, and reports on them.
package externalsecret

import (
	"context"

	"github.com/spf13/pflag"

	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/generators"
	"keyward.dev/keyward/internal/dialect/externalsecrets/stores"
)

// Settings are the administrator's choices.
type Settings struct{}

// Bind adds a flag for each.
func (s *Settings) Bind(*pflag.FlagSet) {}

// Install registers the kind with its engine, and returns how to start its watch.
func Install(_ *dialect.Host, _ *stores.Stores, _ *generators.Generators, _ Settings) dialect.Starter {
	return func(context.Context) error { return nil }
}
