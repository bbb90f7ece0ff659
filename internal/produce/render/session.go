package render

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// Session runs Programs one after another, under one set of limits.
type Session struct {
	run         *run
	executables map[*Program]*template.Template
	warnings    []string
	kept        keptResults
	// allowsMissingKeys has a key that does not exist be false in a test, and "<no value>" in the output.
	allowsMissingKeys bool
	// now is about the program that is running.
	now execution
}

type execution struct {
	place   Place
	program *Program
	dot     any
	output  *boundedOutput
	// depth is how far templates and their blocks nest at most, among those that have been entered.
	depth int
	// variable is the one whose value is being worked out, if that calls a random function.
	variable string
	// instant is what the clock has shown, unless it is zero.
	instant time.Time
}

// Place says what a program's output is for. Random results are kept for each place, so an edit of one changes no other.
type Place struct {
	// Name begins errors and warnings, unless it is empty.
	Name string
	// Section and Key tell the place from all others. With no Key the output is a YAML map, whose keys are the places.
	Section, Key string
}

func (p Place) before(text string) string {
	if p.Name == "" {
		return text
	}
	return p.Name + ": " + text
}

// NewSession returns a session that keeps the results of random and costly functions in salts.
func NewSession(effort Effort, salts *Salts) *Session {
	run := newRun(nil, salts)
	run.effort = effort
	return sessionOn(run)
}

// NewBriefSession returns a session for a caller that can neither keep results nor work in
// the background. It never gives up, so it allows very little of costly functions.
func NewBriefSession() *Session {
	s := NewSession(Effort{}, &Salts{})
	s.kept.isBrief = true
	return s
}

// AllowMissingKeys has the session treat a key that does not exist as text/template does by default. It comes before any Execute.
func (s *Session) AllowMissingKeys() { s.allowsMissingKeys = true }

func sessionOn(run *run) *Session {
	return &Session{run: run, executables: map[*Program]*template.Template{}}
}

// FlatDot returns a dot that has each key as text.
func FlatDot(keys sensitive.Data) map[string]string {
	dot := make(map[string]string, len(keys))
	for key, content := range keys {
		dot[key] = textOf(content)
	}
	return dot
}

// Execute returns a program's output. The dot is made of maps and strings, and
// is not changed. The error is a problem that holds no value, or as the effort says.
func (s *Session) Execute(place Place, program *Program, dot any) (string, error) {
	s.now = execution{place: place, program: program, dot: dot, output: &boundedOutput{}}
	s.run.held = 0
	err := s.execute()
	s.run.written += s.now.output.text.Len()
	if err != nil {
		return "", s.Explain(err)
	}
	return s.now.output.text.String(), nil
}

func (s *Session) execute() error {
	executable, err := s.executableFor(s.now.program)
	if err != nil {
		return err
	}
	dot := s.now.dot
	if s.now.program.calls(func(f Function) bool { return f.changesNested }) {
		if _, err := s.guardMeasured(reflect.ValueOf(dot)); err != nil {
			return err
		}
		dot = withOwnDictionaries(reflect.ValueOf(dot)).Interface()
	}
	if err := executable.Execute(s.now.output, dot); err != nil {
		return err
	}
	return s.run.charge(s.now.output.text.Len())
}

func (s *Session) executableFor(program *Program) (*template.Template, error) {
	if executable := s.executables[program]; executable != nil {
		return executable, nil
	}
	functions := s.guards()
	for name := range program.functions {
		functions[name] = s.bind(name, program.language.functions[name])
	}
	executable := template.New(mainTree).Option("missingkey=error").Funcs(functions)
	if s.allowsMissingKeys {
		executable.Option("missingkey=default")
	}
	for name, tree := range program.trees {
		if _, err := executable.AddParseTree(name, tree); err != nil {
			return nil, err
		}
	}
	s.executables[program] = executable
	return executable, nil
}

