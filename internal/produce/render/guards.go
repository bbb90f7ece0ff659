package render

import (
	"reflect"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"

	"keyward.dev/keyward/internal/base/problem"
)

// Loops, output, methods and Go's built-in functions do work that no function of ours sees.
// So calls to these guards are added to a Program's trees. A text cannot name them.
const (
	guardEnterName    = "_enter"
	guardLeaveName    = "_leave"
	guardDeclareName  = "_declare"
	guardComparedName = "_compared"
	guardIndexName    = "_index"
	guardMethodName   = "_method"
)

// builtIn has those of Go's functions that stay as they are, with the guard for their arguments if they need one.
var builtIn = map[string]string{
	"and": "", "or": "", "not": "", "len": "", "call": "",
	"index": guardIndexName,
	"eq":    guardComparedName, "ne": guardComparedName,
	"lt": guardComparedName, "le": guardComparedName,
	"gt": guardComparedName, "ge": guardComparedName,
}

// guarder adds the guards to one tree.
type guarder struct {
	program *Program
	tree    *parse.Tree
	// nodes and randomCalls count what has been visited so far.
	nodes, randomCalls int
	// depth is the number of blocks that are open, and deepest is the most that ever were.
	depth, deepest int
	// unknown is the first call of a function that the language does not have.
	unknown *parse.IdentifierNode
}

func addGuards(program *Program, tree *parse.Tree) error {
	g := &guarder{program: program, tree: tree}
	g.list(tree.Root)
	if g.unknown != nil {
		return g.explainUnknown()
	}
	depth := number(g.deepest + 1)
	enter, leave := g.action(guardEnterName, number(g.nodes+1), depth), g.action(guardLeaveName, depth)
	tree.Root.Nodes = append(append([]parse.Node{enter}, tree.Root.Nodes...), leave)
	return nil
}

func (g *guarder) explainUnknown() error {
	name := g.unknown.Ident
	line := 1 + strings.Count(g.program.source[:g.unknown.Pos], "\n")
	switch {
	case withheld[name] != "":
		return problem.Stall(problem.TemplateError, "line %d: the function %s is not available, because it %s", line, name, withheld[name])
	case g.program.isSecret:
		return problem.Stall(problem.TemplateError, "line %d: it calls a function that does not exist", line)
	}
	return problem.Stall(problem.TemplateError, "line %d: there is no function %q", line, name)
}

func (g *guarder) list(list *parse.ListNode) {
	if list == nil {
		return
	}
	var guarded []parse.Node
	for _, node := range list.Nodes {
		guarded = append(guarded, g.statement(node)...)
	}
	list.Nodes = guarded
}

// statement returns what takes the place of a node in its list.
func (g *guarder) statement(node parse.Node) []parse.Node {
	g.nodes++
	switch n := node.(type) {
	case *parse.ActionNode:
		randomBefore := g.randomCalls
		g.pipe(n.Pipe)
		if len(n.Pipe.Decl) == 0 {
			n.Pipe.Cmds = append(n.Pipe.Cmds, g.command(n.Pos, guardOutputName))
		} else if g.randomCalls > randomBefore {
			return []parse.Node{g.action(guardDeclareName, quoted(n.Pipe.Decl[0].Ident[0])), n, g.action(guardDeclareName, quoted(""))}
		}
	case *parse.TemplateNode:
		g.pipe(n.Pipe)
	case *parse.IfNode:
		g.block(&n.BranchNode)
	case *parse.WithNode:
		g.block(&n.BranchNode)
	case *parse.RangeNode:
		nodesBefore := g.nodes
		g.block(&n.BranchNode)
		n.Pipe.Cmds = append(n.Pipe.Cmds, g.command(n.Pos, guardRangeName, number(g.nodes-nodesBefore)))
	}
	return []parse.Node{node}
}

func (g *guarder) block(block *parse.BranchNode) {
	g.depth++
	g.deepest = max(g.deepest, g.depth)
	g.pipe(block.Pipe)
	g.list(block.List)
	g.list(block.ElseList)
	g.depth--
}

func (g *guarder) pipe(pipe *parse.PipeNode) {
	if pipe == nil {
		return
	}
	g.nodes++
	var guarded []*parse.CommandNode
	for i, command := range pipe.Cmds {
		for _, word := range command.Args {
			g.word(word)
		}
		if guard := guardForArguments(command.Args[0]); guard != "" {
			g.guardArguments(command, guard)
			// The result of the command before is one more argument.
			if i > 0 {
				guarded = append(guarded, g.command(command.Pos, guard))
			}
		}
		guarded = append(guarded, command)
	}
	pipe.Cmds = guarded
}

func (g *guarder) word(word parse.Node) {
	g.nodes++
	switch n := word.(type) {
	case *parse.PipeNode:
		g.pipe(n)
	case *parse.ChainNode:
		g.nodes += len(n.Field)
		g.word(n.Node)
	case *parse.FieldNode:
		g.nodes += len(n.Ident) - 1
	case *parse.VariableNode:
		g.nodes += len(n.Ident) - 1
	case *parse.IdentifierNode:
		g.function(n)
	}
}

