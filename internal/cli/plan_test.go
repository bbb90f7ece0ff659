package cli

import (
	"io"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/app/manifestfile"
)

func TestAPlanStopsWaitingForInputThatNeverEnds(t *testing.T) {
	stdin := []string{manifestfile.Stdin}
	for flag, f := range map[string]*planFlags{"-f": {apply: stdin}, "--delete": {remove: stdin}} {
		silent, writer := io.Pipe()
		f.timeout = time.Millisecond
		if _, err := f.makePlan(t.Context(), Environment{}, silent); err == nil || !strings.Contains(err.Error(), "stopped waiting") {
			t.Errorf("with %s, got %v", flag, err)
		}
		_ = writer.Close()
	}
}
