package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/app/manifestfile"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

// This file learns from dry runs what the API server would store for each manifest.

const (
	namespaceKind kube.Kind = "Namespace"
	// clientSideManager is the name under which `kubectl apply` writes.
	clientSideManager = "kubectl-client-side-apply"
)

var strictly = client.FieldValidation(metav1.FieldValidationStrict)

// edit is an object that the manifests change. before is nil if it is new, and after if it is deleted.
type edit struct {
	ref           kube.Ref
	before, after *unstructured.Unstructured
}

// applier tries the objects of one Request.
type applier struct {
	Request
	live client.Client
	plan *Plan
	// newNamespaces has those that the manifests name, and so create if they are absent.
	newNamespaces sets.Set[string]
	seen          map[kube.Ref]manifestfile.Position
}

// tryAll returns the edits that change anything, or an error for every object that cannot be tried.
func tryAll(ctx context.Context, live client.Client, request Request, plan *Plan) (edits []edit, err error) {
	// This client cannot store anything, whatever it is asked.
	a := &applier{Request: request, live: client.NewDryRunClient(live), plan: plan, newNamespaces: sets.New[string](), seen: map[kube.Ref]manifestfile.Position{}}
	for _, object := range request.Apply {
		if object.GroupVersionKind() == corev1.SchemeGroupVersion.WithKind(string(namespaceKind)) {
			a.newNamespaces.Insert(object.GetName())
		}
	}
	var errs []error
	for i, object := range slices.Concat(request.Apply, request.Delete) {
		if !matters(object.GroupVersionKind().GroupKind(), request.Options.Dialects) {
			plan.skip(object.GroupVersionKind().GroupKind(), request.Options.Registered)
			continue
		}
		e, err := a.try(ctx, object, i >= len(request.Apply))
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			errs = append(errs, fmt.Errorf("%s: %s %s: %w", object.Position, object.GetKind(), object.GetName(), err))
		case !isSame(e.before, e.after):
			edits = append(edits, e)
		}
	}
	return edits, errors.Join(errs...)
}

// matters reports whether the controller reads objects of a kind.
func matters(kind schema.GroupKind, dialects []dialect.Dialect) bool {
	switch name := kube.Kind(kind.Kind); kind.Group {
	case corev1.GroupName:
		return slices.Contains([]kube.Kind{kube.Secret, kube.ConfigMap, kube.ServiceAccount, namespaceKind}, name)
	case rbacv1.GroupName:
		return slices.ContainsFunc(dialects, func(d dialect.Dialect) bool { return d.Kinds != nil && slices.Contains(d.Kinds(), name) })
	default:
		return workload.Resources[name].Group == kind.Group || dialectOf(kind, dialects) != ""
	}
}

func dialectOf(kind schema.GroupKind, dialects []dialect.Dialect) string {
	for _, d := range dialects {
		if slices.Contains(d.Groups, kind.Group) {
			return d.Name
		}
	}
	return ""
}

func (a *applier) try(ctx context.Context, object *manifestfile.Object, deletes bool) (e edit, err error) {
	wanted, err := a.place(object)
	if err != nil {
		return e, err
	}
	e.ref = refOf(wanted)
	if first, isRepeated := a.seen[e.ref]; isRepeated {
		return e, fmt.Errorf("it is also at %s; an object can be given only once, to -f or to --delete", first)
	}
	a.seen[e.ref] = object.Position

	e.before = &unstructured.Unstructured{}
	e.before.SetGroupVersionKind(wanted.GroupVersionKind())
	switch err := a.live.Get(ctx, client.ObjectKeyFromObject(wanted), e.before); {
	case kube.IsGone(err):
		e.before = nil
	case err != nil:
		return e, fmt.Errorf("cannot read it: %w", err)
	}
	switch {
	case deletes:
		return e, nil
	case e.before == nil:
		e.after, err = a.create(ctx, wanted)
	default:
		e.after, err = a.update(ctx, e.before, wanted)
	}
	return e, explain(e.ref, err)
}

