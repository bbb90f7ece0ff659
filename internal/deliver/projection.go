package deliver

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

	// CopyOwners gives the copies the source's ownerReferences.
	CopyOwners bool
	// RefusedTypes are the Secret types that are not copied.
	RefusedTypes glob.List

	// KeysAnnotation, unless empty, names an annotation that lists the keys.
	KeysAnnotation string
}

// neverCopied is the labels and annotations that mean something only on the
// source. On a copy they would get it pruned, adopted or treated as a token.
// Config.NeverCopied adds those that would get it replicated further.
var neverCopied = glob.List{
	kube.Domain + "*",
	"kubectl.kubernetes.io/*", "applyset.kubernetes.io/*", "config.k8s.io/owning-inventory",
	"app.kubernetes.io/instance", "app.kubernetes.io/managed-by",
	"argocd.argoproj.io/instance", "argocd.argoproj.io/tracking-id", "argocd.argoproj.io/installation-id", "argocd.argoproj.io/hook*",
	"kustomize.toolkit.fluxcd.io/*", "helm.toolkit.fluxcd.io/*",
	"meta.helm.sh/*", "helm.sh/hook*", "kapp.k14s.io/*",
	"kubernetes.io/service-account.*", "kubernetes.io/legacy-token-*",
}

func (p Projection) apply(source *kube.Object, toolMarks glob.List) (*owned.Content, *problem.Problem) {
	if source.Type != "" && p.RefusedTypes.Match(string(source.Type)) {
		return nil, problem.Stall(problem.InvalidSource, "%s has type %s, which is not copied", source.Ref, source.Type)
	}
	if p.steps(source) > maxGlobSteps {
		return nil, problem.Stall(problem.TooLarge, "%s has too many keys, labels or annotations to match against these globs; use fewer or shorter ones", source.Ref)
	}
	content := p.metadataOf(source, toolMarks)
	content.Type, content.Data, content.Binary = source.Type, make(sensitive.Data, len(source.Data)), sets.New[string]()
	for _, key := range slices.Sorted(maps.Keys(source.Data)) {
		name, copied := p.nameOf(key)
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
	for _, owner := range source.Owners {
		if p.CopyOwners {
			owner.BlockOwnerDeletion = nil // that takes rights on the owner, which we lack
			content.Owners = append(content.Owners, owner)
		}
	}
	if p.KeysAnnotation != "" {
		content.Annotations[p.KeysAnnotation] = strings.Join(slices.Sorted(maps.Keys(content.Data)), ",")
	}
	_, malformed := kube.MalformedKey(content.Type, content.Data)
	incomplete := len(kube.MissingKeys(content.Type, func(key string) bool { _, ok := content.Data[key]; return ok })) > 0
	// Kubernetes deletes a token Secret that has no account beside it.
	if malformed || incomplete || content.Type == corev1.SecretTypeServiceAccountToken {
		content.Type = corev1.SecretTypeOpaque
	}
	return content, nil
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

func (p Projection) nameOf(key string) (name string, copied bool) {
	return cmp.Or(p.Rename[key], key), (len(p.Include) == 0 || p.Include.Match(key)) && !p.Exclude.Match(key)
}

func (p Projection) metadataOf(source *kube.Object, toolMarks glob.List) *owned.Content {
	excluded := slices.Concat(neverCopied, toolMarks)
	return &owned.Content{
		Labels:      chosen(source.Labels, p.CopyLabels, excluded, p.Labels),
		Annotations: chosen(source.Annotations, p.CopyAnnotations, excluded, p.Annotations),
	}
}

// missingKeys is the problem of keys that Include names exactly and the source
// lacks. The rest is still delivered, so that a removed key leaves the copies.
func (p Projection) missingKeys(source *kube.Object) *problem.Problem {
	var missing []string
	for _, key := range p.Include {
		if _, ok := source.Data[key]; !ok && source.Kind != kube.RoleBinding && glob.IsLiteral(key) && !p.Exclude.Match(key) {
			missing = append(missing, key)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return problem.Wait(problem.KeyMissing, "%s has no key %s; add it there, or stop including it", source.Ref, strings.Join(missing, ", "))
}

func chosen(entries map[string]string, patterns, excluded glob.List, extra map[string]string) map[string]string {
	result := map[string]string{}
	for name, text := range entries {
		if patterns.Match(name) && !excluded.Match(name) {
			result[name] = text
		}
	}
	maps.Copy(result, extra)
	return result
}
