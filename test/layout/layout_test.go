// Package layout checks the tree against the tables of docs/architecture.md.
package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

const (
	module = "keyward.dev/keyward/"
	page   = "docs/architecture.md"
	// support is the layer that any package's tests may import.
	support = "support"
)

func TestTheTreeAndTheArchitectureAgree(t *testing.T) {
	for _, fault := range faultsOf(t, os.DirFS("../..")) {
		t.Errorf("%s; change the code, or %s", fault, page)
	}
}

func TestEachDisagreementIsFound(t *testing.T) {
	importing := func(dir string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte("package p\nimport _ " + strconv.Quote(module+dir))}
	}
	got := faultsOf(t, fstest.MapFS{
		page: {Data: []byte(strings.ReplaceAll(`
| Layer | May import |
|---|---|
| low | nothing |
| high | low, typo |
| support | anything |

| Package | Layer | Job |
|---|---|---|
| 'base', 'gone' | low | |
| 'plug/*' | high | |
| 'plug/fake', 'test/...' | support | |
| 'odd' | none | |
`, "'", "`"))},
		"base/up.go":           importing("plug/a"),
		"base/up_test.go":      importing("plug/a"),
		"base/own_test.go":     importing("base"),
		"base/testdata/x/x.go": importing("plug/a"),
		"plug/a/down.go":       importing("base"),
		"plug/a/fake.go":       importing("plug/fake"),
		"plug/a/fake_test.go":  importing("plug/fake"),
		"plug/b/aside.go":      importing("plug/a"),
		"plug/fake/any.go":     importing("plug/b"),
		"test/a/b/any.go":      importing("plug/b"),
		"odd/odd.go":           importing("odd"),
		"new/new.go":           importing("new"),
	})
	want := []string{
		"base/up.go imports plug/a, and low may not import high",
		"base/up_test.go imports plug/a, and low may not import high",
		"package new is not in the table",
		"plug/a/fake.go imports plug/fake, and high may not import support",
		"plug/b/aside.go imports plug/a, and high may not import high",
		"there is no layer none",
		"there is no layer typo",
		"there is no package gone",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// faultsOf returns, in order, each way in which a tree differs from its page.
func faultsOf(t *testing.T, tree fs.FS) []string {
	t.Helper()
	text, err := fs.ReadFile(tree, page)
	if err != nil {
		t.Fatal(err)
	}
	files, err := importsIn(tree)
	if err != nil {
		t.Fatal(err)
	}
	a := parse(string(text))
	faults, unused := a.unknownLayers(), maps.Clone(a.layers)
	for file, imports := range files {
		entry := a.entryOf(path.Dir(file))
		if delete(unused, entry); entry == "" {
			faults = append(faults, "package "+path.Dir(file)+" is not in the table")
			continue
		}
		for _, dir := range imports {
			from, to := a.layers[entry], a.layers[a.entryOf(dir)]
			exempt := dir == path.Dir(file) || to == support && strings.HasSuffix(file, "_test.go")
			if !exempt && to != "" && !a.allows(from, to) {
				faults = append(faults, file+" imports "+dir+", and "+from+" may not import "+to)
			}
		}
	}
	for entry := range unused {
		faults = append(faults, "there is no package "+entry)
	}
	return slices.Compact(slices.Sorted(slices.Values(faults)))
}

// architecture is the page's two tables.
type architecture struct {
	// layers is by a package's directory, or by a pattern for several.
	layers    map[string]string
	mayImport map[string][]string
}

var codeSpan = regexp.MustCompile("`([^`]+)`")

func parse(text string) architecture {
	a := architecture{map[string]string{}, map[string][]string{}}
	for _, row := range rowsUnder("| Layer | May import |", text) {
		a.mayImport[row[0]] = strings.Split(row[1], ", ")
	}
	for _, row := range rowsUnder("| Package | Layer | Job |", text) {
		for _, span := range codeSpan.FindAllStringSubmatch(row[0], -1) {
			a.layers[span[1]] = row[1]
		}
	}
	return a
}

func rowsUnder(head, text string) (rows [][]string) {
	_, table, _ := strings.Cut(text, head+"\n")
	table, _, _ = strings.Cut(table, "\n\n")
	for line := range strings.Lines(table) {
		if cells := strings.Split(strings.Trim(line, "| \n"), " | "); len(cells) > 1 {
			rows = append(rows, cells)
		}
	}
	return rows
}

// entryOf prefers a package's own entry to a pattern. It is empty if there is neither.
func (a architecture) entryOf(dir string) string {
	entries := []string{dir, path.Dir(dir) + "/*"}
	for above := dir; above != "."; above = path.Dir(above) {
		entries = append(entries, above+"/...")
	}
	for _, entry := range entries {
		if a.layers[entry] != "" {
			return entry
		}
	}
	return ""
}

func (a architecture) allows(from, to string) bool {
	return slices.Contains(a.mayImport[from], to) || slices.Contains(a.mayImport[from], "anything")
}

func (a architecture) unknownLayers() (faults []string) {
	named := slices.Concat(slices.Collect(maps.Values(a.mayImport))...)
	for _, layer := range slices.AppendSeq(named, maps.Values(a.layers)) {
		if a.mayImport[layer] == nil && layer != "nothing" && layer != "anything" {
			faults = append(faults, "there is no layer "+layer)
		}
	}
	return faults
}

// importsIn returns, for each Go file, the directories of the module that it imports.
// Unlike `go list`, it sees the files of every platform and of the nested modules.
func importsIn(tree fs.FS) (map[string][]string, error) {
	files := map[string][]string{}
	return files, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (name == "bin" || name == "dist" || name == "vendor" || entry.Name() == "testdata" || name != "." && entry.Name()[0] == '.'):
			return fs.SkipDir
		case entry.IsDir() || path.Ext(name) != ".go":
			return nil
		}
		source, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		files[name] = nil
		for _, spec := range file.Imports {
			if dir, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ours {
				files[name] = append(files[name], dir)
			}
		}
		return nil
	})
}