// place returns a copy of the object that has the namespace in which it would be stored.
func (a *applier) place(object *manifestfile.Object) (*unstructured.Unstructured, error) {
	wanted := object.DeepCopy()
	isNamespaced, err := a.live.IsObjectNamespaced(wanted)
	switch named := wanted.GetNamespace(); {
	case meta.IsNoMatchError(err):
		return nil, fmt.Errorf("the cluster does not serve this kind in %s; correct the kind and apiVersion, or install its CRD first", wanted.GetAPIVersion())
	case err != nil:
		return nil, fmt.Errorf("cannot use the cluster: %w", err)
	case wanted.GetName() == "":
		return nil, errors.New("it has no metadata.name; give it one")
	case !isNamespaced:
		wanted.SetNamespace("")
	case a.NamespaceIsExplicit && named != "" && named != a.Namespace:
		return nil, fmt.Errorf("it names the namespace %s, and --namespace says %s; leave one of them out", named, a.Namespace)
	default:
		wanted.SetNamespace(cmp.Or(named, a.Namespace))
	}
	return wanted, nil
}

func (a *applier) create(ctx context.Context, wanted *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	wanted.SetResourceVersion("")
	created := wanted.DeepCopy()
	err := a.live.Create(ctx, created, strictly)
	if !apierrors.IsNotFound(err) || !a.newNamespaces.Has(wanted.GetNamespace()) {
		return created, err
	}
	// The server tries nothing in a namespace that it lacks, so another stands in for the one that the manifests create.
	created = wanted.DeepCopy()
	created.SetNamespace(metav1.NamespaceDefault)
	err = a.live.Create(ctx, created, strictly)
	if apierrors.IsAlreadyExists(err) {
		created.SetName("")
		created.SetGenerateName("plan-")
		err = a.live.Create(ctx, created, strictly)
	}
	created.SetNamespace(wanted.GetNamespace())
	created.SetName(wanted.GetName())
	created.SetGenerateName(wanted.GetGenerateName())
	return created, err
}

// update applies an object in the way that it was last applied, because only that way removes the fields that the manifest has dropped.
func (a *applier) update(ctx context.Context, current, wanted *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	managers := applyManagers(current)
	lastApplied := current.GetAnnotations()[corev1.LastAppliedConfigAnnotation]
	manager := a.FieldManager
	switch {
	case manager != "":
	case len(managers) == 1 && (lastApplied == "" || !hasManager(current, clientSideManager)):
		manager = managers[0]
	case len(managers) > 1 && lastApplied == "":
		return nil, fmt.Errorf("it has been applied by %s; say which would apply it with --field-manager", strings.Join(managers, " and "))
	case lastApplied == "":
		a.plan.notSeen("%s has never been applied with kubectl or on the server's side, so fields that its manifest has dropped are taken to stay", refOf(current))
	}
	if manager != "" {
		wanted.SetResourceVersion("")
		wanted.SetManagedFields(nil)
		return wanted, a.live.Apply(ctx, client.ApplyConfigurationFromUnstructured(wanted), client.FieldOwner(manager), client.ForceOwnership)
	}
	patch, err := threeWayPatch([]byte(lastApplied), current, wanted)
	if err != nil {
		// The library's error can quote the object.
		return nil, fmt.Errorf("it cannot be merged with the live object; run `keyward check` on it, and look at the annotation %s", corev1.LastAppliedConfigAnnotation)
	}
	updated := current.DeepCopy()
	return updated, a.live.Patch(ctx, updated, patch, strictly, client.FieldOwner(clientSideManager))
}

// applyManagers returns those that have applied an object on the server's side.
func applyManagers(object *unstructured.Unstructured) (managers []string) {
	for _, entry := range object.GetManagedFields() {
		// kubectl keeps its annotation under the last of these names.
		if entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == "" && entry.Manager != "kubectl-last-applied" {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}

func hasManager(object *unstructured.Unstructured, name string) bool {
	return slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == name })
}

