package main

import (
	"context"
	"fmt"
	"regexp"

	"github.com/google/go-containerregistry/pkg/name"
)

// releasePattern is a semantic version, as Helm needs, without the build part, which an image's tag cannot have.
var releasePattern = regexp.MustCompile(`^v(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(-[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?$`)

// describedPattern matches what `git describe` makes of a commit that has no tag of its own, or of a tree with changes.
var describedPattern = regexp.MustCompile(`-\d+-g[0-9a-f]+$|-dirty$`)

// places is where the parts of a release come from and go to.
type places struct {
	// target is where the image will be pushed, as REGISTRY/REPOSITORY:TAG.
	target                       string
	chartDir, imageDir, filesDir string
}

// writeBundle builds all that a release has, and publishes nothing. The chart names the image by its digest.
func writeBundle(ctx context.Context, b builder, to places) error {
	if !releasePattern.MatchString(b.version) || describedPattern.MatchString(b.version) {
		return fmt.Errorf("%q is not a release's version; check out a tag such as v1.2.3 or v1.2.3-rc.1, with no changes, or set VERSION", b.version)
	}
	if _, err := name.NewTag(to.target, name.StrictValidation); err != nil {
		return fmt.Errorf("%q is not REGISTRY/REPOSITORY:TAG in lower case: %w", to.target, err)
	}
	if err := writeImage(ctx, b, imagePlatforms, to.imageDir); err != nil {
		return err
	}
	index, err := readLayout(to.imageDir)
	if err != nil {
		return err
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	chart, err := packageChart(to.chartDir, b.version, to.target+"@"+digest.String())
	if err != nil {
		return err
	}
	files := []file{chart}
	for _, p := range archivePlatforms {
		program, archive, err := archiveFor(ctx, b, p)
		if err != nil {
			return err
		}
		bill, err := billOfMaterials(program, b.version, p)
		if err != nil {
			return err
		}
		files = append(files, archive, bill)
	}
	if err := writeWithChecksums(to.filesDir, files); err != nil {
		return err
	}
	fmt.Fprintf(b.log, "Wrote the chart, the archives, their bills of materials and %s to %s\n", checksumsName, to.filesDir)
	return nil
}
