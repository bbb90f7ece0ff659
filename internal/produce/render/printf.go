package render

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const errFormat = safeError("printf needs one argument for each verb, from %s %q %v %d %x %X %t %f, with a width under 1000")

// printf formats one verb at a time, so that it stops as soon as its result is too large.
func (r *run) printf(format string, args ...any) (string, error) {
	size, err := sizeOf(args)
	if err != nil {
		return "", err
	}
	if err := r.spend(size + len(format)); err != nil {
		return "", err
	}
	var out []byte
	for {
		start := strings.IndexByte(format, '%')
		if start < 0 {
			break
		}
		out = append(out, format[:start]...)
		format = format[start:]
		if strings.HasPrefix(format, "%%") {
			out = append(out, '%')
			format = format[2:]
			continue
		}
		verb := leadingVerb(format)
		if verb == "" || len(args) == 0 {
			return "", errFormat
		}
		if text, _ := args[0].(string); escapes(verb) && len(text) > corev1.MaxSecretSize {
			return "", errTooLarge
		}
		out = fmt.Appendf(out, verb, args[0])
		if len(out) > maxString {
			return "", errTooLarge
		}
		format = format[len(verb):]
		args = args[1:]
	}
	if len(args) > 0 {
		return "", errFormat
	}
	return r.result(string(append(out, format...)))
}

// leadingVerb returns the verb with which format starts, or nothing unless its
// output is bounded by its argument. That rules out indexes, which repeat an
// argument, and wide padding.
func leadingVerb(format string) string {
	rest := skipWidth(strings.TrimLeft(format[1:], "-+# 0"))
	if precision, given := strings.CutPrefix(rest, "."); given {
		rest = skipWidth(precision)
	}
	if rest == "" || !strings.ContainsAny(rest[:1], "sqvdxXtf") {
		return ""
	}
	return format[:len(format)-len(rest)+1]
}

func skipWidth(text string) string {
	const maxDigits = 3
	digits := len(text) - len(strings.TrimLeft(text, "0123456789"))
	return text[min(digits, maxDigits):]
}

// escapes reports whether a verb can write several bytes for each one of a string.
func escapes(verb string) bool { return strings.ContainsAny(verb, "qxX#") }
