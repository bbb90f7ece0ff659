package reloader

import (
	"regexp"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation"

	"keyward.dev/keyward/internal/base/pattern"
)

const (
	// maxCachedWeight bounds the memory of the compiled lists, in instructions. A list that weighs more is kept alone.
	maxCachedWeight = 250_000
	// itemWeight is charged for each list and each expression, however short.
	itemWeight = 50
)

// patternList is the text of a reload annotation, compiled.
type patternList struct {
	pattern.List
	// names is the items that can be a source's whole name.
	names []string
	// alternations is the items that may match other names than they did under Reloader.
	alternations []alternation
}

// alternation is an item with Reloader's reading of it, whose anchors bind only the first and the last alternative.
type alternation struct {
	pattern.Item
	ungrouped *regexp.Regexp
}

func parseList(text string) *patternList {
	list := &patternList{List: pattern.Parse(text, pattern.Syntax{Rewrite: rewriteLeadingStar, ObjectNames: true})}
	for _, item := range list.Items {
		if isSourceName(item.Text) {
			list.names = append(list.names, item.Text)
		}
		if !strings.Contains(item.Text, "|") {
			continue
		}
		if ungrouped, err := pattern.CompileLinear("^" + item.Text + "$"); err == nil {
			list.alternations = append(list.alternations, alternation{item, ungrouped})
		}
	}
	return list
}

// rewriteLeadingStar keeps the meaning of an item such as *-config. Under Reloader
// the star repeats the anchor before it, and so the item matches any beginning.
func rewriteLeadingStar(item string) string {
	if strings.HasPrefix(item, "*") {
		return "." + item
	}
	return item
}

func isSourceName(text string) bool { return len(validation.IsDNS1123Subdomain(text)) == 0 }

func (l *patternList) matches(name string) bool {
	matched, _ := l.Match(name) // Only .NET's syntax can fail.
	return matched
}

// hasExpressions reports whether any item is more than a name.
func (l *patternList) hasExpressions() bool { return len(l.names) < len(l.Items) }

// weight is about how many instructions the list holds.
func (l *patternList) weight() int {
	total := itemWeight
	for _, item := range l.Items {
		instructions, err := pattern.Weigh(rewriteLeadingStar(item.Text))
		if err != nil {
			return maxCachedWeight
		}
		total += itemWeight + instructions
		if strings.Contains(item.Text, "|") {
			total += instructions
		}
	}
	return total
}

// listCache saves compiling a list for each job of its workload, which any change in the namespace brings back.
// It starts again when it is full, so no tenant can make it grow. The zero value is ready for use.
type listCache struct {
	mu     sync.Mutex
	byText map[string]*patternList
	weight int
}

func (c *listCache) get(text string) *patternList {
	c.mu.Lock()
	list := c.byText[text]
	c.mu.Unlock()
	if list != nil {
		return list
	}
	list = parseList(text)
	c.put(text, list, len(text)+list.weight())
	return list
}

func (c *listCache) put(text string, list *patternList, weight int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byText == nil || c.weight+weight > maxCachedWeight {
		c.byText = map[string]*patternList{}
		c.weight = 0
	}
	c.byText[text] = list
	c.weight += weight
}
