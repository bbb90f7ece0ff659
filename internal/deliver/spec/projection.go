package spec

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Projection turns a source into the content of its copies. The zero value
// copies the type and all keys, and no metadata.
type Projection struct {
	// Include, unless empty, is the only keys to copy. Exclude outranks it.
	Include, Exclude glob.List
	Rename           map[string]string

	// CopyLabels and CopyAnnotations choose among the source's.
	CopyLabels, CopyAnnotations glob.List
	// Labels and Annotations are added as they are.
	Labels, Annotations map[string]string

	// RefusedTypes are the Secret types that are not copied.
	RefusedTypes glob.List
}

// sourceOnly is the labels and annotations that mean something only on the source.
// On a copy they would get it pruned, adopted or treated as a token.
var sourceOnly = glob.List{
	kube.Domain + "*",
	"kubectl.kubernetes.io/*", "applyset.kubernetes.io/*", "config.k8s.io/owning-inventory",
	"app.kubernetes.io/instance", "app.kubernetes.io/managed-by",
	"argocd.argoproj.io/instance", "argocd.argoproj.io/tracking-id", "argocd.argoproj.io/installation-id", "argocd.argoproj.io/hook*",
	"kustomize.toolkit.fluxcd.io/*", "helm.toolkit.fluxcd.io/*",
	"meta.helm.sh/*", "helm.sh/hook*", "kapp.k14s.io/*",
	"kubernetes.io/service-account.*", "kubernetes.io/legacy-token-*",
}

// IsSourceOnly reports whether a label or annotation is one of those.
func IsSourceOnly(name string) bool { return sourceOnly.Match(name) }

// Apply returns the content of the copies of source. neverCopied is more labels and
// annotations that are left behind whatever the projection says.
func (p Projection) Apply(source *kube.Object, neverCopied glob.List) (*owned.Content, *problem.Problem) {
	if source.Type != "" && p.RefusedTypes.Match(string(source.Type)) {
		return nil, problem.Stall(problem.InvalidSource, "%s has type %s, which is not copied", source.Ref, source.Type)
	}
	if p.steps(source) > maxGlobSteps {
		return nil, problem.Stall(problem.TooLarge, "%s has too many keys, labels or annotations to match against these globs; use fewer or shorter ones", source.Ref)
	}
	content := p.MetadataOf(source, neverCopied)
	content.Data = make(sensitive.Data, len(source.Data))
	content.Binary = sets.New[string]()
	for _, key := range slices.Sorted(maps.Keys(source.Data)) {
		name, copied := p.NameOf(key)
		if !copied {
			continue
		}
		if _, taken := content.Data[name]; taken {
			return nil, problem.Stall(problem.InvalidSpec, "two keys of %s would both be called %s; rename or exclude one", source.Ref, name)
		}
		content.Data[name] = source.Data[key]
		if source.Binary.Has(key) {
			content.Binary.Insert(name)
		}
	}
	content.Type = typeOfCopy(source.Type, content.Data)
	return content, nil
}

// typeOfCopy returns the source's type, or Opaque if a copy with that data could not have it.
func typeOfCopy(sourceType corev1.SecretType, data sensitive.Data) corev1.SecretType {
	_, isMalformed := kube.MalformedKey(sourceType, data)
	missing := kube.MissingKeys(sourceType, func(key string) bool {
		_, present := data[key]
		return present
	})
	// Kubernetes deletes a token Secret that has no ServiceAccount beside it.
	if isMalformed || len(missing) > 0 || sourceType == corev1.SecretTypeServiceAccountToken {
		return corev1.SecretTypeOpaque
	}
	return sourceType
}

// maxGlobSteps bounds the work of choosing one copy's keys and metadata. A
// thousand keys of 30 characters and twenty globs of 20 need less than half of it.
const maxGlobSteps = 30_000_000

// steps returns the most work that matching the source's names can take.
func (p Projection) steps(source *kube.Object) int64 {
	return globSteps(p.Include, source.Data) + globSteps(p.Exclude, source.Data) +
		globSteps(p.CopyLabels, source.Labels) + globSteps(p.CopyAnnotations, source.Annotations)
}

func globSteps[V any](patterns glob.List, entries map[string]V) int64 {
	if len(patterns) == 0 {
		return 0
	}
	characters := 0
	for name := range entries {
		characters += len(name)
	}
	// A literal pattern is read at most once for each name.
	return int64(patterns.Wildcards().Weight())*int64(characters) + int64(patterns.Weight())*int64(len(entries))
}

// NameOf returns what a key of the source is called in the copies, and whether they have it.
func (p Projection) NameOf(key string) (name string, copied bool) {
	isIncluded := len(p.Include) == 0 || p.Include.Match(key)
	return cmp.Or(p.Rename[key], key), isIncluded && !p.Exclude.Match(key)
}

// MetadataOf is Apply for the labels and annotations alone.
func (p Projection) MetadataOf(source *kube.Object, neverCopied glob.List) *owned.Content {
	choose := func(entries map[string]string, patterns glob.List, extra map[string]string) map[string]string {
		chosen := map[string]string{}
		for name, text := range entries {
			if patterns.Match(name) && !sourceOnly.Match(name) && !neverCopied.Match(name) {
				chosen[name] = text
			}
		}
		maps.Copy(chosen, extra)
		return chosen
	}
	return &owned.Content{
		Labels:      choose(source.Labels, p.CopyLabels, p.Labels),
		Annotations: choose(source.Annotations, p.CopyAnnotations, p.Annotations),
	}
}

// MissingKeys is the problem of keys that Include names exactly and the source
// lacks. The rest is still delivered, so that a removed key leaves the copies.
func (p Projection) MissingKeys(source *kube.Object) *problem.Problem {
	// The keys of a RoleBinding stand for its fields, and it may well have no subjects.
	if source.Kind == kube.RoleBinding {
		return nil
	}
	var missing []string
	for _, key := range p.Include {
		_, present := source.Data[key]
		if !present && glob.IsLiteral(key) && !p.Exclude.Match(key) {
			missing = append(missing, key)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return problem.Wait(problem.KeyMissing, "%s has no key %s; add it there, or stop including it", source.Ref, strings.Join(missing, ", "))
}
