package configconnector

import (
	"strings"
	"testing"
)

func FuzzAddress(f *testing.F) {
	for _, seed := range []string{"projects/p/secrets/s", "//secretmanager.googleapis.com/projects/12/secrets/s/versions/3", "projects/p/secrets/s/versions/latest"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		for _, a := range addresses(name) {
			if a.String() != strings.TrimPrefix(name, "//secretmanager.googleapis.com/") || !a.mayBe([]address{a}) {
				t.Errorf("%q is read as %s", name, a)
			}
		}
	})
}
