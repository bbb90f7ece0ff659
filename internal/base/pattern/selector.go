package pattern

import (
	"fmt"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// These bound the selectors of one object together. Kubernetes sets no limit of its own.
const (
	maxSelectorTerms  = 1024
	maxSelectorValues = 4096
)

var errSelectorTooLarge = fmt.Errorf("label selectors can have at most %d terms and %d values in all", maxSelectorTerms, maxSelectorValues)

// ParseSelector reads a label selector. A blank one matches everything, and one
// that cannot be read matches nothing.
func ParseSelector(text string) (labels.Selector, error) {
	tidy := strings.TrimRightFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	// A lone comma must not come to mean all namespaces.
	if len(text) > maxText || tidy == "" && strings.TrimSpace(text) != "" {
		return labels.Nothing(), fmt.Errorf("%.80q is not a label selector", text)
	}
	if strings.Count(tidy, ",") >= maxSelectorValues {
		return labels.Nothing(), errSelectorTooLarge
	}
	// The parser stops at a NUL, and would drop the terms after it.
	selector, err := labels.Parse(strings.ReplaceAll(tidy, "\x00", "?"))
	if err != nil {
		return labels.Nothing(), fmt.Errorf("%.80q is not a label selector: %.200s", text, err.Error())
	}
	if terms, _ := selector.Requirements(); len(terms) > maxSelectorTerms {
		return labels.Nothing(), errSelectorTooLarge
	}
	return selector, nil
}

// CheckSelectorSize refuses the selectors of one object, of which any may be nil,
// if they are too large together. Call it before they are compiled.
func CheckSelectorSize(selectors ...*metav1.LabelSelector) error {
	terms, values := 0, 0
	for _, selector := range selectors {
		if selector == nil {
			continue
		}
		terms += max(len(selector.MatchLabels)+len(selector.MatchExpressions), 1)
		values += len(selector.MatchLabels)
		for _, term := range selector.MatchExpressions {
			values += len(term.Values)
		}
	}
	if terms > maxSelectorTerms || values > maxSelectorValues {
		return errSelectorTooLarge
	}
	return nil
}
