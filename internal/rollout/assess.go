package rollout

import (
	"context"
	"maps"
	"slices"
	"strings"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

// maxUses keeps a marker to about half of what annotations can hold.
const maxUses = 1000

// assessment compares what a workload's pods were started with and what is there now.
type assessment struct {
	// last is the marker that applies, kept is that brought up to date without a rollout, and next with one.
	last, kept, next marker
	// changed calls for a rollout. missing would keep new pods from starting.
	changed, missing []workload.Use
	// lost is the objects that the pods have read from, and that are not there to compare.
	lost     []kube.Ref
	versions map[kube.Ref]string
}

// reader is how an assessment sees Secrets and ConfigMaps.
type reader struct {
	digest func(context.Context, kube.Ref) (*kube.Digest, error)
	fading func(kube.Ref) sensitive.Successors
}

func signerOf(key sensitive.Value, w *workload.Workload) signer {
	return signer{key, string(w.GetUID())}
}

func (r reader) assess(ctx context.Context, s signer, last marker, uses map[workload.Use]bool) (a assessment, err error) {
	if len(uses) > maxUses {
		return a, problem.Stall(problem.TooLarge, "it reads %d keys and objects, and at most %d can be followed; use envFrom, or whole volumes", len(uses), maxUses)
	}
	if last.ID != s.id() {
		last = marker{rollout: last.rollout}
	}
	a = assessment{last: last, versions: map[kube.Ref]string{}}
	a.next = marker{Format: markerFormat, ID: s.id(), Reads: map[string]reading{}, rollout: last.rollout}
	a.kept = a.next
	a.kept.Reads = map[string]reading{}

	for _, use := range slices.SortedFunc(maps.Keys(uses), func(a, b workload.Use) int { return strings.Compare(nameOf(a), nameOf(b)) }) {
		object, err := r.digest(ctx, use.Object)
		if err != nil {
			return a, err
		}
		content, name := contentOf(object, use), nameOf(use)
		before, known := last.Reads[name]
		if object != nil {
			a.versions[use.Object] = object.Version
		}
		lacking := uses[use] && (object == nil || use.Key != "" && len(content) == 0)
		if lacking {
			a.missing = append(a.missing, use)
		}
		// What has gone may be about to come back as it was, so the record stands.
		if lacking || object == nil && known {
			if known {
				a.lost = append(a.lost, use.Object)
				a.kept.Reads[name], a.next.Reads[name] = before, before
			}
			continue
		}
		now := s.record(use, content, r.fading(use.Object))
		switch same, equivalent := s.compare(before, use, content); {
		case known && !equivalent:
			a.changed = append(a.changed, use)
			a.kept.Reads[name], a.next.Reads[name] = before, now
		case known && same && len(now.Fading) == 0:
			// A copy can lag behind the end of an overlap, which is then no longer foretold.
			a.kept.Reads[name], a.next.Reads[name] = before, before
		default:
			a.kept.Reads[name], a.next.Reads[name] = now, now
		}
	}
	return a, nil
}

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

// listed names a few uses, for a message.
func listed(uses []workload.Use) string {
	const most = 5
	var names []string
	for _, use := range uses {
		names = append(names, use.String())
	}
	return problem.List(names, most)
}
