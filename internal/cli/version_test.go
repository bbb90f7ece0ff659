package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/version"
)

func TestVersionLine(t *testing.T) {
	for want, build := range map[string]version.Build{
		"keyward v1.2.3 (go1.26.0, linux/arm64)":                             {},
		"keyward v1.2.3 (commit 0123456789ab, dirty, go1.26.0, linux/arm64)": {Commit: "0123456789abcdef", Dirty: true},
	} {
		build.Version, build.Go, build.Platform = "v1.2.3", "go1.26.0", "linux/arm64"
		if got := versionLine(build); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestVersionAsJSON(t *testing.T) {
	var out strings.Builder
	code := Main(t.Context(), Environment{Args: []string{"version", "-o", "json"}, Stdout: &out, Stderr: &out})
	var got version.Build
	if err := json.Unmarshal([]byte(out.String()), &got); code != 0 || err != nil || got != version.Current() {
		t.Errorf("exit %d, %v:\n%s", code, err, &out)
	}
}
