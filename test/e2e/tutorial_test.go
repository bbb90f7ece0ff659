package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"keyward.dev/keyward/test/guide"
	"keyward.dev/keyward/test/harness"
)

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

// TestTheTutorial types the page's commands into a cluster like the sandbox's.
// Nothing finishes a rollout there but the script that the page tells the reader to run.
func TestTheTutorial(t *testing.T) {
	h := harness.Alone(t, "--compat=all")
	h.Start(promptly)
	page, err := os.ReadFile(harness.Path("docs/tutorial.md"))
	must(t, err)
	checkThatExamplesHave(t, yamlBlock.FindAllStringSubmatch(string(page), -1))

	// The page writes into .sandbox, which in the real tree may be someone's running sandbox.
	clone := t.TempDir()
	must(t, os.Symlink(harness.Path("examples"), filepath.Join(clone, "examples")))
	must(t, os.Mkdir(filepath.Join(clone, ".sandbox"), 0o700))

	bin := installed(t, "keyward")
	steps := guide.Steps(string(page))
	if len(steps) < 20 {
		t.Fatalf("the tutorial has only %d steps", len(steps))
	}
	for _, step := range steps {
		h.Eventually(func() error {
			got, err := shell(h, bin, fmt.Sprintf("cd '%s' && %s", clone, step.Command))
			if err == nil && guide.Agrees(got, step.Output) {
				return nil
			}
			err = errors.Join(err, fmt.Errorf("%s printed:\n%s\nThe page has:\n%s", step.Command, got, step.Output))
			if !step.OnlyReads() {
				t.Fatal(err)
			}
			return err
		})
	}
}

// checkThatExamplesHave fails if the page shows YAML that is not in the files which it applies.
func checkThatExamplesHave(t *testing.T, blocks [][]string) {
	t.Helper()
	files, err := filepath.Glob(harness.Path("examples/tutorial/*.yaml"))
	must(t, err)
	var applied strings.Builder
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		applied.Write(text)
	}
	for _, block := range blocks {
		if !strings.Contains(applied.String(), block[1]) {
			t.Errorf("no file in examples/tutorial has:\n%s", block[1])
		}
	}
}
