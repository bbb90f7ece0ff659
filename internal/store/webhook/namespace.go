package webhook

import (
	"maps"
	"slices"
	"strings"
	"text/template/parse"
)

// maxAnalysed bounds the parser's work. Real templates have a few hundred bytes.
const maxAnalysed = 16 << 10

// MayUseNamespace is false only if no template can get at .remoteRef.namespace. Namespaces can then share a client and its reads.
func (c Config) MayUseNamespace() bool {
	templates := append(slices.Collect(maps.Values(c.Headers)), c.URL, c.Body, c.JSONPath)
	size := 0
	for _, template := range templates {
		size += len(template)
	}
	return size > maxAnalysed || slices.ContainsFunc(templates, mayUseNamespace)
}

func mayUseNamespace(template string) bool {
	if !strings.Contains(template, "{{") {
		return false
	}
	tree := parse.New("")
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(template, "", "", map[string]*parse.Tree{}); err != nil {
		return true
	}
	return reachesNamespace(tree.Root)
}

// reachesNamespace is true for whatever it does not know, such as a bare dot, or a call of another template.
func reachesNamespace(node parse.Node) bool {
	switch n := node.(type) {
	case *parse.TextNode, *parse.IdentifierNode, *parse.StringNode, *parse.NumberNode, *parse.BoolNode, *parse.NilNode:
		return false
	case *parse.FieldNode:
		return namesNamespace(n.Ident)
	case *parse.VariableNode:
		// Any other variable has its value from a pipeline, which is judged where it is written.
		return n.Ident[0] == "$" && namesNamespace(n.Ident[1:])
	case *parse.ListNode:
		return n != nil && slices.ContainsFunc(n.Nodes, reachesNamespace)
	case *parse.ActionNode:
		return reachesNamespace(n.Pipe)
	case *parse.PipeNode:
		return slices.ContainsFunc(n.Cmds, func(command *parse.CommandNode) bool { return slices.ContainsFunc(command.Args, reachesNamespace) })
	case *parse.IfNode:
		return reachesNamespace(n.Pipe) || reachesNamespace(n.List) || reachesNamespace(n.ElseList)
	}
	return true
}

// namesNamespace reports whether a chain of fields leads to the namespace, or to a map that holds it.
func namesNamespace(fields []string) bool {
	return len(fields) == 0 || fields[0] == referenceVariable && (len(fields) == 1 || fields[1] == "namespace")
}
