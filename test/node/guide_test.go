package node_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"keyward.dev/keyward/test/guide"
)

// It runs alone, because the guide shows the status of all namespaces.
func TestTheRotationGuideRefusesNoRequest(t *testing.T) {
	e := prepareExample(t, "")
	page, err := os.ReadFile(filepath.Join(e.server.Root, "docs", "guides", "rotate.md"))
	must(t, err)
	for _, step := range guide.Steps(string(page)) {
		if strings.HasPrefix(step.Command, "keyward rotate") {
			e.awaitSettled()
		}
		follow := func() error {
			got, err := e.server.Shell(t.Context(), step.Command)
			if err != nil || !guide.Agrees(got, step.Output) {
				return errors.Join(err, fmt.Errorf("%s printed:\n%s", step.Command, got))
			}
			return nil
		}
		if step.OnlyReads() {
			e.server.await(follow)
		} else {
			must(t, follow())
		}
	}
	e.expectCleanRotation()
}
