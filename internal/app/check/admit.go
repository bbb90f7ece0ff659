package check

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

// admission does to a manifest what the API server does before the controller sees it.
type admission struct {
	scheme    *runtime.Scheme
	kinds     []*customKind
	namespace string
	// prefixes begin the annotations that any dialect reads.
	prefixes []string
	admitted int
}

func newAdmission(dialects []dialect.Dialect, scheme *runtime.Scheme, namespace string) (a *admission, err error) {
	a = &admission{scheme: scheme, namespace: namespace}
	for _, d := range dialects {
		a.prefixes = append(a.prefixes, d.AnnotationPrefixes...)
	}
	a.kinds, err = customKindsOf(dialects)
	return a, err
}

func isWorkload(kind schema.GroupVersionKind) bool {
	return slices.Contains(workload.Kinds, kube.Kind(kind.Kind)) && workload.GroupVersionKind(kube.Kind(kind.Kind)) == kind
}

// isPlain is true of the other kinds of Kubernetes on which the controller reads annotations.
func isPlain(kind schema.GroupVersionKind) bool {
	switch kube.Kind(kind.Kind) {
	case kube.Secret, kube.ConfigMap, kube.ServiceAccount, dialect.NamespaceKind:
		return kind.GroupVersion() == corev1.SchemeGroupVersion
	case kube.Role, kube.RoleBinding:
		return kind.GroupVersion() == rbacv1.SchemeGroupVersion
	}
	return false
}

// admit sets the subject's object, or adds the findings that say why not. It returns false for an object that is to be skipped.
func (a *admission) admit(ctx context.Context, s *subject) (isOurs bool, err error) {
	kind := s.manifest.GroupVersionKind()
	custom := slices.IndexFunc(a.kinds, func(k *customKind) bool { return k.GroupKind() == kind.GroupKind() })
	s.warnOfMisspeltDomains()
	switch {
	case custom >= 0:
		s.warnOfIdleAnnotations()
		return true, a.admitCustom(ctx, s, a.kinds[custom])
	case isWorkload(kind) || isPlain(kind):
		// What is wrong with another tool's objects is not for us to say.
		isOurs = a.isAddressed(s.manifest.Object) || len(s.findings) > 0
		a.admitBuiltIn(s)
		return isOurs, nil
	}
	a.refuseMisspeltKind(s)
	s.warnOfIdleAnnotations()
	return len(s.findings) > 0, nil
}

