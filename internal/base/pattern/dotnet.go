package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// regexp2 backtracks and counts no steps, so its work is bounded by time.
const (
	// maxMatchTime is for one name and all of a list's items in .NET's syntax.
	// An everyday lookahead takes about a thousandth of it.
	maxMatchTime = time.Millisecond
	// attempts is how often a match must overrun before it fails. One attempt can
	// be slow only because the process was paused.
	attempts = 3
	// abortAfter stops a match that runs away. It is also how often regexp2 reads the clock.
	abortAfter = 5 * time.Millisecond
	// maxStack bounds the words of memory with which a match can backtrack.
	maxStack = 10_000

	// These bound the work of compiling, which cannot be stopped.
	maxDotNetText   = 4 << 10
	maxDotNetGroups = 12
	maxGroupRepeats = 1000
)

// ErrTooMuchWork says that a match was given up, so there is no telling whether the name matches.
var ErrTooMuchWork = errors.New("a pattern takes too much work to match")

func init() {
	// The period is a variable of regexp2's with no lock, so it is set before any match.
	regexp2.SetTimeoutCheckPeriod(abortAfter)
}

// backtracking is expressions in .NET's syntax that share one bound on their work.
type backtracking struct {
	expressions []*regexp2.Regexp
	// exhausted is set once a match has hit the bound. Every later match then fails
	// at once, or a bad pattern would cost the bound again for each namespace.
	exhausted atomic.Bool
}

// escapeOrGroupStart finds the parts of an expression in which a character does not stand for itself.
var escapeOrGroupStart = regexp.MustCompile(`\\[pPk][{<][^}>]*.|\\.|\[[^\]]*\]|\(\?(#[^)]*|[<'][\w-]+[>']|<?[=!]|[-a-zA-Z]*[:>]?)|\{\d+\}|[.*+?|()^$]`)

func (p *parser) addDotNet(text, expression string) error {
	if err := p.budget.spendOnDotNet(expression); err != nil {
		return err
	}
	if _, err := compileDotNet(expression); err != nil {
		return unreadable(text, ".NET")
	}
	whole, err := compileDotNet(`\A(?:` + expression + `)\z`)
	if err != nil {
		return unreadable(text, ".NET")
	}
	if p.list.dotNet == nil {
		p.list.dotNet = &backtracking{}
	}
	p.list.dotNet.expressions = append(p.list.dotNet.expressions, whole)
	literals := escapeOrGroupStart.ReplaceAllString(expression, "")
	p.keep(Item{Text: text, backtracking: &backtracking{expressions: []*regexp2.Regexp{whole}}}, p.syntax.doubtAbout(text, literals))
	return nil
}

// groupCount finds the count of a repetition, unless it is plainly that of a single character.
var groupCount = regexp.MustCompile(`[^\].\w]\{(\d+)\}`)

// largeCount finds a count of 100 or more. No name is that long, and the compiler may write the repetition out.
var largeCount = regexp.MustCompile(`\{0*[1-9]\d{2,}\}`)

func (b *budget) spendOnDotNet(expression string) error {
	b.dotNetText += len(expression)
	if b.dotNetText > maxDotNetText || strings.Count(expression, "(") > maxDotNetGroups {
		return fmt.Errorf("%w: those that need .NET's syntax can have %d KiB in all, and %d groups each", errTooLarge, maxDotNetText>>10, maxDotNetGroups)
	}
	if largeCount.MatchString(expression) {
		return fmt.Errorf("%w: one repeats something more often than a name has characters", errTooLarge)
	}
	// The compiler walks a group once for each repetition, so nested counts multiply.
	repeats := 1
	for _, found := range groupCount.FindAllStringSubmatch(expression, -1) {
		count, _ := strconv.Atoi(found[1]) // it is below 100
		repeats *= max(count, 1)
		if repeats > maxGroupRepeats {
			return fmt.Errorf("%w: the counts on the groups of one multiply to more than %d", errTooLarge, maxGroupRepeats)
		}
	}
	return b.spend(repeats * len(expression) / 10)
}

func compileDotNet(expression string) (*regexp2.Regexp, error) {
	compiled, err := regexp2.Compile(expression, regexp2.OptionMaxBacktrackingStackSize(maxStack))
	if err != nil {
		return nil, err
	}
	compiled.MatchTimeout = abortAfter
	return compiled, nil
}

func (b *backtracking) match(name string) (bool, error) {
	return b.bounded(func(expression *regexp2.Regexp) (bool, error) { return expression.MatchString(name) })
}

// bounded reports whether test holds for any of the expressions.
func (b *backtracking) bounded(test func(*regexp2.Regexp) (bool, error)) (bool, error) {
	for range attempts {
		if b.exhausted.Load() {
			break
		}
		if matched, inTime := b.attempt(test); inTime {
			return matched, nil
		}
	}
	b.exhausted.Store(true)
	return false, ErrTooMuchWork
}

func (b *backtracking) attempt(test func(*regexp2.Regexp) (bool, error)) (matched, inTime bool) {
	start := time.Now()
	for _, expression := range b.expressions {
		matched, err := test(expression)
		if err != nil || time.Since(start) > maxMatchTime {
			return false, false
		}
		if matched {
			return true, true
		}
	}
	return false, true
}

func firstMatchInDotNet(expression string) func(name string) (bool, error) {
	unanchored, err := compileDotNet(expression)
	if err != nil {
		return func(string) (bool, error) { return false, err }
	}
	search := &backtracking{expressions: []*regexp2.Regexp{unanchored}}
	return func(name string) (bool, error) {
		return search.bounded(func(expression *regexp2.Regexp) (bool, error) {
			found, err := expression.FindStringMatch(name)
			return found != nil && found.String() == name, err
		})
	}
}
