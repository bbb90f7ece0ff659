package render

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
)

// The guards are added to the parsed tree, so a template cannot name them.
const (
	treeName        = "line"
	guardRangeName  = "_range"
	guardOutputName = "_output"
)

// goTemplate is a Text in the syntax of text/template.
type goTemplate struct {
	source string
	tree   *parse.Tree
	nodes  int
	// words is every field name and string in it; usesAll is set if it hands the
	// whole scope to something.
	words   sets.Set[string]
	usesAll bool
	// everyday names those of the everyday functions that it calls. Only these are bound to a run, as that takes time.
	everyday sets.Set[string]
}

// functionNames is for the parser, which needs no more than the names.
var functionNames = func() template.FuncMap {
	all := (&run{}).functions()
	for name := range everyday {
		all[name] = func() string { return "" }
	}
	return all
}()

// Parse reads a Go template for each key. The error is a problem.
func Parse[S ~string](sources map[string]S) (Template, error) {
	t := make(Template, len(sources))
	keys := slices.Sorted(maps.Keys(sources))
	var total complexity
	for _, key := range keys {
		if err := total.add(string(sources[key])); err != nil {
			return nil, inKey(key, err)
		}
	}
	for _, key := range keys {
		text, err := parseGo(string(sources[key]))
		if err != nil {
			return nil, inKey(key, err)
		}
		t[key] = text
	}
	return t, nil
}

func parseGo(source string) (*goTemplate, error) {
	parsed, err := template.New(treeName).Funcs(functionNames).Parse(source)
	if err != nil {
		return nil, errors.New(strings.Replace(strings.TrimPrefix(err.Error(), "template: "), treeName+":", "line ", 1) + syntaxRemedy(err.Error(), source, false))
	}
	if len(parsed.Templates()) > 1 {
		return nil, errNested
	}
	t := &goTemplate{source: source, tree: parsed.Tree, words: sets.New[string](), everyday: sets.New[string]()}
	t.nodes, err = t.guard(parsed.Root)
	if err != nil {
		return nil, err
	}
	return t, nil
}

var errNested = errors.New("define, block and template are not available")

// guard adds the guards below node, notes the words there, and counts the nodes.
func (t *goTemplate) guard(node parse.Node) (count int, err error) {
	var children []parse.Node
	switch n := node.(type) {
	case *parse.TemplateNode:
		return 0, errNested
	case *parse.ListNode:
		if n != nil {
			children = n.Nodes
		}
	case *parse.ActionNode:
		children = []parse.Node{n.Pipe}
		if len(n.Pipe.Decl) == 0 {
			defer t.pipeInto(n.Pipe, guardOutputName)
		}
	case *parse.IfNode:
		children = []parse.Node{n.Pipe, n.List, n.ElseList}
	case *parse.WithNode:
		children = []parse.Node{n.Pipe, n.List, n.ElseList}
	case *parse.RangeNode:
		children = []parse.Node{n.Pipe, n.List, n.ElseList}
		defer func() {
			t.pipeInto(n.Pipe, guardRangeName, &parse.NumberNode{NodeType: parse.NodeNumber, IsInt: true, Int64: int64(count), Text: strconv.Itoa(count)})
		}()
	case *parse.PipeNode:
		for _, command := range n.Cmds {
			children = append(children, withoutIndexedDot(command.Args)...)
		}
	case *parse.ChainNode:
		children = []parse.Node{n.Node}
		t.words.Insert(n.Field...)
	case *parse.FieldNode:
		t.words.Insert(n.Ident...)
	case *parse.VariableNode:
		t.words.Insert(n.Ident...)
		t.usesAll = t.usesAll || slices.Equal(n.Ident, []string{"$"})
	case *parse.IdentifierNode:
		if _, isEveryday := everyday[n.Ident]; isEveryday {
			t.everyday.Insert(n.Ident)
		}
	case *parse.StringNode:
		t.words.Insert(n.Text)
	case *parse.DotNode:
		t.usesAll = true
	}
	count = 1
	for _, child := range children {
		below, err := t.guard(child)
		if err != nil {
			return 0, err
		}
		count += below
	}
	return count, nil
}

