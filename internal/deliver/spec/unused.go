package spec

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/kube"
)

// Unused says, for each part of a Projection, which entries do nothing to a source.
type Unused struct {
	Include, Exclude, Rename, CopyLabels, CopyAnnotations []error
}

// UnusedOn takes the arguments of Apply, which must have succeeded with them.
func (p Projection) UnusedOn(source *kube.Object, neverCopied glob.List) Unused {
	keys := slices.Collect(maps.Keys(source.Data))
	neverCopied = slices.Concat(sourceOnly, neverCopied)
	return Unused{
		Include:         p.unusedIncludes(source.Ref, keys),
		Exclude:         p.unusedExcludes(source.Ref, keys),
		Rename:          p.unusedRenames(source),
		CopyLabels:      unusedMetadata(source.Ref, p.CopyLabels, source.Labels, neverCopied),
		CopyAnnotations: unusedMetadata(source.Ref, p.CopyAnnotations, source.Annotations, neverCopied),
	}
}

func matchesAny(pattern string, names []string) bool {
	return slices.ContainsFunc(names, glob.List{pattern}.Match)
}

// comesAndGoes is true of a pattern for the keys that a ManagedSecret has only during a rotation.
func comesAndGoes(pattern string) bool { return strings.Contains(pattern, ".previous") }

func (p Projection) unusedIncludes(source kube.Ref, keys []string) (unused []error) {
	kept := slices.DeleteFunc(slices.Clone(keys), p.Exclude.Match)
	for _, pattern := range p.Include {
		switch {
		case matchesAny(pattern, kept):
		case p.Exclude.Match(pattern) || matchesAny(pattern, keys):
			unused = append(unused, fmt.Errorf("%q includes nothing, because exclude outranks it; remove one of the two", pattern))
		case !glob.IsLiteral(pattern) && !comesAndGoes(pattern): // MissingKeys reports an exact name.
			unused = append(unused, fmt.Errorf("%q matches no key of %s; correct or remove it", pattern, source))
		}
	}
	return unused
}

func (p Projection) unusedExcludes(source kube.Ref, keys []string) (unused []error) {
	for _, pattern := range p.Exclude {
		if !matchesAny(pattern, keys) && !comesAndGoes(pattern) {
			unused = append(unused, fmt.Errorf("%q matches no key of %s, so it keeps nothing back; correct or remove it", pattern, source))
		}
	}
	return unused
}

func (p Projection) unusedRenames(source *kube.Object) (unused []error) {
	for _, key := range slices.Sorted(maps.Keys(p.Rename)) {
		_, present := source.Data[key]
		_, copied := p.NameOf(key)
		switch {
		case !present && !comesAndGoes(key):
			unused = append(unused, fmt.Errorf("%s has no key %q; write the source's key first, and then the copy's", source.Ref, key))
		case !copied:
			unused = append(unused, fmt.Errorf("%q is not copied, so it is not renamed; include it under the source's name for it", key))
		}
	}
	return unused
}

func unusedMetadata(source kube.Ref, patterns glob.List, entries map[string]string, neverCopied glob.List) (unused []error) {
	if len(patterns) == 0 {
		return nil
	}
	copyable := slices.DeleteFunc(slices.Collect(maps.Keys(entries)), neverCopied.Match)
	for _, pattern := range patterns {
		switch {
		case pattern == "*" || matchesAny(pattern, copyable):
		case neverCopied.Match(pattern):
			unused = append(unused, fmt.Errorf("%q is a deployment or replication tool's mark, which is never copied; remove it", pattern))
		default:
			unused = append(unused, fmt.Errorf("%q matches nothing on %s that can be copied; correct or remove it", pattern, source))
		}
	}
	return unused
}
