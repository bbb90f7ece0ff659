package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"keyward.dev/keyward/test/harness"
)

func TestTheDemoRunsAndCleansUp(t *testing.T) {
	t.Parallel()
	scratch := t.TempDir()
	demo := exec.CommandContext(t.Context(), harness.Build(t, "./test/cmd/testbed"), "demo")
	demo.Env = append(os.Environ(), "TMPDIR="+scratch)
	output, err := demo.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "restored with the same value") {
		t.Fatalf("%v\n%s", err, output)
	}
	left, err := os.ReadDir(scratch)
	must(t, err)
	equal(t, "files left", len(left), 0)
}
