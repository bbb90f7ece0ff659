package render

import (
	"fmt"
	"maps"
	"regexp"
	"text/template/parse"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
)

// Language is text/template as Go defines it, with a set of functions. It is for the templates of other tools,
// whose results must not change: any dot is allowed, everything prints as in Go, and templates can call each other.
// Its limits on work and memory are those of a Template.
type Language struct{ functions map[string]Function }

// NewLanguage returns the language that has Go's own functions, all of Sprig's but those
// that read the environment or the network, and the additions.
func NewLanguage(additions map[string]Function) *Language {
	functions := library()
	maps.Copy(functions, additions)
	return &Language{functions}
}

// Program is one parsed text of a Language. Sessions can share it.
type Program struct {
	language *Language
	source   string
	// isSecret keeps errors from quoting any of the source.
	isSecret bool
	// trees has the text itself, under mainTree, and the templates that it defines.
	trees map[string]*parse.Tree
	// functions names those of the language's that it calls.
	functions sets.Set[string]
}

// mainTree is a name that no text is likely to define.
const mainTree = "_text"

// IsRepeatable reports whether the program is free of functions that are random or may read the clock.
func (p *Program) IsRepeatable() bool {
	return !p.calls(func(f Function) bool { return f.IsRandom || f.readsClock })
}

func (p *Program) calls(matches func(Function) bool) bool {
	for name := range p.functions {
		if matches(p.language.functions[name]) {
			return true
		}
	}
	return false
}

// An object can name the same text many times, so its own size does not bound these.
const (
	maxTexts      = 4096
	maxSourceSize = 8 << 20
)

// Parser reads the texts of one object, which share the limits on what is parsed.
type Parser struct {
	language    *Language
	total       complexity
	texts, size int
}

// NewParser returns a parser that has read nothing yet.
func (l *Language) NewParser() *Parser { return &Parser{language: l} }

// Parse reads one text. The error is a problem, and may quote the text.
func (p *Parser) Parse(source string) (*Program, error) { return p.parse(source, false) }

// ParseSecret is Parse for a text that no error may quote.
func (p *Parser) ParseSecret(source string) (*Program, error) { return p.parse(source, true) }

func (p *Parser) parse(source string, isSecret bool) (*Program, error) {
	if err := p.count(source); err != nil {
		return nil, problem.Stall(problem.TemplateError, "%v", err)
	}
	program := &Program{language: p.language, source: source, isSecret: isSecret, trees: map[string]*parse.Tree{}, functions: sets.New[string]()}
	tree := parse.New(mainTree)
	tree.Mode = parse.SkipFuncCheck // The names are checked while the guards are added.
	if _, err := tree.Parse(source, "", "", program.trees); err != nil {
		return nil, program.explainSyntax(err)
	}
	for _, name := range sets.List(sets.KeySet(program.trees)) {
		if err := addGuards(program, program.trees[name]); err != nil {
			return nil, err
		}
	}
	return program, nil
}

func (p *Parser) count(source string) error {
	p.texts++
	p.size += len(source)
	switch {
	case p.texts > maxTexts:
		return fmt.Errorf("there are more than %d templates; split the object", maxTexts)
	case p.size > maxSourceSize:
		return fmt.Errorf("the templates pass %d MiB together; split the object", maxSourceSize>>20)
	}
	return p.total.add(source)
}

// A syntax error reads: template: _text:3: cause
var syntaxError = regexp.MustCompile(`(?s)^template: ` + mainTree + `:(\d+): (.*)$`)

func (p *Program) explainSyntax(err error) error {
	found := syntaxError.FindStringSubmatch(err.Error())
	switch {
	case found == nil:
		return problem.Stall(problem.TemplateError, "it is not a valid Go template")
	case p.isSecret:
		return problem.Stall(problem.TemplateError, "line %s: it is not a valid Go template", found[1])
	}
	return problem.Stall(problem.TemplateError, "line %s: %s%s", found[1], found[2], syntaxRemedy(found[2], p.source, true))
}
