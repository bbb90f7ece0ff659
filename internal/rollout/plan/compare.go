package plan

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/pods"
	"keyward.dev/keyward/internal/rollout/workload"
)

// comparison is the difference between what a workload's pods were started with and what is there now.
type comparison struct {
	// changed is the uses that call for a rollout.
	changed []workload.Use
	// missing is the uses without which new pods could not start.
	missing []workload.Use
	// gone is the objects that the pods have read from, and that are no longer there to compare.
	gone []kube.Ref
	// withoutRestart and afterRestart are the readings to record if the pods stay, and if they are replaced.
	withoutRestart, afterRestart map[string]reading
	versions                     map[kube.Ref]string
	contents                     map[kube.Ref]pods.Content
	// isProvisional says that changed may grow once the controller has started.
	isProvisional bool
	// err, unless nil, says why only some of the uses were compared.
	err error
}

var errNotRead = errors.New("an input has not been read")

// SortedUses returns uses in the order in which Decide compares them.
func SortedUses(uses map[workload.Use]bool) []workload.Use {
	return slices.SortedFunc(maps.Keys(uses), func(a, b workload.Use) int { return strings.Compare(nameOf(a), nameOf(b)) })
}

func compare(marker Marker, signer signer, uses map[workload.Use]bool, inputs *Inputs) comparison {
	recorded := marker.Reads
	if marker.ID != signer.id() {
		// The digests were made with another key or for another workload, so they say nothing.
		recorded = nil
	}
	c := comparison{withoutRestart: map[string]reading{}, afterRestart: map[string]reading{}, versions: map[kube.Ref]string{}, contents: map[kube.Ref]pods.Content{}}
	for _, use := range SortedUses(uses) {
		object, wasRead := inputs.Objects[use.Object]
		if !wasRead {
			c.err = cmp.Or(inputs.Err, errNotRead)
			return c
		}
		if _, isKnown := c.contents[use.Object]; !isKnown {
			c.contents[use.Object] = pods.ContentOf(use.Object, object.Digest)
		}
		c.add(signer, recorded, use, uses[use], object)
	}
	return c
}

// add compares one use. required says that new pods cannot start without it.
func (c *comparison) add(signer signer, recorded map[string]reading, use workload.Use, required bool, object Object) {
	name := nameOf(use)
	before, wasRecorded := recorded[name]
	content := contentOf(object.Digest, use)

	exists := object.Digest != nil
	if exists {
		c.versions[use.Object] = object.Digest.Version
	}
	lacksKey := use.Key != "" && len(content) == 0
	isMissing := required && (!exists || lacksKey)
	if isMissing {
		c.missing = append(c.missing, use)
	}

	switch {
	case wasRecorded && !exists && !required && signer.matches(before, use, nil):
		// The pods have never had anything of it.
		c.keep(name, before)
		return
	case wasRecorded && (isMissing || !exists):
		// It may be about to come back as it was, so the reading stays.
		c.gone = append(c.gone, use.Object)
		c.keep(name, before)
		return
	case isMissing:
		return
	}

	now := signer.read(use, content, object.AfterOverlap)
	if from := c.contents[use.Object].FreshFrom(use.Key); !from.IsZero() {
		now.FreshFrom = from.Unix()
	}
	switch {
	case !wasRecorded:
		c.keep(name, now)
	case !signer.accepts(before, use, content):
		c.changed = append(c.changed, use)
		c.withoutRestart[name] = before
		c.afterRestart[name] = now
	case len(now.AfterOverlap) == 0 && signer.matches(before, use, content):
		// The overlap has ended at the source, and this copy has yet to follow.
		// The earlier reading knows what it will change to.
		c.keep(name, before)
	default:
		now.FreshFrom, now.Assumed = before.FreshFrom, before.Assumed
		if before.Keys == "" {
			// An upgrade is no reason to write to every workload.
			now.Keys = ""
		}
		c.keep(name, now)
	}
}

// keep records a reading of content that calls for no restart.
func (c *comparison) keep(name string, r reading) {
	c.withoutRestart[name] = r
	r.Assumed = false
	c.afterRestart[name] = r
}

// accept records a change without a restart.
func (c *comparison) accept(use workload.Use) {
	c.changed = slices.DeleteFunc(c.changed, func(other workload.Use) bool { return other == use })
	c.keep(nameOf(use), c.afterRestart[nameOf(use)])
}

// assume notes that the pods may lack the content that is recorded for a use.
func (c *comparison) assume(use workload.Use) {
	r := c.withoutRestart[nameOf(use)]
	r.Assumed = true
	c.withoutRestart[nameOf(use)] = r
}

// mix notes that some pods have the changed content of a use, so that they are restarted even if the change is taken back.
func (c *comparison) mix(use workload.Use) {
	r := c.withoutRestart[nameOf(use)]
	r.Sum = mixed
	c.withoutRestart[nameOf(use)] = r
}

// freshFrom returns the earliest start at which a container has the changed content of a use, or zero if there is no telling.
// The API server records no time for the removal of a key, and a restore from a backup can bring back earlier times.
func (c *comparison) freshFrom(use workload.Use) time.Time {
	before, now := c.withoutRestart[nameOf(use)], c.afterRestart[nameOf(use)]
	if before.Keys != now.Keys || now.FreshFrom < before.FreshFrom {
		return time.Time{}
	}
	return now.freshFrom()
}

// fingerprint differs whenever the content of the inputs does.
func (c *comparison) fingerprint() string {
	contents := map[string]reading{}
	for name, r := range c.afterRestart {
		contents[name] = reading{Sum: r.Sum, AfterOverlap: r.AfterOverlap}
	}
	return Marker{Reads: contents}.String()
}

// contentOf returns the digests of the keys that use covers.
func contentOf(object *kube.Digest, use workload.Use) map[string]sensitive.Digest {
	if object == nil {
		return nil
	}
	if use.Key == "" {
		return object.Data
	}
	if digest, present := object.Data[use.Key]; present {
		return map[string]sensitive.Digest{use.Key: digest}
	}
	return nil
}
