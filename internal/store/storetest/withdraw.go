package storetest

import (
	"context"

	"keyward.dev/keyward/internal/store"
)

// Withdraw is store.Withdraw for a test that looks only at the error.
func Withdraw(ctx context.Context, c store.Writer, key, owner string) error {
	_, err := store.Withdraw(ctx, c, key, owner)
	return err
}
