//go:build !linux

package controller

// releaseStartPages does something only on Linux, where the controller runs.
func releaseStartPages() {}
