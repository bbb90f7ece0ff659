package recovery

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/test/guide"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

// fileShell runs a line as a user would, in dir and against the test's cluster.
func fileShell(h *harness.Harness, dir, line string) (string, error) {
	path := []string{filepath.Dir(harness.Build(h.T, "./cmd/keyward")), os.Getenv("PATH"), harness.Path("bin/servers/bin")}
	cmd := exec.Command("bash", "-o", "pipefail", "-c", line)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "KUBECONFIG="+h.Kubeconfig(), "PATH="+strings.Join(path, string(os.PathListSeparator)))
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// runFileSteps returns what the last step printed.
func runFileSteps(h *harness.Harness, dir string, steps []guide.Step) (output string) {
	h.T.Helper()
	for _, step := range steps {
		var err error
		if output, err = fileShell(h, dir, step.Command); err != nil || !guide.Agrees(output, step.Output) {
			h.T.Fatalf("%s ended with %v, and printed:\n%s\nThe page has:\n%s", step.Command, err, output, step.Output)
		}
	}
	return output
}

func fileStepsOf(t *testing.T, page string) []guide.Step {
	text, err := os.ReadFile(harness.Path(page))
	must(t, err)
	return guide.Steps(string(text))
}

func TestTheExamplesOfTheBackupFileAndItsRefusals(t *testing.T) {
	testbed.NeedServer(t, "age")
	testbed.NeedServer(t, "jq")
	h := harness.Alone(t, "--compat=secretgen")
	h.Start("--compat=secretgen")
	const spec = "spec: {values: {password: {password: {}}}}"
	h.Namespace("shop")
	h.Object("managedsecret", "shop/db", spec)
	values := harness.DataOf(h.AwaitSecret("shop/db", nil))
	h.Settle()

	dir, steps := h.Dir(), fileStepsOf(t, "docs/guides/backup.md")
	saving, restoring := steps[:len(steps)-1], steps[len(steps)-1:]
	runFileSteps(h, dir, saving)
	printed := runFileSteps(h, dir, fileStepsOf(t, "docs/reference/backup-file.md"))
	equal(t, "the password as age and jq give it", printed, values["password"]+"\n")
	good, err := os.ReadFile(filepath.Join(dir, "keyward.age"))
	must(t, err)

	h.Delete("namespace", "shop")
	h.AwaitGone("namespace", "shop")
	refuses := func(line, cause string) {
		t.Helper()
		if output, err := fileShell(h, dir, line); err == nil || !strings.Contains(output, cause) {
			t.Errorf("%s ended with %v, and printed:\n%s\nwant a failure with %q", line, err, output, cause)
		}
	}
	refuses("age-keygen | keyward restore keyward.age -i - --create-namespaces", "none of the given keys opens it")
	refuses("head -c 900 keyward.age | keyward restore - -i key.txt --create-namespaces", "damaged or cut short")
	refuses("keyward restore keyward.age -i key.txt -n shopp", "nothing of namespace shopp")
	refuses("keyward backup keyward.age -R recipients.txt", "the cluster has no ledger")
	// This step expects to create the namespace and the ledger, so none of the above has.
	runFileSteps(h, dir, restoring)
	h.Object("managedsecret", "shop/db", spec)
	h.AwaitData("shop/db", values)

	// These ledgers are more than one page.
	h.Namespace("many")
	stored := h.Secret("shop/db.managedsecret.ledger")
	for i := range 120 {
		meta := metav1.ObjectMeta{Namespace: "many", Name: fmt.Sprintf("n%d.managedsecret.ledger", i)}
		must(t, h.Client().Create(t.Context(), &corev1.Secret{ObjectMeta: meta, Type: stored.Type, Data: stored.Data}))
	}
	h.Patch("secret", "many/n7.managedsecret.ledger", "stringData: {r1.value.password: damaged-by-hand}")
	refuses("keyward backup keyward.age -R recipients.txt", "many/n7.managedsecret.ledger cannot be read")
	refuses("keyward backup keyward.age -R recipients.txt --as nobody", "forbidden")
	refuses("keyward backup key.txt -R recipients.txt", "is not a backup")
	kept, err := os.ReadFile(filepath.Join(dir, "keyward.age"))
	must(t, err)
	equal(t, "whether the first backup is as it was", bytes.Equal(kept, good), true)
	runFileSteps(h, dir, []guide.Step{
		{Command: "ls -A | LC_ALL=C sort", Output: "key.txt\nkeyward.age\nrecipients.txt"},
		{Command: "keyward backup - -R recipients.txt --skip-damaged > rest.age", Output: "...\nWarning: Secret many/n7...\nSaved 120 ledgers of 2 namespaces."},
	})
	refuses("keyward restore rest.age -i key.txt", "In all: 120 unchanged, 1 blocked.")
}
