package testbed

import (
	"runtime/debug"
	"slices"
)

// HasRaceDetector reports whether the tests were built with -race, as the controller that they start then is.
func HasRaceDetector() bool {
	build, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
