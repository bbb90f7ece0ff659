// Package layout checks that each package imports only from the folders below its own.
package layout

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

const module = "keyward.dev/keyward/"

// layers lists the folders from the bottom up. A package may import from its own
// folder and from lower layers. Folders that share a layer do not import each other.
var layers = [][]string{
	{"internal/base"},
	{"internal/kube"},
	{"internal/cloud"},
	{"internal/store"},
	{"internal/produce", "internal/deliver", "internal/rollout", "internal/member"},
	{"internal/dialect"},
	{"internal/app"},
	{"internal/cli"},
	{"cmd"},
	{"test", "tools"},
}

// anyLayer holds types and files only, and imports nothing else of ours.
var anyLayer = []string{"api", "deploy"}

// plugins are the folders whose packages, one for each tool or vendor, do not import each other.
// The values are the packages there that are shared.
var plugins = map[string][]string{
	"internal/dialect": {"connect", "consent"},
	"internal/store":   {"pool", "storetest"},
}

func TestImportsFollowTheLayers(t *testing.T) {
	for _, fault := range faultsOf(t, os.DirFS("../..")) {
		t.Errorf("%s; see docs/development/architecture.md", fault)
	}
}

func TestEachKindOfFaultIsFound(t *testing.T) {
	importing := func(dir string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte("package p\nimport _ " + strconv.Quote(module+dir))}
	}
	got := faultsOf(t, fstest.MapFS{
		"api/v1/up.go":                    importing("internal/base/glob"),
		"internal/base/glob/up.go":        importing("internal/kube"),
		"internal/deliver/aside.go":       importing("internal/produce/ledger"),
		"internal/deliver/compat.go":      importing("api/compat/tool"),
		"internal/deliver/down.go":        importing("internal/kube/owned"),
		"internal/deliver/harness.go":     importing("test/released"),
		"internal/deliver/own.go":         importing("internal/deliver/plan"),
		"internal/deliver/pinned_test.go": importing("test/released"),
		"internal/dialect/a/aside.go":     importing("internal/dialect/b"),
		"internal/dialect/a/host.go":      importing("internal/dialect"),
		"internal/dialect/a/shared.go":    importing("internal/dialect/consent"),
		"internal/dialect/host.go":        importing("internal/dialect/a"),
		"internal/kube/testdata/x/x.go":   importing("internal/cli"),
		"internal/new/new.go":             importing("api/v1"),
	})
	want := []string{
		"api/v1/up.go may not import internal/base/glob",
		"internal/base/glob/up.go may not import internal/kube",
		"internal/deliver/aside.go may not import internal/produce/ledger",
		"internal/deliver/compat.go may not import api/compat/tool",
		"internal/deliver/harness.go may not import test/released",
		"internal/dialect/a/aside.go may not import internal/dialect/b",
		"internal/dialect/host.go may not import internal/dialect/a",
		"internal/new/new.go is in no layer",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// faultsOf returns, in order, each import of a tree that breaks a rule.
func faultsOf(t *testing.T, tree fs.FS) (faults []string) {
	t.Helper()
	files, err := importsIn(tree)
	if err != nil {
		t.Fatal(err)
	}
	for file, imports := range files {
		if folder, _ := layerOf(path.Dir(file)); folder == "" {
			faults = append(faults, file+" is in no layer")
			continue
		}
		for _, imported := range imports {
			isTestSupport := strings.HasSuffix(file, "_test.go") && isWithin(imported, "test")
			if !isTestSupport && !mayImport(path.Dir(file), imported) {
				faults = append(faults, file+" may not import "+imported)
			}
		}
	}
	slices.Sort(faults)
	return faults
}

func mayImport(from, to string) bool {
	fromFolder, fromLayer := layerOf(from)
	toFolder, toLayer := layerOf(to)
	// The engines know no dialect, so nothing below the dialects may know another tool's types.
	if _, dialects := layerOf("internal/dialect"); isWithin(to, "api/compat") && fromFolder != "api" && fromLayer < dialects {
		return false
	}
	if fromFolder != toFolder {
		return toLayer < fromLayer
	}
	plugin := pluginOf(toFolder, to)
	return plugin == "" || plugin == pluginOf(fromFolder, from)
}

// layerOf returns the folder that holds a package, and its height. The folder is empty if no layer has it.
func layerOf(dir string) (folder string, height int) {
	for height, folders := range append([][]string{anyLayer}, layers...) {
		for _, folder := range folders {
			if isWithin(dir, folder) {
				return folder, height
			}
		}
	}
	return "", 0
}

// pluginOf names the tool or vendor that a package belongs to, if any.
func pluginOf(folder, dir string) string {
	shared, hasPlugins := plugins[folder]
	name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(dir, folder), "/"), "/")
	if !hasPlugins || slices.Contains(shared, name) {
		return ""
	}
	return name
}

func isWithin(dir, folder string) bool { return strings.HasPrefix(dir+"/", folder+"/") }

// importsIn returns, for each Go file, the directories of the module that it imports.
// Unlike `go list`, it sees the files of every platform and of the nested modules.
func importsIn(tree fs.FS) (map[string][]string, error) {
	files := map[string][]string{}
	return files, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && isNotSource(name):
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

func isNotSource(dir string) bool {
	isHidden := dir != "." && path.Base(dir)[0] == '.'
	return isHidden || path.Base(dir) == "testdata" || slices.Contains([]string{"bin", "dist", "vendor"}, dir)
}