func (g *guarder) function(name *parse.IdentifierNode) {
	if _, isBuiltIn := builtIn[name.Ident]; isBuiltIn {
		return
	}
	function, exists := g.program.language.functions[name.Ident]
	if !exists && g.unknown == nil {
		g.unknown = name
	}
	if function.IsRandom {
		g.randomCalls++
	}
	g.program.functions.Insert(name.Ident)
}

// guardForArguments goes by the first word of a command. A field that is given arguments is a method.
func guardForArguments(first parse.Node) string {
	switch n := first.(type) {
	case *parse.IdentifierNode:
		return builtIn[n.Ident]
	case *parse.FieldNode, *parse.ChainNode, *parse.VariableNode:
		return guardMethodName
	}
	return ""
}

func (g *guarder) guardArguments(command *parse.CommandNode, guard string) {
	for i, argument := range command.Args[1:] {
		// These are small, and Go gives them the type that the callee wants only while they stand alone.
		if kind := argument.Type(); kind == parse.NodeNumber || kind == parse.NodeBool || kind == parse.NodeNil {
			continue
		}
		evaluate := &parse.CommandNode{NodeType: parse.NodeCommand, Pos: command.Pos, Args: []parse.Node{argument}}
		command.Args[i+1] = &parse.PipeNode{NodeType: parse.NodePipe, Pos: command.Pos, Cmds: []*parse.CommandNode{evaluate, g.command(command.Pos, guard)}}
	}
}

func (g *guarder) command(position parse.Pos, guard string, args ...parse.Node) *parse.CommandNode {
	name := parse.NewIdentifier(guard).SetTree(g.tree).SetPos(position)
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: position, Args: append([]parse.Node{name}, args...)}
}

// action calls a guard that prints nothing.
func (g *guarder) action(guard string, args ...parse.Node) parse.Node {
	position := g.tree.Root.Pos
	pipe := &parse.PipeNode{NodeType: parse.NodePipe, Pos: position, Cmds: []*parse.CommandNode{g.command(position, guard, args...)}}
	return &parse.ActionNode{NodeType: parse.NodeAction, Pos: position, Pipe: pipe}
}

func number(n int) parse.Node {
	return &parse.NumberNode{NodeType: parse.NodeNumber, IsInt: true, Int64: int64(n), Text: strconv.Itoa(n)}
}

func quoted(text string) parse.Node {
	return &parse.StringNode{NodeType: parse.NodeString, Quoted: strconv.Quote(text), Text: text}
}

// guards take and return a reflect.Value, which text/template passes on with its type as it is.
func (s *Session) guards() template.FuncMap {
	return template.FuncMap{
		guardEnterName:    s.guardEnter,
		guardLeaveName:    s.guardLeave,
		guardDeclareName:  s.guardDeclare,
		guardRangeName:    s.guardRange,
		guardOutputName:   s.guardOutput,
		guardComparedName: s.guardMeasured,
		guardIndexName:    s.guardIndex,
		guardMethodName:   s.guardMethod,
	}
}

var errCallDepth = safeError("templates call each other more than " + strconv.Itoa(maxDepth) + " deep, counting the blocks in them")

func (s *Session) guardEnter(nodes, depth int) (string, error) {
	s.now.depth += depth
	if s.now.depth > maxDepth+1 {
		return "", errCallDepth
	}
	return "", s.run.step(1, nodes)
}

func (s *Session) guardLeave(depth int) string {
	s.now.depth -= depth
	return ""
}

func (s *Session) guardDeclare(variable string) string {
	s.now.variable = variable
	return ""
}

// guardRange charges for all iterations at once. Go itself refuses what it cannot range over.
func (s *Session) guardRange(nodes int, over reflect.Value) (reflect.Value, error) {
	times := 0
	switch {
	case over.CanInt():
		times = countIn(over)
	case over.CanUint():
		times = int(min(over.Uint(), maxSteps+1))
	case over.Kind() == reflect.Slice:
		times = over.Len()
	case over.Kind() == reflect.Map:
		times = over.Len()
		// The keys are sorted first, which reads each of them several times.
		const readings = 8
		for key := range over.Seq() {
			if err := s.run.charge(readings * key.Len()); err != nil {
				return over, err
			}
		}
	}
	return over, s.run.step(times, nodes)
}

func (s *Session) guardOutput(output reflect.Value) (reflect.Value, error) {
	if !output.IsValid() {
		s.Warn("a result is null, and is written as <no value>; give it a default")
	}
	return s.guardMeasured(output)
}

// guardMeasured stands before whatever may print a value. A dictionary that holds itself would overflow the stack.
func (s *Session) guardMeasured(v reflect.Value) (reflect.Value, error) {
	given, err := measure(v)
	if err != nil {
		return v, err
	}
	return v, s.run.charge(given.bytes)
}

func (s *Session) guardIndex(v reflect.Value) (reflect.Value, error) {
	if v.Kind() == reflect.String {
		return v, s.run.charge(v.Len())
	}
	return v, nil
}

// maxMethodArgument is far above any layout of a time or part of a version, which is all that methods take.
const maxMethodArgument = 1 << 10

func (s *Session) guardMethod(v reflect.Value) (reflect.Value, error) {
	given, err := measure(v)
	if err != nil {
		return v, err
	}
	if given.bytes > maxMethodArgument {
		return v, safeError("the argument of a method is longer than 1 KiB")
	}
	// A formatted time can be three times as long as its layout.
	return v, s.run.reserve(3 * given.bytes)
}
