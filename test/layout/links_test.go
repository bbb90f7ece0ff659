package layout

import (
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

const index = "docs/README.md"

func TestEveryLinkResolvesAndEveryPageIsReachable(t *testing.T) {
	for _, fault := range linkFaults(t, os.DirFS("../..")) {
		t.Error(fault)
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	got := linkFaults(t, fstest.MapFS{
		index:            {Data: []byte("[a](a.md#a-keys-name) [again](a.md#a-keys-name-1) [web](https://example.test/x.md) `[code](none.md)`\n\n[gone](gone.md) [heading](a.md#gone)")},
		"docs/a.md":      {Data: []byte("# A `key`'s name\n\n## A key's name\n\n| Table |\n|---|\n| [next](next/b.md) |")},
		"docs/next/b.md": {Data: []byte("[folder](../next)")},
		"docs/lost.md":   {Data: []byte("[a](a.md)")},
	})
	want := []string{
		"docs/README.md links to gone.md, which does not exist",
		"docs/README.md links to a.md#gone, but that page has no such heading",
		"docs/lost.md cannot be reached from docs/README.md",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// page has the relative links of a Markdown file, and the anchors of its headings.
type page struct {
	links   []*url.URL
	anchors map[string]bool
}

func linkFaults(t *testing.T, tree fs.FS) (faults []string) {
	t.Helper()
	pages := readPages(t, tree)
	names := slices.Sorted(maps.Keys(pages))
	for _, name := range names {
		for _, link := range pages[name].links {
			target := targetOf(name, link)
			linked, isPage := pages[target]
			if _, err := fs.Stat(tree, target); err != nil {
				faults = append(faults, fmt.Sprintf("%s links to %s, which does not exist", name, link))
			} else if isPage && link.Fragment != "" && !linked.anchors[link.Fragment] {
				faults = append(faults, fmt.Sprintf("%s links to %s, but that page has no such heading", name, link))
			}
		}
	}
	reached := map[string]bool{}
	visit(pages, index, reached)
	for _, name := range names {
		if strings.HasPrefix(name, "docs/") && !reached[name] {
			faults = append(faults, fmt.Sprintf("%s cannot be reached from %s", name, index))
		}
	}
	return faults
}

func visit(pages map[string]page, name string, reached map[string]bool) {
	if reached[name] {
		return
	}
	reached[name] = true
	for _, link := range pages[name].links {
		visit(pages, targetOf(name, link), reached)
	}
}

func targetOf(from string, link *url.URL) string {
	if link.Path == "" {
		return from
	}
	return path.Join(path.Dir(from), link.Path)
}

// readPages leaves out what is built or hidden, as that holds other projects' pages.
func readPages(t *testing.T, tree fs.FS) map[string]page {
	t.Helper()
	pages := map[string]page{}
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() && (hidden || name == "bin" || name == "dist") {
			return fs.SkipDir
		}
		if path.Ext(name) != ".md" {
			return nil
		}
		source, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		pages[name], err = parsePage(source)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

func parsePage(source []byte) (page, error) {
	parsed := page{anchors: map[string]bool{}}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	err := ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			parsed.addHeading(string(node.Lines().Value(source)))
		case *ast.Link:
			return ast.WalkContinue, parsed.addLink(string(node.Destination))
		case *ast.Image:
			return ast.WalkContinue, parsed.addLink(string(node.Destination))
		}
		return ast.WalkContinue, nil
	})
	return parsed, err
}

func (p *page) addLink(destination string) error {
	link, err := url.Parse(destination)
	if err == nil && link.Scheme == "" {
		p.links = append(p.links, link)
	}
	return err
}

// addHeading names the anchor as GitHub does, which numbers a heading that repeats.
func (p *page) addHeading(heading string) {
	plain := strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-', r == '_', unicode.IsLetter(r), unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
	anchor := plain
	for n := 1; p.anchors[anchor]; n++ {
		anchor = fmt.Sprintf("%s-%d", plain, n)
	}
	p.anchors[anchor] = true
}
