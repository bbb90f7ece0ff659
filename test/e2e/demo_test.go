package e2e

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

func TestTheDemoRunsAndCleansUp(t *testing.T) {
	t.Parallel()
	scratch := t.TempDir()
	// For root, PostgreSQL runs as another user, who must be able to reach its folder.
	must(t, os.Chmod(filepath.Dir(scratch), 0o711))
	demo := exec.CommandContext(t.Context(), harness.Build(t, "./test/cmd/testbed"), "demo")
	demo.Env = append(os.Environ(), "TMPDIR="+scratch)
	output, err := demo.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "restored with the same value") || !strings.Contains(string(output), "eu-1 unjoined") {
		t.Fatalf("%v\n%s", err, output)
	}
	if _, missing := testbed.Server(string(testbed.PostgreSQL)); missing == nil && !strings.Contains(string(output), "PostgreSQL refuses the login of orders_a") {
		t.Errorf("the demo does not end with a retired login:\n%s", output)
	}
	left, err := os.ReadDir(scratch)
	must(t, err)
	equal(t, "files left", len(left), 0)
}

func TestTheDemoCleansUpOnInterrupt(t *testing.T) {
	t.Parallel()
	scratch := t.TempDir()
	demo := exec.CommandContext(t.Context(), harness.Build(t, "./test/cmd/testbed"), "demo")
	demo.Env = append(os.Environ(), "TMPDIR="+scratch)
	output, err := demo.StdoutPipe()
	must(t, err)
	must(t, demo.Start())
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "== Generate") {
			must(t, demo.Process.Signal(os.Interrupt))
		}
	}
	_ = demo.Wait()
	equal(t, "exit code", demo.ProcessState.ExitCode(), 130)
	left, err := os.ReadDir(scratch)
	must(t, err)
	equal(t, "files left", len(left), 0)
}
