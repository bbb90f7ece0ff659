package main

import (
	"bytes"
	"context"
	"fmt"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

var imagePlatforms = []platform{{"linux", "amd64"}, {"linux", "arm64"}}

// writeImage replaces dir with an OCI layout of one image for all the platforms.
func writeImage(ctx context.Context, b builder, platforms []platform, dir string) error {
	files, err := baseFiles(ctx, b)
	if err != nil {
		return err
	}
	base, err := layerOf(files...)
	if err != nil {
		return err
	}
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, p := range platforms {
		image, err := imageFor(ctx, b, p, base)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: p.os, Architecture: p.arch}}})
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	if err := writeLayout(dir, index, b.version); err != nil {
		return err
	}
	fmt.Fprintf(b.log, "Wrote %s to %s\n", digest, dir)
	return nil
}

func imageFor(ctx context.Context, b builder, p platform, base v1.Layer) (v1.Image, error) {
	program, err := b.program(ctx, p)
	if err != nil {
		return nil, err
	}
	top, err := layerOf(program)
	if err != nil {
		return nil, err
	}
	created := v1.Time{Time: fixedTime}
	blank := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.ConfigFile(blank, &v1.ConfigFile{
		OS: p.os, Architecture: p.arch, Created: created, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/" + program.name},
			User:       nonRootID + ":" + nonRootID,
			WorkingDir: "/",
			Labels: map[string]string{
				"org.opencontainers.image.title":    "keyward",
				"org.opencontainers.image.version":  b.version,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.Append(image,
		mutate.Addendum{Layer: base, History: v1.History{Created: created, Comment: "user, CA roots, time zones and licence"}},
		mutate.Addendum{Layer: top, History: v1.History{Created: created, Comment: "the program"}})
}

func layerOf(files ...file) (v1.Layer, error) {
	var packed bytes.Buffer
	if err := writeTarGz(&packed, files); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer))
}
