package cli_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/app/check"
	"keyward.dev/keyward/internal/cli"
	"keyward.dev/keyward/test/guide"
)

func runCheck(t *testing.T, args ...string) (code int, output string) {
	t.Helper()
	var out strings.Builder
	code = cli.Main(t.Context(), cli.Environment{Args: append([]string{"check"}, args...), Stdout: &out, Stderr: &out, Clock: clock.RealClock{}})
	return code, out.String()
}

func textOfFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func saveManifest(t *testing.T, folder, name, text string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCheckFindsWhatEachLineSaysAndNothingElse(t *testing.T) {
	const folder = "testdata/check"
	_, output := runCheck(t, "-o", "json", "-f", folder)
	var report check.Report
	if err := json.Unmarshal([]byte(output), &report); err != nil {
		t.Fatalf("%v in %s", err, output)
	}
	expectation := regexp.MustCompile(`\S # (error|warning): (.*)`)
	for _, file := range []string{folder + "/live.yaml", folder + "/offline.yaml"} {
		for i, line := range strings.Split(textOfFile(t, file), "\n") {
			want := expectation.FindStringSubmatch(line)
			if want == nil {
				continue
			}
			found := slices.IndexFunc(report.Findings, func(f check.Finding) bool {
				return f.File == file && f.Line == i+1 && string(f.Severity) == want[1] && strings.Contains(f.Message, want[2])
			})
			if found < 0 {
				t.Errorf("%s:%d lacks the %s %q", file, i+1, want[1], want[2])
				continue
			}
			report.Findings = slices.Delete(report.Findings, found, found+1)
		}
	}
	for _, f := range report.Findings {
		t.Errorf("%s:%d has the unexpected %s %q", f.File, f.Line, f.Severity, f.Message)
	}
}

var yamlBlock = regexp.MustCompile("(?ms)^```yaml\n(.*?)^```")

func TestCheckPassesTheExamplesAndTheDocs(t *testing.T) {
	folder, pages := t.TempDir(), []string{"README.md"}
	err := fs.WalkDir(os.DirFS("../.."), "docs", func(path string, _ fs.DirEntry, err error) error {
		// The guide to this command has faults on purpose.
		if strings.HasSuffix(path, ".md") && path != "docs/guides/check.md" {
			pages = append(pages, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	wholeObject, saved := regexp.MustCompile(`(?m)^apiVersion: `), 0
	for _, page := range pages {
		for i, block := range yamlBlock.FindAllStringSubmatch(textOfFile(t, "../../"+page), -1) {
			if wholeObject.MatchString(block[1]) {
				saveManifest(t, folder, fmt.Sprintf("%s.%d.yaml", strings.ReplaceAll(page, "/", "_"), i), block[1])
				saved++
			}
		}
	}
	if code, output := runCheck(t, "-f", "../../examples", "-f", folder); code != 0 || saved == 0 {
		t.Errorf("exit %d, with %d manifests from the docs:\n%s", code, saved, output)
	}
}

func TestTheGuideToCheck(t *testing.T) {
	page, folder := textOfFile(t, "../../docs/guides/check.md"), t.TempDir()
	saveManifest(t, folder, "db.yaml", yamlBlock.FindStringSubmatch(page)[1])
	t.Chdir(folder)
	steps := guide.Steps(page)
	for _, step := range steps {
		if _, output := runCheck(t, strings.Fields(step.Command)[2:]...); !guide.Agrees(output, step.Output) {
			t.Errorf("%s printed:\n%s\nThe page has:\n%s", step.Command, output, step.Output)
		}
	}
	if len(steps) == 0 {
		t.Error("the page has no command")
	}
}

func TestCheckExitsWithItsVerdictAndShowsNoValue(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nstringData: {a: hunter2}\nmetadata:\n  name: a\n  annotations:\n    "
	const account = "apiVersion: keyward.dev/v1alpha1\nkind: ManagedSecret\nmetadata: {name: a}\nspec:\n values:\n  a:\n   account:\n    redis:\n     user: a\n     admin: {name: a}\n     address: "
	const version = "apiVersion: secretmanager.cnrm.cloud.google.com/v1beta1\nkind: SecretManagerSecretVersion\nmetadata: {name: a}\nspec:\n  secretRef: {name: a}\n  "
	for _, c := range []struct {
		text, flag string
		want       int
	}{
		{secret + "keyward.dev/fill-from: a/b", "--strict", 0},
		{secret + "keyward.dev/fill-form: a/b", "-R", 0},
		{secret + "keyward.dev/fill-form: a/b", "--strict", 1},
		{secret + "a: *hunter2", "-R", 1},
		{version + "secretData: hunter2", "-R", 1},
		{version + "secretData: {value: [hunter2]}", "-ojson", 1},
		{version + "secretData: {value: hunter2}\n  isSecretDataBase64: true", "-R", 1},
		{account + "postgres://db/app?password=hunter2", "-R", 1},
		{account + "host=db password=hunter2", "-R", 1},
		{"# A command that failed has printed nothing.", "-R", 2},
		{secret, "-fabsent.yaml", 2},
		{secret, "--nonsense", 2},
	} {
		code, output := runCheck(t, c.flag, "-f", saveManifest(t, t.TempDir(), "a.yaml", c.text))
		if code != c.want || strings.Contains(output, "hunter2") {
			t.Errorf("%s with %s: exit %d, want %d and no value:\n%s", c.text, c.flag, code, c.want, output)
		}
	}
}
