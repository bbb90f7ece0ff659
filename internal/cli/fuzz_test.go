package cli

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// FuzzKindName shows that an argument which is accepted names just what was typed, as one segment of a request's path.
func FuzzKindName(f *testing.F) {
	for _, seed := range []string{"db", "Secret/db", "cm.v1/db", "secrets.v1./db", "secret/../db", "secret/a/b", "/db", "secret/", "secret/a%2Fb", ".."} {
		f.Add(seed)
	}
	kinds := []schema.GroupVersionKind{secretKind, configMapKind}
	f.Fuzz(func(t *testing.T, argument string) {
		meant, name, err := parseKindName(argument, kinds)
		if err != nil {
			return
		}
		if faults := rest.IsValidPathSegmentName(name); name == "" || len(faults) > 0 {
			t.Errorf("%q gives the name %q: %v", argument, name, faults)
		}
		isBare := name == argument && slices.Equal(meant, kinds)
		isQualified := strings.HasSuffix(argument, "/"+name) && len(meant) == 1
		if !isBare && !isQualified {
			t.Errorf("%q gives the name %q, of the kinds %v", argument, name, meant)
		}
	})
}
