package cli_test

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/cli"
)

func TestBadArgumentsOfBackupAndRestoreNameTheCause(t *testing.T) {
	for args, want := range map[string]string{
		"backup":                            "name one file",
		"backup out.age":                    "always encrypted",
		"backup out.age -r age1short":       "not a whole public key",
		"backup out.age -R testdata/absent": "testdata/absent",
		"backup out.age -R - --namespace=":  "--namespace",
		"restore in.age":                    "--identity",
		"restore - -i -":                    "only one file",
		"restore in.age -i key -o xml":      "--output",
	} {
		// No case may get as far as a cluster.
		if code, _, stderr := run(t, args+" --kubeconfig testdata/not-there"); code != 1 || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit %d, %q; want 1 and %q", args, code, stderr, want)
		}
	}
}

func TestABackupIsNotWrittenToATerminal(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it opens a pseudo-terminal as Linux does")
	}
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	var stderr strings.Builder
	args := strings.Fields("backup - -R testdata/absent --kubeconfig testdata/not-there")
	if code := cli.Main(t.Context(), cli.Environment{Args: args, Stdout: terminal, Stderr: &stderr}); code != 1 || !strings.Contains(stderr.String(), "is a terminal") {
		t.Errorf("exit %d, %q", code, &stderr)
	}
}