// withoutIndexedDot drops the dot from `index . "name"`, which uses one value and not all.
func withoutIndexedDot(args []parse.Node) []parse.Node {
	if len(args) >= 3 && isIndex(args[0]) && args[1].Type() == parse.NodeDot && args[2].Type() == parse.NodeString {
		return args[2:]
	}
	return args
}

func isIndex(node parse.Node) bool {
	function, ok := node.(*parse.IdentifierNode)
	return ok && function.Ident == "index"
}

func (t *goTemplate) pipeInto(pipe *parse.PipeNode, function string, args ...parse.Node) {
	name := parse.NewIdentifier(function).SetTree(t.tree).SetPos(pipe.Pos)
	pipe.Cmds = append(pipe.Cmds, &parse.CommandNode{NodeType: parse.NodeCommand, Pos: pipe.Pos, Args: append([]parse.Node{name}, args...)})
}

func (t *goTemplate) Uses(name string) bool { return t.usesAll || t.words.Has(name) }

func (t *goTemplate) String() string { return t.source }

func (t *goTemplate) render(run *run) (string, error) {
	if err := run.step(1, t.nodes); err != nil {
		return "", err
	}
	executable, err := t.executableFor(run)
	if err != nil {
		return "", err
	}
	var output boundedOutput
	run.held = 0
	err = executable.Execute(&output, run.scope())
	run.written += output.text.Len()
	if err != nil {
		return "", withoutValues(err, run.scope())
	}
	return output.text.String(), nil
}

// executableFor binds the functions to run once, as a recovery renders a key many times.
func (t *goTemplate) executableFor(run *run) (*template.Template, error) {
	if executable := run.executables[t]; executable != nil {
		return executable, nil
	}
	functions := run.functions()
	functions[guardRangeName] = run.guardRange
	functions[guardOutputName] = guardOutput
	for name := range t.everyday {
		functions[name] = run.everydayFunction(name)
	}
	executable, err := template.New(treeName).Option("missingkey=error").Funcs(functions).AddParseTree(treeName, t.tree)
	run.executables[t] = executable
	return executable, err
}

var (
	// An execution error reads: template: line:3:7: executing "line" at <.x>: cause
	execError = regexp.MustCompile(`(?s)^template: ` + treeName + `:(\d+):\d+: executing "` + treeName + `" at <(.*?)>: (.*)$`)
	// These causes name only what the template itself says, and types.
	missingName = regexp.MustCompile(`^map has no entry for key ("[^"]*")$`)
	safeCause   = regexp.MustCompile(`^(can't evaluate field \w+ in type [\w .{}]+|wrong number of args for \w+: want [\w ]+ got \d+|wrong type for value; expected [\w.]+; got [\w.]+)$`)
)

// withoutValues rewrites an execution error, since some of text/template's
// quote the data at fault.
func withoutValues(err error, dot scope) error {
	if problem.Is(err, problem.TooLarge) {
		return errTooLarge
	}
	found := execError.FindStringSubmatch(err.Error())
	if found == nil {
		return errors.New("it cannot be evaluated")
	}
	line, expression, cause := found[1], found[2], found[3]
	if safe, ok := errors.AsType[safeError](err); ok {
		cause = safe.Error()
	} else if name := missingName.FindStringSubmatch(cause); name != nil {
		cause = dot.explainMissing(expression, name[1])
	} else if safeCause.MatchString(cause) {
		cause += dot.remedyForPartOfText(expression)
	} else {
		cause = "its arguments are of the wrong kind or out of range"
	}
	if strings.HasPrefix(expression, guardOutputName) || strings.HasPrefix(expression, guardRangeName) {
		return fmt.Errorf("line %s: %s", line, cause)
	}
	return fmt.Errorf("line %s, at %.80s: %s", line, expression, cause)
}

func (s scope) names() []string { return slices.Sorted(maps.Keys(s)) }
