package manifestfile

import (
	"strings"
	"testing"
)

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		"apiVersion: v1\nkind: Secret\nstringData:\n  a: s3cr3t\n  a: |\n    b\n---\n# nothing\n",
		`{"apiVersion":"v1","kind":"SecretList","items":[{"data":{"a":"s3cr3t"}}]} {"kind":"List","apiVersion":"v1"}`,
		"a: &a [{apiVersion: v1, kind: Secret}]\napiVersion: v1\nkind: List\nitems: *a\n",
		"<<: {apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Secret}]}\n",
		"a: *s3cr3t\n", "a: !!int s3cr3t\n", "a: {{ s3cr3t }}\n", "a: &a [*a]\n", "\xff\xfea\x00", "a: b\r---\rc: d",
	} {
		f.Add(seed, "stringData.a")
	}
	f.Fuzz(func(t *testing.T, text, field string) {
		set, err := Read([]string{Stdin}, strings.NewReader(text))
		if err != nil {
			return
		}
		if faults := set.Err(); faults != nil && strings.Contains(faults.Error(), "s3cr") {
			t.Errorf("a fault quotes the file: %v", faults)
		}
		for _, object := range set.Objects {
			if object.GetKind() == "" || object.GetAPIVersion() == "" {
				t.Errorf("an object lacks its kind or version: %v", object.Object)
			}
			// A line has at least one byte, whichever of YAML's line breaks ends it.
			if position, _ := object.PositionOf(field); position.Line < 1 || position.Line > len(text) {
				t.Errorf("%q is said to be at %v", field, position)
			}
		}
	})
}
