package version_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/version"
)

const program = `package main

import (
	"encoding/json"
	"os"

	"keyward.dev/keyward/internal/base/version"
)

func main() { json.NewEncoder(os.Stdout).Encode(version.Current()) }
`

const releaseFlag = "-ldflags=-X keyward.dev/keyward/internal/base/version.release=v9.8.7"

func TestFromASourceArchive(t *testing.T) {
	s := newSource(t)
	s.expect("a plain build", s.install(), "devel", "", false)
	s.expect("a release", s.install(releaseFlag), "v9.8.7", "", false)
}

func TestFromAClone(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	s := newSource(t)
	s.run("git", "init", "--quiet")
	s.run("git", "add", ".")
	s.run("git", "-c", "user.name=test", "-c", "user.email=test@example.test", "commit", "--quiet", "--message=Start")
	commit := strings.TrimSpace(s.run("git", "rev-parse", "HEAD"))
	s.expect("a commit", s.install(), "v0.0.0-20260102030405-"+commit[:12], commit, false)

	s.run("git", "tag", "v1.2.3")
	s.expect("a tag", s.install(), "v1.2.3", commit, false)

	s.write("main.go", program+"// An edit.\n")
	s.expect("an edit", s.install(), "v1.2.3+dirty", commit, true)
	s.expect("a release of an edit", s.install(releaseFlag), "v9.8.7", commit, true)
}

// source is a module with only this package and a program that prints it, as
// the real command takes long to link.
type source struct {
	t        *testing.T
	dir, bin string
}

func newSource(t *testing.T) source {
	t.Helper()
	code, err := os.ReadFile("version.go")
	if err != nil {
		t.Fatal(err)
	}
	s := source{t: t, dir: t.TempDir(), bin: t.TempDir()}
	s.write("go.mod", "module keyward.dev/keyward\n\ngo 1.26.0\n")
	s.write("main.go", program)
	s.write("internal/base/version/version.go", string(code))
	return s
}

func (s source) write(name, content string) {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		s.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		s.t.Fatal(err)
	}
}

func (s source) run(name string, args ...string) string {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), name, args...)
	cmd.Dir = s.dir
	// The developer's own settings for Go and git must not count, nor a git hook's repository.
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "GIT_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(cmd.Env, "GOBIN="+s.bin, "GOFLAGS=-buildvcs=auto", "GOWORK=off",
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_COMMITTER_DATE=2026-01-02T03:04:05Z")
	output, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

func (s source) install(flags ...string) (build version.Build) {
	s.t.Helper()
	s.run("go", append([]string{"install"}, flags...)...)
	if err := json.Unmarshal([]byte(s.run(filepath.Join(s.bin, "keyward"))), &build); err != nil {
		s.t.Fatal(err)
	}
	return build
}

func (s source) expect(what string, got version.Build, name, commit string, dirty bool) {
	s.t.Helper()
	if got.Version != name || got.Commit != commit || got.Dirty != dirty {
		s.t.Errorf("%s: got %+v; want version %s, commit %q, dirty %t", what, got, name, commit, dirty)
	}
}
