package jsonpath

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// maxLength also bounds how deeply a path can nest.
const maxLength = 2048

var (
	namePattern   = regexp.MustCompile(`^[\pL_][\pL\pN_]*`)
	numberPattern = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?`)
	stringPattern = regexp.MustCompile("^(\"(\\\\.|[^\"\\\\])*\"|'[^'\\\\]*'|`[^`]*`)")
	slicePattern  = regexp.MustCompile(`^(-?[0-9]{1,9})?\s*:\s*(-?[0-9]{1,9})?\s*(?::\s*(-?[0-9]{1,9})?)?`)
)

// Parse reads a path, whose leading "$." may be left out. The error gives only a position, because a template may have put a credential in the path.
func Parse(text string) (Path, error) {
	if len(text) > maxLength {
		return Path{}, fmt.Errorf("is longer than %d bytes", maxLength)
	}
	p := &parser{rest: text}
	var q query
	if name := p.takeMatch(namePattern); name != "" {
		q.steps = []step{members(literal{name})}
	} else if !p.take("@") {
		p.expect("$")
	}
	q = p.steps(q)
	if p.failed || strings.TrimSpace(p.rest) != "" {
		return Path{}, fmt.Errorf("cannot be read from character %d on", len(text)-len(p.rest)+1)
	}
	return Path{q}, nil
}

// parser takes nothing more once it has failed, so its methods need not return errors.
type parser struct {
	rest   string
	failed bool
}

func (p *parser) take(token string) bool {
	rest, found := strings.CutPrefix(strings.TrimSpace(p.rest), token)
	if p.failed || !found {
		return false
	}
	p.rest = rest
	return true
}

// takeMatch is empty if the pattern does not come next.
func (p *parser) takeMatch(pattern *regexp.Regexp) string {
	token := pattern.FindString(strings.TrimSpace(p.rest))
	if token == "" || !p.take(token) {
		return ""
	}
	return token
}

func (p *parser) expect(token string) {
	if !p.take(token) {
		p.failed = true
	}
}

// steps adds to q all the steps that come next.
func (p *parser) steps(q query) query {
	for {
		var next step
		var isMany bool
		switch {
		case p.take(".."):
			q.steps = append(q.steps, descendants)
			q.givesList = true
			if p.take("[") {
				next, isMany = p.bracketed()
			} else {
				next, isMany = p.dotted()
			}
		case p.take("."):
			next, isMany = p.dotted()
		case p.take("["):
			next, isMany = p.bracketed()
		default:
			return q
		}
		q.steps = append(q.steps, next)
		q.givesList = q.givesList || isMany
	}
}

// dotted reads what follows a dot.
func (p *parser) dotted() (_ step, isMany bool) {
	if p.take("*") {
		return children, true
	}
	name := p.takeMatch(namePattern)
	if name == "" {
		p.failed = true
	}
	return members(literal{name}), false
}

// bracketed reads what follows an opening bracket.
func (p *parser) bracketed() (_ step, isMany bool) {
	defer p.expect("]")
	if p.take("*") {
		return children, true
	}
	if p.take("?") {
		return filter(p.expression()), true
	}
	if bounds := slicePattern.FindStringSubmatch(p.takeMatch(slicePattern)); bounds != nil {
		return slice(numberOr(bounds[1], 0), numberOr(bounds[2], math.MaxInt32), cmp.Or(numberOr(bounds[3], 1), 1)), true
	}
	keys := []expression{p.expression()}
	for p.take(",") {
		keys = append(keys, p.expression())
	}
	return members(keys...), len(keys) > 1
}

func numberOr(text string, absent int) int {
	if number, err := strconv.Atoi(text); err == nil {
		return number
	}
	return absent
}

func (p *parser) expression() expression {
	left := p.operand()
	switch {
	case p.take("=="):
		return comparison{left: left, right: p.operand(), wantsEqual: true}
	case p.take("!="):
		return comparison{left: left, right: p.operand()}
	}
	return left
}

func (p *parser) operand() expression {
	switch {
	case p.take("$"):
		return p.steps(query{})
	case p.take("@"):
		return p.steps(query{fromCurrent: true})
	case p.take("true"):
		return literal{true}
	case p.take("false"):
		return literal{false}
	case p.take("("):
		defer p.expect(")")
		return p.expression()
	}
	if number, err := strconv.ParseFloat(p.takeMatch(numberPattern), 64); err == nil {
		return literal{number}
	}
	quoted := p.takeMatch(stringPattern)
	if strings.HasPrefix(quoted, "'") {
		return literal{strings.Trim(quoted, "'")}
	}
	text, err := strconv.Unquote(quoted)
	if err != nil {
		p.failed = true
	}
	return literal{text}
}
