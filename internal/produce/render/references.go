package render

import (
	"slices"
	"strings"
	"text/template/parse"
)

// maxReferences bounds the work of trying each reference of one text by itself.
const maxReferences = 256

// reference is a place where a template names something in its dot, such as .tls.certificate or index . "db-password".
type reference struct {
	// names leads from the dot.
	names []string
	// source is a template of this reference alone, on the line that it had. So it fails with the same words as the whole.
	source string
	// isConditional says that a rendering may not get to it.
	isConditional bool
}

// referencesIn finds those of a text that has been parsed without a fault.
func referencesIn(source string) []reference {
	tree := parse.New(mainTree)
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(source, "", "", map[string]*parse.Tree{}); err != nil {
		return nil
	}
	finder := referenceFinder{source: source}
	finder.walk(tree.Root, walkState{})
	return finder.found
}

type referenceFinder struct {
	source string
	found  []reference
}

// walkState is what encloses a node.
type walkState struct {
	isConditional bool
	// hasOtherDot is set in the body of a with or a range.
	hasOtherDot bool
	// isPrinted says that the node is all that an action prints.
	isPrinted bool
}

func (f *referenceFinder) walk(node parse.Node, state walkState) {
	switch n := node.(type) {
	case *parse.ListNode:
		if n == nil {
			return
		}
		for _, child := range n.Nodes {
			f.walk(child, state)
		}
	case *parse.ActionNode:
		state.isPrinted = len(n.Pipe.Decl) == 0 && len(n.Pipe.Cmds) == 1
		f.walk(n.Pipe, state)
	case *parse.IfNode:
		f.walkBranch(&n.BranchNode, state, state.hasOtherDot)
	case *parse.WithNode:
		f.walkBranch(&n.BranchNode, state, true)
	case *parse.RangeNode:
		f.walkBranch(&n.BranchNode, state, true)
	case *parse.PipeNode:
		for _, command := range n.Cmds {
			f.walkCommand(command, state)
		}
	case *parse.ChainNode:
		f.walkChain(n, state)
	case *parse.FieldNode:
		if !state.hasOtherDot {
			f.add(n, n.Ident, state)
		}
	case *parse.VariableNode:
		if n.Ident[0] == "$" && len(n.Ident) > 1 {
			f.add(n, n.Ident[1:], state)
		}
	}
}

func (f *referenceFinder) walkBranch(branch *parse.BranchNode, state walkState, bodyHasOtherDot bool) {
	f.walk(branch.Pipe, state)
	f.walk(branch.List, walkState{isConditional: true, hasOtherDot: bodyHasOtherDot})
	f.walk(branch.ElseList, walkState{isConditional: true, hasOtherDot: state.hasOtherDot})
}

func (f *referenceFinder) walkChain(chain *parse.ChainNode, state walkState) {
	if pipe, isPipe := chain.Node.(*parse.PipeNode); isPipe && len(pipe.Cmds) == 1 {
		if names := namesLookedUp(pipe.Cmds[0], state); names != nil {
			f.add(chain, append(names, chain.Field...), state)
			return
		}
	}
	state.isPrinted = false
	f.walk(chain.Node, state)
}

func (f *referenceFinder) walkCommand(command *parse.CommandNode, state walkState) {
	if names := namesLookedUp(command, state); names != nil {
		f.add(command, names, state)
		return
	}
	state.isPrinted = state.isPrinted && len(command.Args) == 1
	stopsEarly := slices.Contains([]string{"and", "or"}, command.Args[0].String())
	for i, argument := range command.Args {
		state.isConditional = state.isConditional || stopsEarly && i > 1
		f.walk(argument, state)
	}
}

// namesLookedUp returns nil unless the command looks up literal names, with index, previous or rotating.
func namesLookedUp(command *parse.CommandNode, state walkState) (names []string) {
	function, literals := command.Args[0].String(), command.Args[1:]
	switch {
	case function == "previous" || function == "rotating":
	case function != "index" || len(literals) < 2:
		return nil
	case literals[0].String() == "$", literals[0].Type() == parse.NodeDot && !state.hasOtherDot:
		literals = literals[1:]
	case literals[0].Type() == parse.NodeField && !state.hasOtherDot:
		names = slices.Clone(literals[0].(*parse.FieldNode).Ident)
		literals = literals[1:]
	default:
		return nil
	}
	for _, literal := range literals {
		text, isText := literal.(*parse.StringNode)
		if !isText {
			return nil
		}
		names = append(names, text.Text)
	}
	return names
}

func (f *referenceFinder) add(node parse.Node, names []string, state walkState) {
	if len(f.found) == maxReferences {
		return
	}
	action := "{{ $_ := " + node.String() + " }}"
	if state.isPrinted {
		action = "{{ " + node.String() + " }}"
	}
	linesBefore := strings.Repeat("\n", strings.Count(f.source[:node.Position()], "\n"))
	f.found = append(f.found, reference{names: names, source: linesBefore + action, isConditional: state.isConditional})
}