// isAddressed reports whether a dialect's annotation is anywhere in an object, even in the wrong place.
func (a *admission) isAddressed(value any) bool {
	entries, _ := value.(map[string]any)
	for key, inner := range entries {
		isOurs := slices.ContainsFunc(a.prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
		// A key of a Secret or ConfigMap has no slash.
		if isOurs && strings.Contains(key, "/") || a.isAddressed(inner) {
			return true
		}
	}
	return false
}

// warnOfIdleAnnotations covers the kinds on which the controller does not look for ours.
func (s *subject) warnOfIdleAnnotations() {
	for _, warning := range dialect.KeywardAnnotations.Check(kube.Kind(s.manifest.GetKind()), s.manifest.GetLabels(), s.manifest.GetAnnotations()) {
		s.reportProblem(Warning, warning)
	}
}

// warnOfMisspeltDomains finds what the controller cannot, since its cache drops the annotations of other domains.
func (s *subject) warnOfMisspeltDomains() {
	set := dialect.KeywardAnnotations
	for name := range s.manifest.GetAnnotations() {
		_, word, _ := strings.Cut(name, "/")
		_, isRead := set.Read[set.Prefix+word]
		if isRead && !strings.HasPrefix(name, set.Stem()) && dialect.Nearest(strings.ToLower(name), []string{set.Prefix + word}, maxTypos) != "" {
			s.report(Warning, problem.Doubtful, childPath("metadata.annotations", name), "%s: no such annotation is known, so it has no effect; did you mean %s?", name, set.Prefix+word)
		}
	}
}

const maxTypos = 2

// refuseMisspeltKind finds an object that would be skipped only because of a slip in its kind or group.
func (a *admission) refuseMisspeltKind(s *subject) {
	written := s.manifest.GroupVersionKind()
	var ofGroup []string
	for _, kind := range a.kinds {
		if kind.Group == written.Group {
			ofGroup = append(ofGroup, kind.Kind)
		}
		lacksGroup := written.Group == "" && kind.Group == v1alpha1.GroupVersion.Group
		if kind.Kind == written.Kind && (lacksGroup || isMisspeltGroup(written.Group, kind.Group)) {
			s.report(Error, unknownKind, "apiVersion", "there is no %s in %.100s; write apiVersion: %s", kind.Kind, written.GroupVersion(), kind.GroupVersion())
			return
		}
	}
	switch meant := nearest(written.Kind, ofGroup); {
	case meant != "":
		s.report(Error, unknownKind, "kind", "%s has no kind %.100s; did you mean %s?", written.Group, written.Kind, meant)
	case written.Group == v1alpha1.GroupVersion.Group:
		s.report(Error, unknownKind, "kind", "%s has no kind %.100s; use one of %s", written.Group, written.Kind, strings.Join(ofGroup, ", "))
	}
}

// isMisspeltGroup also takes keyward.io for keyward.dev.
func isMisspeltGroup(written, known string) bool {
	isOurStem := known == v1alpha1.GroupVersion.Group && strings.HasPrefix(written, dialect.KeywardAnnotations.Stem())
	return written != known && (isOurStem || nearest(written, []string{known}) != "")
}

func (a *admission) admitCustom(ctx context.Context, s *subject, kind *customKind) error {
	schemaOf, isServed := kind.schemas[s.manifest.GroupVersionKind().Version]
	if !isServed {
		s.report(Error, unknownKind, "apiVersion", "%s is not served in this version; write apiVersion: %s", kind.Kind, kind.GroupVersion())
		return nil
	}
	compiled, err := schemaOf()
	if err != nil {
		return err
	}
	manifest := s.manifest.DeepCopy()
	// The API server takes no status with a new object, so one that was exported with the rest does no harm.
	delete(manifest.Object, "status")
	metadata := a.metadataOf(s, manifest, kind.isNamespaced, apivalidation.NameIsDNSSubdomain)
	if metadata == nil {
		return nil
	}
	for _, path := range compiled.normalize(manifest.Object) {
		s.report(Error, unknownField, path, "%s: there is no such field; %s", path, compiled.remedyForUnknown(path))
	}
	// A misspelt field is often a required one, which need not be reported twice.
	if s.hasErrors() {
		return nil
	}
	if err := objectmeta.SetObjectMeta(manifest.Object, metadata); err != nil {
		return err
	}
	s.reportFieldErrors(compiled.validate(ctx, manifest.Object))
	typed, err := a.scheme.New(kind.GroupVersionKind)
	if err != nil || s.hasErrors() {
		return err
	}
	manifest.SetGroupVersionKind(kind.GroupVersionKind)
	s.decode(manifest, typed.(client.Object))
	return nil
}

func (a *admission) admitBuiltIn(s *subject) {
	kind := s.manifest.GroupVersionKind()
	isNamespace := kube.Kind(kind.Kind) == dialect.NamespaceKind
	manifest := &unstructured.Unstructured{Object: maps.Clone(s.manifest.Object)}
	// The rules for names differ from kind to kind. These are the loosest.
	metadata := a.metadataOf(s, manifest, !isNamespace, func(name string, _ bool) []string { return content.IsPathSegmentName(name) })
	if s.hasErrors() {
		return
	}
	switch {
	case isNamespace:
		metav1.SetMetaDataLabel(metadata, corev1.LabelMetadataName, metadata.Name)
		s.object = &corev1.Namespace{ObjectMeta: *metadata}
	case isPlain(kind):
		s.object = &metav1.PartialObjectMetadata{ObjectMeta: *metadata}
	case a.isAddressed(manifest.Object) && objectmeta.SetObjectMeta(manifest.Object, metadata) == nil:
		s.decode(manifest, workload.New(kube.Kind(kind.Kind)))
	}
	if s.object != nil {
		s.object.GetObjectKind().SetGroupVersionKind(kind)
	}
}

// metadataOf returns the metadata as it would be stored, or nil if it cannot be read. It also refuses duplicate fields.
func (a *admission) metadataOf(s *subject, manifest *unstructured.Unstructured, isNamespaced bool, checkName apivalidation.ValidateNameFunc) *metav1.ObjectMeta {
	for _, duplicate := range s.manifest.Duplicates {
		s.reportAt(duplicate.Position, Error, duplicateField, duplicate.Field,
			duplicate.Field+": it is also on line "+strconv.Itoa(duplicate.FirstLine)+", and only one would count; remove or merge them")
	}
	if !s.hasOnlyTextsInMetadata() {
		return nil
	}
	written, _, unknown, err := objectmeta.GetObjectMetaWithOptions(manifest.Object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		s.reportUndecodable("metadata", err)
		return nil
	}
	for _, path := range unknown {
		s.report(Error, unknownField, path, "%s: there is no such field; %s", path, remedyAmong(strings.TrimPrefix(path, "metadata."), metadataFields))
	}
	written = cmp.Or(written, &metav1.ObjectMeta{})
	a.admitted++
	metadata := &metav1.ObjectMeta{
		Name: written.Name, Labels: written.Labels, Annotations: written.Annotations, Finalizers: written.Finalizers,
		UID: types.UID(strconv.Itoa(a.admitted)), Generation: 1,
	}
	if metadata.Name == "" && written.GenerateName != "" {
		metadata.Name = written.GenerateName + string(metadata.UID)
	}
	if isNamespaced {
		metadata.Namespace = cmp.Or(written.Namespace, a.namespace)
	}
	s.reportFieldErrors(apivalidation.ValidateObjectMeta(metadata, isNamespaced, checkName, field.NewPath("metadata")))
	return metadata
}

var metadataFields = []string{"annotations", "finalizers", "generateName", "labels", "name", "namespace", "ownerReferences"}

// hasOnlyTextsInMetadata refuses the unquoted true or number in an annotation or label.
func (s *subject) hasOnlyTextsInMetadata() bool {
	hasOnlyTexts := true
	for _, section := range []string{"annotations", "labels"} {
		found, _, _ := unstructured.NestedFieldNoCopy(s.manifest.Object, "metadata", section)
		entries, _ := found.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			if _, isText := entries[name].(string); !isText && entries[name] != nil {
				path := childPath("metadata."+section, name)
				s.report(Error, invalidField, path, "%s: it must be a string; put it in quotes", path)
				hasOnlyTexts = false
			}
		}
	}
	return hasOnlyTexts
}

// decode sets the subject's object, unless the manifest does not fit its type.
func (s *subject) decode(manifest *unstructured.Unstructured, into client.Object) {
	text, err := json.Marshal(manifest.Object)
	if err == nil {
		err = utiljson.Unmarshal(text, into)
	}
	if err != nil {
		s.reportUndecodable("", err)
		return
	}
	s.object = into
}

// reportUndecodable does not pass the error on, as that may quote a value.
func (s *subject) reportUndecodable(parent string, err error) {
	mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err)
	if !isMismatch {
		s.report(Error, invalidField, parent, "%s has a field that cannot be read, such as a time or a quantity; `kubectl apply --dry-run=server` names it", cmp.Or(parent, "it"))
		return
	}
	path := strings.Trim(parent+"."+mismatch.Field, ".")
	written, _, _ := strings.Cut(mismatch.Value, " ")
	s.report(Error, invalidField, path, "%s: it cannot be of type %s; check its quotes and indentation", path, written)
}
