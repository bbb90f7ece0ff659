// Package released holds what each release of Keyward stored and offered, as
// golden files under testdata. docs/reference/compatibility.md says how they are made.
//
// It imports nothing under internal/, so that any package's tests can use it.
package released

import (
	"embed"
	"path"
	"strings"
	"testing"
)

var (
	//go:embed releases.txt
	list string
	//go:embed testdata
	golden embed.FS
)

// Commits returns the released commits, the oldest first.
func Commits() []string {
	return Lines(list)
}

// Lines returns the lines of a list, without its comments and empty lines.
func Lines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "#") {
			lines = append(lines, line)
		}
	}
	return lines
}

// Release is one released commit.
type Release struct{ Commit string }

// Each runs a subtest for each release.
func Each(t *testing.T, test func(*testing.T, Release)) {
	t.Helper()
	for _, commit := range Commits() {
		t.Run(commit, func(t *testing.T) { test(t, Release{commit}) })
	}
}

// File returns one of the release's golden files.
func (r Release) File(t testing.TB, name string) []byte {
	t.Helper()
	content, err := golden.ReadFile(path.Join("testdata", r.Commit, name))
	if err != nil {
		t.Fatalf("%v; `make pin-release` writes a new release's golden files", err)
	}
	return content
}