// threeWayPatch is the patch that `kubectl apply` sends, but for its own annotation.
func threeWayPatch(lastApplied []byte, current, wanted *unstructured.Unstructured) (client.Patch, error) {
	// Without this field, the patch would remove every annotation where the last manifest had the field, and not just those that it had.
	if wanted.GetAnnotations() == nil {
		wanted.SetAnnotations(map[string]string{})
	}
	currentText, currentErr := current.MarshalJSON()
	wantedText, wantedErr := wanted.MarshalJSON()
	if err := errors.Join(currentErr, wantedErr); err != nil {
		return nil, err
	}
	if !scheme.Scheme.Recognizes(wanted.GroupVersionKind()) {
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(lastApplied, wantedText, currentText)
		return client.RawPatch(types.MergePatchType, patch), err
	}
	typed, err := scheme.Scheme.New(wanted.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	strategies, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(lastApplied, wantedText, currentText, strategies, true)
	return client.RawPatch(types.StrategicMergePatchType, patch), err
}

// unknownFields finds the end of a refusal by strict validation, which has only the paths of fields.
var unknownFields = regexp.MustCompile(`strict decoding error: ((?:(?:unknown|duplicate) field "[^"\\]*"(?:, )?)+)$`)

// quotesWholeObject is true of a patch whose result cannot be decoded. A template or a store's spec can have a value in it.
func quotesWholeObject(refusal *apierrors.StatusError) bool {
	details := refusal.ErrStatus.Details
	return details != nil && slices.ContainsFunc(details.Causes, func(cause metav1.StatusCause) bool { return cause.Field == "patch" })
}

// explain leaves out what the server has said of a Secret or ConfigMap, since a validator or a webhook may quote it.
func explain(ref kube.Ref, err error) error {
	refusal, isRefusal := errors.AsType[*apierrors.StatusError](err)
	switch {
	case !isRefusal:
		return err
	case apierrors.IsNotFound(err):
		return fmt.Errorf("the namespace %s does not exist; create it, or add its manifest", ref.Namespace)
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot patch resource"), apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot create resource"):
		return errors.New("you may not apply it; as for `kubectl diff`, a dry run needs the rights to create and patch it")
	case unknownFields.MatchString(err.Error()):
		return fmt.Errorf("the API server would refuse it: %s; correct the manifest, or run `keyward check` on it", unknownFields.FindStringSubmatch(err.Error())[1])
	case ref.Kind != kube.Secret && ref.Kind != kube.ConfigMap && !slices.Contains(workload.Kinds, ref.Kind) && !quotesWholeObject(refusal):
		return fmt.Errorf("the API server would refuse it: %w", err)
	}
	causes := []string{cmp.Or(string(refusal.ErrStatus.Reason), "an error")}
	if details := refusal.ErrStatus.Details; details != nil {
		for _, field := range details.Causes {
			causes = append(causes, "at "+cmp.Or(field.Field, "its top"))
		}
	}
	return fmt.Errorf("the API server would refuse it (%s); `kubectl apply --dry-run=server` shows the whole answer, which may quote a value", strings.Join(causes, ", "))
}

// isSame leaves out what changes with every write. Either object may be nil.
func isSame(before, after *unstructured.Unstructured) bool {
	if before == nil || after == nil {
		return before == after
	}
	content := func(object *unstructured.Unstructured) map[string]any {
		object = object.DeepCopy()
		for _, field := range []string{"managedFields", "resourceVersion", "generation"} {
			unstructured.RemoveNestedField(object.Object, "metadata", field)
		}
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
		delete(object.Object, "status")
		return object.Object
	}
	return reflect.DeepEqual(content(before), content(after))
}

func refOf(object *unstructured.Unstructured) kube.Ref {
	return kube.Ref{Kind: kube.Kind(object.GetKind()), Namespace: object.GetNamespace(), Name: object.GetName()}
}
