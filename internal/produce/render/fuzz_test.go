package render

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"text/template/parse"
)

func FuzzDocuments(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,1.0,1e3,"0123",null,true],"b":{"yes":" s3cr3t\n"}}`, "a: &a {b: s3cr3t}\nc: {<<: *a, d: 1_000}\n", "a: &a [*a]", "a: *s3cr3t",
		"s3cr3t: 1\ns3cr3t: 2", "---\n---\n- |\n  a\n\n- '<<'", "%TAG ! s3cr3t\n---\na", "\ufeff[]",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, read := range []func(string) (any, error){fromJSON, fromYAML} {
			document, err := read(text)
			if err != nil {
				if strings.Contains(err.Error(), "s3cr") {
					t.Errorf("the error quotes the document: %v", err)
				}
				continue
			}
			if _, err := measure(reflect.ValueOf([]any{document})); err != nil {
				continue // A template may not write it.
			}
			written, err := toYAML(document)
			if err != nil {
				t.Fatalf("%#v cannot be written: %v", document, err)
			}
			// A number that YAML cannot hold comes back as its digits in a string.
			if again, err := fromYAML(written); err != nil || fmt.Sprint(again) != fmt.Sprint(document) {
				t.Errorf("%#v is written as %q, and read back as %#v, %v", document, written, again, err)
			}
		}
	})
}

// depthOf is how deeply the parser has recursed for a node, in blocks and parentheses.
func depthOf(node parse.Node) (depth int) {
	deepest := func(nodes ...parse.Node) (most int) {
		for _, child := range nodes {
			most = max(most, depthOf(child))
		}
		return most
	}
	block := func(b parse.BranchNode) int { return 1 + deepest(b.Pipe, b.List, b.ElseList) }
	switch node := node.(type) {
	case *parse.ListNode:
		if node != nil {
			return deepest(node.Nodes...)
		}
	case *parse.IfNode:
		return block(node.BranchNode)
	case *parse.WithNode:
		return block(node.BranchNode)
	case *parse.RangeNode:
		return block(node.BranchNode)
	case *parse.ActionNode:
		return depthOf(node.Pipe)
	case *parse.PipeNode:
		for _, command := range node.Cmds {
			for _, argument := range command.Args {
				if inner, isInParentheses := argument.(*parse.PipeNode); isInParentheses {
					depth = max(depth, 1+depthOf(inner))
				}
			}
		}
	}
	return depth
}

// FuzzNestingLimit looks for a spelling that Go's parser nests, and that the count before it overlooks.
func FuzzNestingLimit(f *testing.F) {
	f.Add("", "{{if 1}}", "", "{{end}}", "")
	f.Add("{{ ", "(", "1", ")", " }}")
	f.Add("{{if 1}}", "{{else if 1}}", "", "", "{{end}}")
	f.Add("{{/* \" */}}", "{{- with `}}` -}}", "x", "{{- end -}}", "")
	f.Add(`{{ '"' }}`, "{{range$}}", "", "{{end}}", "")
	f.Add("", "{{if 1}}{{$end := .end}}", "", "{{end}}", "")
	f.Fuzz(func(t *testing.T, first, open, inner, closing, last string) {
		source := first + strings.Repeat(open, maxDepth+1) + inner + strings.Repeat(closing, maxDepth+1) + last
		if len(open)+len(closing) > 100 || new(complexity).add(source) != nil {
			return
		}
		tree := parse.New(mainTree)
		tree.Mode = parse.SkipFuncCheck
		if _, err := tree.Parse(source, "", "", map[string]*parse.Tree{}); err == nil && depthOf(tree.Root) > maxDepth {
			t.Errorf("a template that nests %d deep is let through", depthOf(tree.Root))
		}
	})
}

func FuzzKeptCertificate(f *testing.F) {
	for _, seed := range []string{"5 2\nabcd", "0 9\nab", "1 -1\n", "x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		kept, isValid := decodeCertificate(text)
		if again, _ := decodeCertificate(kept.encode()); again != kept || !isValid && kept != (keptCertificate{}) {
			t.Errorf("%+v is read back as %+v", kept, again)
		}
	})
}
