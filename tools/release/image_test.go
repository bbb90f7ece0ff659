package main

import (
	"bytes"
	"crypto/x509"
	"debug/elf"
	"encoding/pem"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

func TestTheRealImageRuns(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the image's program runs only on Linux")
	}
	host, dir := platform{"linux", runtime.GOARCH}, t.TempDir()
	must(t, writeImage(t.Context(), builder{source: "../..", version: testVersion, log: io.Discard}, []platform{host}, dir))
	index, err := readLayout(dir)
	must(t, err)
	image := imagesOf(t, index)[host]
	config, err := image.ConfigFile()
	must(t, err)
	files := unpack(t, image)

	t.Run("program", func(t *testing.T) {
		if !slices.Equal(config.Config.Entrypoint, []string{"/keyward"}) {
			t.Fatalf("the entrypoint is %q", config.Config.Entrypoint)
		}
		expectStatic(t, files["keyward"])
		program := filepath.Join(t.TempDir(), "keyward")
		must(t, os.WriteFile(program, files["keyward"].content, files["keyward"].mode))
		for args, want := range map[string]string{
			"version":               "keyward " + testVersion + " (",
			"version -o json":       `"version": "` + testVersion + `"`,
			"manifests --crds-only": "name: managedsecrets.keyward.dev",
		} {
			cmd := exec.CommandContext(t.Context(), program, strings.Fields(args)...)
			cmd.Env = []string{}
			if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), want) {
				t.Errorf("%s: %v; want %q in:\n%.500s", args, err, want, output)
			}
		}
	})
	t.Run("user", func(t *testing.T) {
		if passwd := string(files["etc/passwd"].content); config.Config.User != "65532:65532" || !strings.Contains(passwd, ":65532:65532:") {
			t.Errorf("the user is %q, and /etc/passwd has %q", config.Config.User, passwd)
		}
		for name, f := range files {
			others := fs.FileMode(0o004)
			if f.mode.IsDir() || name == "keyward" {
				others = 0o005
			}
			if f.mode&0o007 != others {
				t.Errorf("%s has mode %s; the user must be able to use it, and not to change it", name, f.mode)
			}
		}
	})
	t.Run("roots", func(t *testing.T) { expectRoots(t, files["etc/ssl/certs/ca-certificates.crt"].content) })
	t.Run("zones", func(t *testing.T) {
		for name, want := range map[string]string{"Europe/Berlin": "14:00", "America/Argentina/Buenos_Aires": "09:00", "UTC": "12:00"} {
			zone, err := time.LoadLocationFromTZData(name, files["usr/share/zoneinfo/"+name].content)
			must(t, err)
			if got := time.Date(2024, time.July, 1, 12, 0, 0, 0, time.UTC).In(zone).Format("15:04"); got != want {
				t.Errorf("noon UTC is %s in %s, want %s", got, name, want)
			}
		}
	})
}

func expectStatic(t *testing.T, program file) {
	t.Helper()
	executable, err := elf.NewFile(bytes.NewReader(program.content))
	must(t, err)
	if slices.ContainsFunc(executable.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the program needs a dynamic loader, and the image has none")
	}
}

func expectRoots(t *testing.T, text []byte) {
	t.Helper()
	shipped := map[string]bool{}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		shipped[string(block.Bytes)] = true
	}
	if len(shipped) < 50 || !x509.NewCertPool().AppendCertsFromPEM(text) {
		t.Fatalf("Go cannot use the file, or its %d roots are too few", len(shipped))
	}
	for root := range bundle.Roots() {
		certificate, err := x509.ParseCertificate(root.Certificate)
		must(t, err)
		if got, want := shipped[string(root.Certificate)], root.Constraint == nil; got != want {
			t.Errorf("%s: shipped is %t, want %t", certificate.Subject, got, want)
		}
	}
}

func TestTheImageHasBothArchitectures(t *testing.T) {
	index, err := readLayout(filepath.Join(released(t, "image"), "image"))
	must(t, err)
	must(t, validate.Index(index))
	images := imagesOf(t, index)
	if len(images) != 2 {
		t.Fatalf("there are %d images", len(images))
	}
	for _, p := range []platform{{"linux", "amd64"}, {"linux", "arm64"}} {
		config, err := images[p].ConfigFile()
		must(t, err)
		manifest, err := images[p].Manifest()
		must(t, err)
		if config.OS != p.os || config.Architecture != p.arch {
			t.Errorf("the image for %s says %s", p, config.Platform())
		}
		got := []types.MediaType{manifest.MediaType, manifest.Config.MediaType, manifest.Layers[0].MediaType, manifest.Layers[1].MediaType}
		if !slices.Equal(got, []types.MediaType{types.OCIManifestSchema1, types.OCIConfigJSON, types.OCILayer, types.OCILayer}) {
			t.Errorf("the image for %s has the media types %s", p, got)
		}
		expectProgramFor(t, p, unpack(t, images[p])["keyward"])
	}
}

func TestASecondBuildReplacesTheImageWithTheSame(t *testing.T) {
	out := released(t, "image")
	first, err := readLayout(filepath.Join(out, "image"))
	must(t, err)
	want := digestOf(t, first)
	time.Sleep(time.Second) // so that a time of day, if one got in, would differ
	_, err = release(t, out, "image")
	must(t, err)
	second, err := readLayout(filepath.Join(out, "image"))
	must(t, err)
	if got := digestOf(t, second); got != want {
		t.Errorf("the digest was %s, and is %s", want, got)
	}
}
