package main

import (
	"archive/tar"
	"bytes"
	"debug/buildinfo"
	"errors"
	"io"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

const (
	standIn     = "testdata/standin"
	testVersion = "v1.2.3"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// release runs the command on the stand-in.
func release(t *testing.T, out string, args ...string) (log string, err error) {
	t.Helper()
	var output strings.Builder
	err = run(t.Context(), append([]string{"-source", standIn, "-version", testVersion, "-out", out}, args...), &output)
	return output.String(), err
}

// released returns a new directory with what a command wrote.
func released(t *testing.T, command string) string {
	t.Helper()
	out := t.TempDir()
	_, err := release(t, out, command)
	must(t, err)
	return out
}

// untar returns the entries by name.
func untar(t *testing.T, r io.Reader) map[string]file {
	t.Helper()
	files := map[string]file{}
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		must(t, err)
		content, err := io.ReadAll(archive)
		must(t, err)
		files[header.Name] = file{name: header.Name, mode: header.FileInfo().Mode(), content: content}
	}
}

func unpack(t *testing.T, image v1.Image) map[string]file {
	t.Helper()
	flat := mutate.Extract(image)
	defer flat.Close()
	return untar(t, flat)
}

// imagesOf returns the images of an index, by the platform that it lists them under.
func imagesOf(t *testing.T, index v1.ImageIndex) map[platform]v1.Image {
	t.Helper()
	manifest, err := index.IndexManifest()
	must(t, err)
	images := map[platform]v1.Image{}
	for _, entry := range manifest.Manifests {
		image, err := index.Image(entry.Digest)
		must(t, err)
		images[platform{entry.Platform.OS, entry.Platform.Architecture}] = image
	}
	return images
}

func digestOf(t *testing.T, index v1.ImageIndex) string {
	t.Helper()
	digest, err := index.Digest()
	must(t, err)
	return digest.String()
}

func expectProgramFor(t *testing.T, want platform, program file) {
	t.Helper()
	info, err := buildinfo.Read(bytes.NewReader(program.content))
	if err != nil {
		t.Fatalf("%s has no program: %v", want, err)
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	if got := (platform{settings["GOOS"], settings["GOARCH"]}); got != want || settings["CGO_ENABLED"] != "0" || program.mode != 0o755 {
		t.Errorf("the program for %s has mode %s and was built with %v", want, program.mode, settings)
	}
}
