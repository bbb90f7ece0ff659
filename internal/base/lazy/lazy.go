// Package lazy puts off work that most processes never need.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp is regexp.MustCompile at the first use. It is for a pattern with a large count, such as {1,255}. Go
// compiles each repetition by itself, so such a pattern holds tens of KiB, also where its vendor is never used.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
