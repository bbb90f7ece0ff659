package render

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"hash"
	"reflect"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/sensitive"
)

// Work is what a costly call counts for, whatever the machine. One unit is roughly a millisecond.
type Work int

const (
	// maxWork allows more than a hundred bcrypt hashes, or four RSA keys of 4096 bits.
	maxWork      Work = 8000
	maxBriefWork Work = 100
	quickWork    Work = 10
	// maxKept bounds the results of one session, all of which are stored.
	maxKept = 256
	// maxKeySize is that of an RSA key of 8192 bits in DER, with room for its wrapping.
	maxKeySize = 5 << 10
)

var (
	errTooManyKept = safeError(fmt.Sprintf("the template has more than %d results of random or costly functions", maxKept))
	errTooMuchWork = safeError("the template makes or opens too many hashes, keys and PKCS#12 files; split the object")
	errNotBrief    = safeError("functions that make or open hashes and keys take too long to be used here")
)

// KeyWork is for parsing a private key of that size in DER, and using it once. It is never quick.
func KeyWork(size int) (Work, error) {
	if size > maxKeySize {
		return 0, safeError("the private key is larger than an RSA key of 8192 bits")
	}
	// Arithmetic takes time with the cube of a key's length.
	const sizeOf2048Bits = 1200
	multiple := size/sizeOf2048Bits + 1
	return quickWork + Work(4*multiple*multiple*multiple), nil
}

// keptResults counts what a session has put in its salts.
type keptResults struct {
	isBrief bool
	// work is charged for known results too, so that a template passes or fails the same way once its salts are lost.
	work, newWork Work
	size          int
	// calls counts the random calls so far that had the same place and arguments.
	calls map[string]int
}

// Random returns the result that this call had in the last rendering, or else what produce makes. A call
// is the same if it has the same place and arguments, and as many calls with those have come before it.
func (c *Call) Random(work Work, produce func() (string, error)) (string, error) {
	if c.IsReadingBack() {
		return c.run.salts.blank, nil
	}
	return c.keep(c.randomID(), work, nil, produce)
}

// Costly is Random for a function whose result depends only on its arguments.
func (c *Call) Costly(work Work, produce func() (string, error)) (string, error) {
	if c.IsReadingBack() {
		return c.run.salts.blank, nil
	}
	return c.keep(idOf(c.digest()), work, nil, produce)
}

func (c *Call) randomID() string {
	mac := c.digest()
	_, _ = fmt.Fprintf(mac, "%q%q", c.now.place.Section, c.now.key())
	same := idOf(mac)
	if c.kept.calls == nil {
		c.kept.calls = map[string]int{}
	}
	c.kept.calls[same]++
	_, _ = fmt.Fprint(mac, c.kept.calls[same])
	return idOf(mac)
}

// digest begins the name under which a result is stored. If it changed between releases, so would those results.
func (c *Call) digest() hash.Hash {
	mac := c.newMAC()
	_, _ = fmt.Fprintf(mac, "call %q", c.name)
	for _, arg := range c.args {
		_ = walk(arg, 0, func(element reflect.Value, depth int) error { // Only nesting can fail, which measure has checked.
			switch {
			case element.Kind() == reflect.String:
				_, _ = fmt.Fprintf(mac, "%d:%d:%s,", depth, element.Len(), element.String())
			case element.CanInt(), element.CanUint():
				_, _ = fmt.Fprintf(mac, "%d:%v,", depth, element)
			default:
				_, _ = fmt.Fprintf(mac, "%d,", depth)
			}
			return nil
		})
	}
	return mac
}

func (s *Session) newMAC() hash.Hash { return hmac.New(sha256.New, s.run.salts.Key.Reveal()) }

func idOf(mac hash.Hash) string { return fmt.Sprintf("%x", mac.Sum(nil)[:16]) }

// key returns the key that is being rendered. In a YAML map that is the last one
// written, unless the result goes into a variable, which any key may use.
func (e *execution) key() string {
	switch {
	case e.place.Key != "":
		return e.place.Key
	case e.variable != "":
		return e.variable
	}
	written := e.output.text.String()
	for {
		start := strings.LastIndexByte(written, '\n') + 1
		key, _, hasKey := strings.Cut(written[start:], ":")
		if hasKey && !strings.HasPrefix(key, " ") && !strings.HasPrefix(key, "#") {
			return strings.Trim(key, `"' `)
		}
		if start == 0 {
			return ""
		}
		written = written[:start-1]
	}
}

// keep returns the result of that name. isStale, unless nil, turns down a known one.
func (s *Session) keep(id string, work Work, isStale func(string) bool, produce func() (string, error)) (string, error) {
	salts := s.run.salts
	if result, isUsed := salts.Used[id]; isUsed {
		return textOf(result), nil
	}
	if err := s.chargeWork(work); err != nil {
		return "", err
	}
	result, isKnown := salts.Known[id]
	if !isKnown || isStale != nil && isStale(textOf(result)) {
		s.kept.newWork += work
		if err := s.run.proceed(s.kept.newWork > quickWork); err != nil {
			return "", err
		}
		made, err := produce()
		if err != nil {
			return "", err
		}
		result = sensitive.FromString(made)
	}
	s.kept.size += result.Len()
	if s.kept.size > corev1.MaxSecretSize {
		return "", errTooLarge
	}
	if salts.Used == nil {
		salts.Used = sensitive.Data{}
	}
	salts.Used[id] = result
	return textOf(result), nil
}

func (s *Session) chargeWork(work Work) error {
	s.kept.work += min(work, maxWork+1)
	switch {
	case len(s.run.salts.Used) >= maxKept:
		return errTooManyKept
	case s.kept.isBrief && s.kept.work > maxBriefWork:
		return errNotBrief
	case s.kept.work > maxWork:
		return errTooMuchWork
	}
	return nil
}

// clock returns the real time, which no template sees as it is.
func (s *Session) clock() time.Time {
	if now := s.run.salts.Now; !now.IsZero() {
		return now
	}
	return time.Now()
}
