package render

import (
	"fmt"
	"strings"
)

// text/template builds its whole tree before anything can be counted in it, at a
// few hundred bytes a word. These limits are therefore checked on the source.
const (
	// maxWords is for all keys together. A template with more would pass maxSteps too.
	maxWords = maxSteps
	// maxDepth counts blocks, `else if` branches and parentheses. The parser recurses into each.
	maxDepth = 500
	// A variable is found by comparing its name with those of all others in scope,
	// and a number's text is read again at each use.
	maxVariables  = 256
	maxWordLength = 256
)

// complexity adds up what the templates of one object cost to parse. It reads only
// as much of the syntax as that takes, and leaves mistakes to the parser.
type complexity struct {
	words int
	// now is the nesting at the present word, and outer has the nesting before each block that is open.
	now   nesting
	outer []nesting
}

type nesting struct{ depth, variables int }

// add counts the source of one key.
func (c *complexity) add(source string) error {
	c.now, c.outer = nesting{}, nil
	for {
		_, action, found := strings.Cut(source, "{{")
		if !found {
			return nil
		}
		if comment, isComment := strings.CutPrefix(strings.TrimLeft(action, "- \t\r\n"), "/*"); isComment {
			_, source, _ = strings.Cut(comment, "*/")
			continue
		}
		var err error
		source, err = c.addAction(action)
		if err != nil {
			return err
		}
	}
}

// addAction counts the action with which text starts, and returns what follows it.
func (c *complexity) addAction(text string) (rest string, err error) {
	previous := ""
	for text != "" && !strings.HasPrefix(text, "}}") {
		token := text[:tokenLength(text)]
		text = text[len(token):]
		if strings.ContainsAny(token[:1], " \t\r\n|=}") || token == "-" {
			continue
		}
		c.addToken(token, previous)
		if err := c.check(token); err != nil {
			return "", err
		}
		previous = token
	}
	return text, nil
}

const quotes = "\"'`"

// tokenLength returns the length of the string, word or punctuation with which text starts.
func tokenLength(text string) int {
	const punctuation = " \t\r\n|=}(),:"
	first := text[0]
	if strings.IndexByte(punctuation, first) >= 0 {
		return 1
	}
	if strings.IndexByte(quotes, first) < 0 {
		// Each field of a chain such as .a.b is a word of its own.
		if end := strings.IndexAny(text[1:], punctuation+quotes+"."); end >= 0 {
			return 1 + end
		}
		return len(text)
	}
	for i := 1; i < len(text); i++ {
		if text[i] == first {
			return i + 1
		}
		if text[i] == '\\' && first != '`' {
			i++
		}
	}
	return len(text)
}

func (c *complexity) addToken(token, previous string) {
	switch token {
	case ")":
		c.now.depth--
		return
	case ":", ",":
		c.now.variables++
		return
	case "(":
		c.now.depth++
	case "if", "with", "range", "define", "block":
		// An `else if` nests, but ends together with its `if`.
		if previous != "else" {
			c.outer = append(c.outer, c.now)
		}
		c.now.depth++
	case "end":
		if last := len(c.outer) - 1; last >= 0 {
			c.now = c.outer[last]
			c.outer = c.outer[:last]
		}
	}
	c.words++
}

func (c *complexity) check(token string) error {
	switch {
	case c.words > maxWords:
		return fmt.Errorf("the templates have more than %d words inside {{ }}; split the object", maxWords)
	case c.now.depth > maxDepth:
		return fmt.Errorf("it nests more than %d deep, counting blocks, `else if` and parentheses; flatten it", maxDepth)
	case c.now.variables > maxVariables:
		return fmt.Errorf("it has more than %d variables in scope; use fewer", maxVariables)
	case len(token) > maxWordLength && !strings.ContainsAny(token[:1], quotes):
		return fmt.Errorf("a name or number in it is longer than %d characters; shorten it", maxWordLength)
	}
	return nil
}
