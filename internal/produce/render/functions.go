package render

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math"
	"net/url"
	"reflect"
	"strings"
	"text/template"

	corev1 "k8s.io/api/core/v1"
)

// functions is all that a template can call, besides everyday and text/template's logic, len
// and slice. Its built-ins that read or make strings are replaced by bounded ones.
func (r *run) functions() template.FuncMap {
	return template.FuncMap{
		"b64enc":    r.filter(func(s string) (string, error) { return base64.StdEncoding.EncodeToString([]byte(s)), nil }),
		"b64dec":    r.filter(decodeBase64),
		"hex":       r.filter(func(s string) (string, error) { return hex.EncodeToString([]byte(s)), nil }),
		"urlEncode": r.escaper(total(urlEncode)),
		"trim":      r.filter(total(strings.TrimSpace)),
		"b64url":    r.filter(func(s string) (string, error) { return base64.RawURLEncoding.EncodeToString([]byte(s)), nil }),
		"jsonQuote": r.escaper(jsonQuote),
		"yamlQuote": r.escaper(yamlQuote),

		"bcrypt":       r.filter(r.bcrypt),
		"htpasswd":     r.htpasswd,
		"dockerConfig": r.dockerConfig,
		"pkcs12":       r.pkcs12,
		"pkcs12Trust":  r.pkcs12Trust,

		"pemCertificates": r.filter(r.pemBlocks("CERTIFICATE", 0, math.MaxInt)),
		"pemLeaf":         r.filter(r.pemBlocks("CERTIFICATE", 0, 1)),
		"pemChain":        r.filter(r.pemBlocks("CERTIFICATE", 1, math.MaxInt)),
		"pemPrivateKey":   r.filter(r.pemBlocks("PRIVATE KEY", 0, 1)),

		"previous": r.previous,
		"rotating": r.rotating,

		"eq": r.equal,
		"ne": r.comparer(func(order int) bool { return order != 0 }),
		"lt": r.comparer(func(order int) bool { return order < 0 }),
		"le": r.comparer(func(order int) bool { return order <= 0 }),
		"gt": r.comparer(func(order int) bool { return order > 0 }),
		"ge": r.comparer(func(order int) bool { return order >= 0 }),

		"index":    r.index,
		"printf":   r.printf,
		"print":    r.printer(fmt.Sprint),
		"println":  r.printer(fmt.Sprintln),
		"html":     r.escaper(total(template.HTMLEscapeString)),
		"js":       r.escaper(total(template.JSEscapeString)),
		"urlquery": r.escaper(total(url.QueryEscape)),
	}
}

func total(f func(string) string) func(string) (string, error) {
	return func(s string) (string, error) { return f(s), nil }
}

// filter charges for what f reads and writes.
func (r *run) filter(f func(string) (string, error)) func(string) (string, error) {
	return func(in string) (string, error) {
		if err := r.spend(len(in)); err != nil {
			return "", err
		}
		out, err := f(in)
		if err != nil {
			return "", err
		}
		return r.result(out)
	}
}

// escaper is filter for a function that can write six bytes for each that it reads.
// No function undoes it, so an argument that a Secret could not hold is refused first.
func (r *run) escaper(f func(string) (string, error)) func(string) (string, error) {
	return r.filter(func(in string) (string, error) {
		if len(in) > corev1.MaxSecretSize {
			return "", errTooLarge
		}
		return f(in)
	})
}

// urlEncode leaves only unreserved characters, so the result is safe in any
// part of a URL. A plus sign for a space would be right only in the query.
func urlEncode(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }

func decodeBase64(s string) (string, error) {
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(s, byteOrderMark))
	if err != nil {
		return "", safeError("the argument is not padded standard base64")
	}
	return string(decoded), nil
}

func (r *run) comparer(holds func(order int) bool) func(a, b any) (bool, error) {
	return func(a, b any) (bool, error) {
		switch x, y := reflect.ValueOf(a), reflect.ValueOf(b); {
		case x.Kind() == reflect.String && y.Kind() == reflect.String:
			return holds(cmp.Compare(x.String(), y.String())), r.spend(min(x.Len(), y.Len()))
		case x.CanInt() && y.CanInt():
			return holds(cmp.Compare(x.Int(), y.Int())), nil
		case x.Kind() == reflect.Bool && y.Kind() == reflect.Bool:
			return holds(cmp.Compare(fmt.Sprint(a), fmt.Sprint(b))), nil
		}
		return false, safeError("its arguments are of the wrong kind: it compares two texts, two whole numbers or two truth values")
	}
}

func (r *run) equal(a, b any, more ...any) (bool, error) {
	for _, other := range append(more, b) {
		if same, err := r.comparer(func(order int) bool { return order == 0 })(a, other); same || err != nil {
			return same, err
		}
	}
	return false, nil
}

// previous falls back on the current value. An empty one could end up accepted as a password.
func (r *run) previous(name string) (any, error) {
	if parts, overlapping := r.values[Previous(name)]; overlapping {
		return scopeOf(parts), r.spend(parts.Size())
	}
	return r.index(r.scope(), name)
}

func (r *run) rotating(name string) (bool, error) {
	_, overlapping := r.values[Previous(name)]
	_, err := r.index(r.scope(), name)
	return overlapping, err
}

// sizeOf returns about how much args take to print.
func sizeOf(args []any) (int, error) {
	size := 0
	for _, arg := range args {
		if _, err := guardOutput(arg); err != nil {
			return 0, err
		}
		size++
		if text := reflect.ValueOf(arg); text.Kind() == reflect.String {
			size += text.Len()
		}
	}
	return size, nil
}

func (r *run) printer(sprint func(...any) string) func(...any) (string, error) {
	return func(args ...any) (string, error) {
		size, err := sizeOf(args)
		if err == nil {
			err = r.reserve(size)
		}
		if err != nil {
			return "", err
		}
		return sprint(args...), nil
	}
}
