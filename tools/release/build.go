package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

const (
	mainPackage     = "./cmd/keyward"
	versionVariable = "keyward.dev/keyward/internal/base/version.release"
)

// A version becomes part of a linker flag and of file names.
var versionPattern = regexp.MustCompile(`^[0-9A-Za-z][-+._0-9A-Za-z]*$`)

type platform struct{ os, arch string }

func (p platform) String() string { return p.os + "/" + p.arch }

// builder gets what is shipped from the source tree and its Go toolchain.
type builder struct {
	source, version string
	// trimPath has a build cache of its own, so tests go without.
	trimPath bool
	log      io.Writer
}

// program returns the static executable for a platform.
func (b builder) program(ctx context.Context, p platform) (file, error) {
	if !versionPattern.MatchString(b.version) {
		return file{}, fmt.Errorf("the version %q must be letters, digits and -+._, such as v1.2.3", b.version)
	}
	dir, err := os.MkdirTemp("", "keyward-release-")
	if err != nil {
		return file{}, err
	}
	defer os.RemoveAll(dir)

	name := "keyward"
	if p.os == "windows" {
		name += ".exe"
	}
	path := filepath.Join(dir, name)
	fmt.Fprintf(b.log, "Building %s for %s\n", b.version, p)
	// The baseline instruction sets, whatever the user's own settings are.
	env := []string{"CGO_ENABLED=0", "GOOS=" + p.os, "GOARCH=" + p.arch, "GOAMD64=v1", "GOARM64=v8.0"}
	if _, err := b.runGo(ctx, env, "build", "-o", path, "-trimpath="+strconv.FormatBool(b.trimPath),
		"-ldflags=-s -w -X "+versionVariable+"="+b.version, mainPackage); err != nil {
		return file{}, fmt.Errorf("building for %s: %w", p, err)
	}
	content, err := os.ReadFile(path)
	return file{name: name, mode: 0o755, content: content}, err
}

func (b builder) licence() (file, error) {
	content, err := os.ReadFile(filepath.Join(b.source, "LICENSE"))
	return readable("LICENSE", content), err
}

func (b builder) runGo(ctx context.Context, env []string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = b.source, append(os.Environ(), env...), &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, &stderr)
	}
	return strings.TrimSpace(string(output)), nil
}