// maxWarnings is more than any status has room for.
const maxWarnings = 32

// Warn notes something about the place of the last program. The text must hold no value.
func (s *Session) Warn(text string) {
	warning := s.now.place.before(text)
	if len(s.warnings) < maxWarnings && !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
}

// Warnings returns what has been noted so far.
func (s *Session) Warnings() []string { return s.warnings }

// Errorf returns an error whose text is shown, so it must hold no value. The text of any other error of a Function is dropped.
func Errorf(format string, args ...any) error { return safeError(fmt.Sprintf(format, args...)) }

// Explain turns a failure at the place of the last program into an error such as Execute returns.
func (s *Session) Explain(err error) error {
	switch {
	case s.run.gaveUp != nil:
		return s.run.gaveUp
	case problem.Is(err, problem.TooLarge):
		return problem.Stall(problem.TooLarge, "%s", s.now.place.before(errTooLarge.Error()))
	}
	return problem.Stall(problem.TemplateError, "%s", s.now.place.before(s.describe(err)))
}

var (
	// An execution error reads: template: _text:3:7: executing "name" at <.x>: cause
	programError = regexp.MustCompile(`(?s)^template: ` + mainTree + `:(\d+):\d+: executing "(?:[^"\\]|\\.)*" at <(.*?)>: (.*)$`)
	// typeCause names only types and functions, and namingCause also what the text itself says.
	typeCause = regexp.MustCompile(`^(wrong number of args for \w+: want [\w ]+ got \d+|wrong type for value; expected [\w .*{}\[\]]+; got [\w .*{}\[\]]+|` +
		`invalid value; expected [\w .*{}\[\]]+|error calling \w+: incompatible types for comparison: [\w .*{}\[\]]+)$`)
	namingCause = regexp.MustCompile(`^(can't evaluate field \w+ in type [\w .*{}\[\]]+|nil data; no entry for key "\w+"|nil pointer evaluating [\w .*{}]+|template "[^"]*" not defined)$`)

	withoutGuards = strings.NewReplacer(" | "+guardComparedName, "", " | "+guardIndexName, "", " | "+guardMethodName, "", " | "+guardOutputName, "")
)

// describe rewrites an error, since many of text/template's and Sprig's quote the data at fault.
func (s *Session) describe(err error) string {
	found := programError.FindStringSubmatch(err.Error())
	safe, isSafe := errors.AsType[safeError](err)
	switch {
	case found == nil && isSafe:
		return safe.Error()
	case found == nil:
		return "it cannot be evaluated"
	}
	line, expression, cause := found[1], withoutGuards.Replace(found[2]), safe.Error()
	if !isSafe {
		cause = s.safeCause(found[3])
	}
	if s.now.program.isSecret || strings.HasPrefix(expression, "_") {
		return fmt.Sprintf("line %s: %s", line, cause)
	}
	return fmt.Sprintf("line %s, at %.200s: %s%s", line, expression, cause, remedyForDottedKey(expression, s.now.dot))
}

func (s *Session) safeCause(cause string) string {
	isSecret := s.now.program.isSecret
	missing := missingName.FindStringSubmatch(cause)
	switch {
	case missing != nil && isSecret:
		return "it names a key that does not exist; " + describeKeys(s.now.dot)
	case missing != nil:
		return fmt.Sprintf("there is no key %s; %s", missing[1], describeKeys(s.now.dot))
	case typeCause.MatchString(cause), namingCause.MatchString(cause) && !isSecret:
		return cause
	}
	return "its arguments are of the wrong kind or out of range"
}

func describeKeys(dot any) string {
	entries := reflect.ValueOf(dot)
	if entries.Kind() != reflect.Map || entries.Len() == 0 {
		return "the template is given no keys"
	}
	var names []string
	for key := range entries.Seq() {
		names = append(names, key.String())
	}
	slices.Sort(names)
	return "the template is given " + problem.List(names, 10)
}
