package main

import (
	"context"
	"fmt"
	"io"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// push sends the image in dir to target, with the credentials that Docker or Podman keeps.
func push(ctx context.Context, dir, target string, log io.Writer) error {
	// Strict, or a short name would go to a public registry that nobody named.
	tag, err := name.NewTag(target, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("%q is not REGISTRY/REPOSITORY:TAG: %w", target, err)
	}
	index, err := readLayout(dir)
	if err != nil {
		return fmt.Errorf("%w; run `make image` first", err)
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("pushing to %s: %w", tag, err)
	}
	fmt.Fprintf(log, "Pushed %s@%s\n", tag, digest)
	return nil
}
