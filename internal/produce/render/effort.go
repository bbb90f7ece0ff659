package render

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"maps"
	"slices"

	"keyward.dev/keyward/internal/base/sensitive"
)

// A quick rendering takes a few milliseconds at most. It makes no bcrypt hash.
const (
	quickSteps     = 10_000
	quickBytes     = 4 << 20
	quickCompared  = 16 << 20
	quickKeyStores = 2
)

// ErrSlow means that the work needs more than Quick allows. It says nothing about the template.
var ErrSlow = errors.New("it takes too long to be done at once")

// Effort says when to give up work that is within the template's limits. The zero value never does.
type Effort struct {
	quick     bool
	cancelled <-chan struct{}
}

// Quick gives up, with ErrSlow, as soon as the work turns out to be slow.
func Quick() Effort { return Effort{quick: true} }

// Until gives up, with context.Canceled, soon after ctx ends.
func Until(ctx context.Context) Effort { return Effort{cancelled: ctx.Done()} }

// errGaveUp unwinds a template. The caller then returns run.gaveUp in its place.
const errGaveUp = safeError("the work was given up")

// proceed returns an error if the run must give up. isSlow says that it has gone, or is about to go, beyond what is quick.
func (r *run) proceed(isSlow bool) error {
	select {
	case <-r.effort.cancelled:
		r.gaveUp = context.Canceled
	default:
		if isSlow && r.effort.quick {
			r.gaveUp = ErrSlow
		}
	}
	if r.gaveUp != nil {
		return errGaveUp
	}
	return nil
}

// RenderingID differs between any two renderings that could give different results. It
// is an unkeyed digest of values, so it must never be stored or shown.
func (t Template) RenderingID(values Values, salts *Salts) string {
	sum := t.digestWith(values)
	writeData(sum, sensitive.Data{"key": salts.Key})
	writeData(sum, salts.Known)
	// Of the Secret, only its hashes matter. So a repair of the rest does not start the work again.
	_, _ = fmt.Fprintf(sum, "%q", hashesIn(salts.Published))
	return fmt.Sprintf("rendering %x", sum.Sum(nil))
}

// RecoveryID is RenderingID for the arguments of Recover.
func (t Template) RecoveryID(data sensitive.Data, known Values, wanted map[string][]string) string {
	sum := t.digestWith(known)
	writeData(sum, data)
	_, _ = fmt.Fprintf(sum, "%q", wanted) // Maps are printed in the order of their keys.
	return fmt.Sprintf("recovery %x", sum.Sum(nil))
}

func (t Template) digestWith(values Values) hash.Hash {
	sum := sha256.New()
	_, _ = fmt.Fprint(sum, t.Fingerprint())
	for _, name := range slices.Sorted(maps.Keys(values)) {
		_, _ = fmt.Fprintf(sum, "%q", name)
		writeData(sum, values[name])
	}
	return sum
}

func writeData(sum hash.Hash, data sensitive.Data) {
	_, _ = fmt.Fprintf(sum, "{%d}", len(data))
	for _, key := range sortedKeys(data) {
		_, _ = fmt.Fprintf(sum, "%q%d:", key, data[key].Len())
		sum.Write(data[key].Reveal())
	}
}

// Size is the number of bytes in all parts of the values.
func (v Values) Size() (size int) {
	for _, parts := range v {
		size += parts.Size()
	}
	return size
}
