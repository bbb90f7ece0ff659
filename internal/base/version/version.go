// Package version says which build of Keyward is running.
package version

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"strings"
)

// release is set by tools/release, with the linker's -X flag.
var release string

// Build describes this program.
type Build struct {
	Version string `json:"version"`
	// Commit is empty if the source was not a clone.
	Commit string `json:"commit,omitempty"`
	// Dirty says that the clone had changes beyond Commit.
	Dirty    bool   `json:"dirty,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Current returns what a release stamped, or else what the go command did.
func Current() Build {
	build := Build{Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	var module string
	if info, ok := debug.ReadBuildInfo(); ok {
		// With nothing to go by, the go command says "(devel)".
		module = strings.Trim(info.Main.Version, "()")
		for _, setting := range info.Settings {
			switch setting.Key {
			case "vcs.revision":
				build.Commit = setting.Value
			case "vcs.modified":
				build.Dirty = setting.Value == "true"
			}
		}
	}
	build.Version = cmp.Or(release, module, "devel")
	return build
}
