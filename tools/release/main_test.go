package main

import (
	"strings"
	"testing"
)

func TestBadArgumentsNameTheCause(t *testing.T) {
	// There is no image to push, so no case can get as far as a registry.
	for args, want := range map[string]string{
		"":                                      "usage:",
		"image extra":                           "usage:",
		"push":                                  "usage:",
		"push keyward:v1":                       "REGISTRY/REPOSITORY:TAG",
		"push registry.example.test/keyward":    "REGISTRY/REPOSITORY:TAG",
		"push registry.example.test/keyward:v1": "make image",
		"-version release/1 archives":           `the version "release/1"`,
		"-version= image":                       `the version ""`,
		"-source testdata archives":             "LICENSE",
	} {
		if _, err := release(t, t.TempDir(), strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", args, err, want)
		}
	}
}
