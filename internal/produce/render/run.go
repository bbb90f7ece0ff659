package render

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"text/template"
	"unsafe"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/value"
)

// The bounds count work and not time, so that a template passes or fails the
// same way on a busy machine.
const (
	maxSteps = 100_000
	maxBytes = 64 << 20
	// maxHeld bounds what functions return for one key, all of which variables could keep.
	maxHeld = 16 << 20
	// maxString leaves room to encode a whole Secret and decode it again.
	maxString = 4 * corev1.MaxSecretSize
)

// safeError is an error whose text is known to hold no value.
type safeError string

func (e safeError) Error() string { return string(e) }

var (
	errSteps = safeError(fmt.Sprintf("the template takes more than %d steps", maxSteps))
	errBytes = safeError(fmt.Sprintf("the template handles more than %d MiB of text", maxBytes>>20))
	errHeld  = safeError(fmt.Sprintf("functions make more than %d MiB of text for one key", maxHeld>>20))
)

// run is one rendering of all the keys of a Template, which share its bounds.
type run struct {
	values       Values
	salts        *Salts
	steps, bytes int
	// held is what functions have returned for the present key, and written is all output so far.
	held, written int
	dot           scope
	executables   map[*goTemplate]*template.Template
	// key is the one that is being rendered.
	key      string
	warnings []string
	// keyStores has the result of each call so far, as each call parses its input anew.
	keyStores map[[4]string]string
	// newKeyStores counts those that were not known from the last rendering.
	newKeyStores int

	// hasMarker is nil unless values are being read back. It reports whether a text holds one that is still unknown.
	hasMarker func(text string) bool

	effort Effort
	// gaveUp, unless nil, is why the run has stopped short of a result.
	gaveUp error
}

// warn notes something about the present key. The text must hold no value.
func (r *run) warn(text string) {
	warning := "key " + r.key + ": " + text
	if !slices.Contains(r.warnings, warning) {
		r.warnings = append(r.warnings, warning)
	}
}

// scope is a template's dot. Each entry is a string or, for a value with
// several parts, a scope of those.
type scope map[string]any

func newRun(values Values, salts *Salts) *run {
	return &run{values: values, salts: salts, executables: map[*goTemplate]*template.Template{}}
}

// restart begins another rendering, with what is left of the bounds.
func (r *run) restart(values Values, salts *Salts) {
	r.values = values
	r.salts = salts
	r.dot = nil
}

// setValue replaces one value, and keeps the scope of the others.
func (r *run) setValue(name string, parts sensitive.Data) {
	r.values[name] = parts
	if _, inScope := r.dot[name]; inScope {
		r.dot[name] = scopeOf(parts)
	}
}

func (r *run) scope() scope {
	if r.dot != nil {
		return r.dot
	}
	r.dot = make(scope, len(r.values))
	for name, parts := range r.values {
		if !strings.HasPrefix(name, Previous("")) {
			r.dot[name] = scopeOf(parts)
		}
	}
	return r.dot
}

func scopeOf(parts sensitive.Data) any {
	if whole, ok := parts[value.Whole]; ok && len(parts) == 1 {
		return textOf(whole)
	}
	inner := make(scope, len(parts))
	for part, content := range parts {
		inner[part] = textOf(content)
	}
	delete(inner, named)
	return inner
}

// textOf shares a value's bytes, which never change. A copy would double the
// memory of all inputs at each rendering, whether the template uses them or not.
func textOf(content sensitive.Value) string {
	return unsafe.String(unsafe.SliceData(content.Reveal()), content.Len())
}

// step charges for running a list of nodes that many times.
func (r *run) step(times, nodes int) error {
	r.steps += min(times, maxSteps+1) * nodes
	if r.steps > maxSteps {
		return errSteps
	}
	return r.proceed(r.steps > quickSteps)
}

// spend charges for a string of that size.
func (r *run) spend(size int) error {
	if size > maxString {
		return errTooLarge
	}
	return r.charge(size)
}

// reserve charges for a string of that size that a function returns.
func (r *run) reserve(size int) error {
	if err := r.spend(size); err != nil {
		return err
	}
	r.held += size
	if r.held > maxHeld {
		return errHeld
	}
	return nil
}

// result charges for text, and returns it as a template function does.
func (r *run) result(text string) (string, error) { return text, r.reserve(len(text)) }

// charge is spend for work that makes no single string.
func (r *run) charge(size int) error {
	r.bytes += size
	if r.bytes > maxBytes {
		return errBytes
	}
	return r.proceed(r.bytes > quickBytes)
}

// bytesLeft is how much can be charged before the run fails or gives up.
func (r *run) bytesLeft() int {
	if r.effort.quick {
		return quickBytes - r.bytes
	}
	return maxBytes - r.bytes
}

// guardRange stands before each range, and charges for all its iterations at once.
func (r *run) guardRange(nodes int, over any) (any, error) {
	switch v := reflect.ValueOf(over); {
	case v.CanInt():
		return over, r.step(int(max(v.Int(), 0)), nodes)
	case v.Kind() == reflect.Map, v.Kind() == reflect.Slice:
		return over, r.step(v.Len(), nodes)
	}
	return nil, safeError("range needs a number, a list, a dictionary or a value with parts")
}

// guardOutput stands at the end of each action. Go would print a map as
// "map[...]" and nil as "<no value>", which nobody wants in a Secret.
func guardOutput(output any) (any, error) {
	if parts, ok := output.(scope); ok {
		return nil, safeError("name one of: " + strings.Join(parts.names(), ", "))
	}
	switch kind := reflect.ValueOf(output).Kind(); kind {
	case reflect.Invalid:
		return nil, safeError("the result is null; give it a default")
	case reflect.Map, reflect.Slice:
		return nil, safeError("the result is a list or a dictionary; take one element, or pass it to toJson or join")
	default:
		return output, nil
	}
}

// boundedOutput refuses to grow past what a Secret can hold.
type boundedOutput struct{ text strings.Builder }

func (b *boundedOutput) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > corev1.MaxSecretSize {
		return 0, errTooLarge
	}
	return b.text.Write(p)
}
