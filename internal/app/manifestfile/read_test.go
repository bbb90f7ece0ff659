package manifestfile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const secret = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\n"

func read(t *testing.T, text string) *Set {
	t.Helper()
	set, err := Read([]string{Stdin}, strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func summary(set *Set) (lines []string) {
	for _, o := range set.Objects {
		lines = append(lines, fmt.Sprintf("%s/%s:%d", o.GetKind(), o.GetName(), o.Position.Line))
	}
	return lines
}

func TestEachFormGivesItsObjectsAndLines(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(secret)
	const asJSON = `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a"},"x":"\ud83d\ude00"}`
	for name, c := range map[string]struct{ text, want string }{
		"helm":       {"---\n# Source: a\n---\n# Source: b\n" + secret + "--- # next\n" + secret + "...\n", "Secret/a:5 Secret/a:10"},
		"windows":    {"\ufeff" + strings.ReplaceAll(secret+"---\n"+secret, "\n", "\r\n"), "Secret/a:1 Secret/a:6"},
		"joined":     {secret + "---\n\ufeff" + secret, "Secret/a:1 Secret/a:6"},
		"powershell": {utf16, "Secret/a:1"},
		"jq":         {"\n" + asJSON + "\n\t" + asJSON + "\n", "Secret/a:2 Secret/a:3"},
		"flow":       {"{apiVersion: v1, kind: Secret, metadata: {name: a}}", "Secret/a:1"},
		"list":       {`{"apiVersion":"v1","kind":"List","items":[` + "\n\n\n" + asJSON + ",\n" + asJSON + "]}", "Secret/a:4 Secret/a:5"},
		"typed list": {"apiVersion: v1\nkind: SecretList\nitems:\n- metadata: {name: a}", "Secret/a:4"},
		"empty list": {"apiVersion: v1\nkind: List\nitems: []", ""},
	} {
		set := read(t, c.text)
		if got := strings.Join(summary(set), " "); got != c.want || set.Err() != nil {
			t.Errorf("%s: got %q and %v, want %q", name, got, set.Err(), c.want)
		}
	}
}

func TestAFaultHasItsLineAndRemedyAndNoValue(t *testing.T) {
	bomb := "a0: &a0 [hunter2]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
	}
	for text, want := range map[string]string{
		"stringData:\n  p: *hunter2":           ":6: a value that begins with *",
		"stringData:\n  p: !!int hunter2":      ":1: a key or value",
		"stringData:\n  ~: hunter2":            ":1: a key or value",
		"stringData:\n  p: {{ hunter2 }}":      ":6: YAML reads this as a map",
		"stringData:\n\tp: hunter2":            "not with tabs",
		"stringData:\n  p: hunter2\xff":        ":6: this is not UTF-8",
		"stringData:\n  p: hunter2: x":         ":6: this is not valid YAML",
		"...\nhunter2: x":                      "more text follows",
		"---\nhunter2":                         ":6: this is not a Kubernetes object",
		"---\nkind: Secret\nmetadata: hunter2": ":6: the object has no apiVersion",
		"x: hunter2\r---\rx: 1":                "carriage return",
		"x: hunter2\n```":                      "Markdown",
		"x: &hunter2 [*hunter2]":               "aliases",
		bomb:                                   "aliases",
	} {
		set := read(t, secret+text+"\n---\n"+secret)
		got := fmt.Sprint(set.Err())
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") || len(set.Objects) == 0 {
			t.Errorf("%.40q: got %d objects and %s, want %s", text, len(set.Objects), got, want)
		}
	}
}

func TestFieldsAreFoundByPath(t *testing.T) {
	object := read(t, "---\n"+secret+"  annotations:\n    a: x\n    a.b/c: x\nspec:\n  list:\n  - k: 1\n  - k: 2\n    k: yes\n").Objects[0]
	for path, want := range map[string]int{
		"metadata.annotations[a.b/c]": 8, "metadata.annotations.a.b/c": 8, "spec.list[0].k": 11, "spec.list[7]": 10, "spec.none": 9, "none": 2,
	} {
		if got, _ := object.PositionOf(path); got.Line != want {
			t.Errorf("%s is on line %d, want %d", path, got.Line, want)
		}
	}
	if want := []Duplicate{{Position{StdinName, 13}, "spec.list[1].k", 12}}; !slices.Equal(object.Duplicates, want) {
		t.Errorf("got the duplicates %v, want %v", object.Duplicates, want)
	}
}

func TestAFolderGivesOnlyItsManifests(t *testing.T) {
	folder := t.TempDir()
	for name, text := range map[string]string{
		"a.yaml": secret, "deep/b.YML": secret, ".git/c.yaml": secret, "notes.txt": "{", "values.yaml": "replicas: 1", "Chart.yaml": "apiVersion: v2",
	} {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	set, err := Read([]string{folder, filepath.Join(folder, "a.yaml")}, nil)
	if err != nil || set.Err() != nil || len(set.Objects) != 2 {
		t.Fatalf("got %+v and %v, want two objects", set, err)
	}
	if _, err := Read([]string{filepath.Join(folder, "none")}, nil); err == nil {
		t.Error("a missing file was read as an empty one")
	}
}

func TestALargeDocumentIsRefused(t *testing.T) {
	for _, text := range []string{strings.Repeat("x", maxDocumentBytes), "[" + strings.Repeat("1,", maxNodes) + "]"} {
		if got := fmt.Sprint(read(t, secret+"x: "+text).Err()); !strings.Contains(got, "split it") {
			t.Errorf("got %s", got)
		}
	}
}
