package harness

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"keyward.dev/keyward/api/v1alpha1"
)

// Client is an administrator's.
func (h *Harness) Client() client.WithWatch { return h.cluster.client }

// Config is an administrator's.
func (h *Harness) Config() *rest.Config { return rest.CopyConfig(h.cluster.Config) }

// key reads a path, which is namespace/name or a cluster-scoped name.
func (h *Harness) key(path string) client.ObjectKey {
	if namespace, name, ok := strings.Cut(h.Name(path), "/"); ok {
		return client.ObjectKey{Namespace: namespace, Name: name}
	}
	return client.ObjectKey{Name: h.Name(path)}
}

// stub returns an empty object of a kind, given as kubectl takes it.
func (h *Harness) stub(kind, path string) *unstructured.Unstructured {
	h.T.Helper()
	// External Secrets Operator has a kind of this name too, which tests name with its group.
	if kind == "password" {
		kind = "passwords.secretgen.k14s.io"
	}
	resource := schema.ParseGroupResource(kind).WithVersion("")
	gvk, err := h.cluster.kinds.KindFor(resource)
	if meta.IsNoMatchError(err) {
		h.cluster.kinds.Reset()
		gvk, err = h.cluster.kinds.KindFor(resource)
	}
	must(h.T, err)
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(gvk)
	object.SetNamespace(h.key(path).Namespace)
	object.SetName(h.key(path).Name)
	return object
}

// Namespace makes a namespace that accepts deliveries from those given.
func (h *Harness) Namespace(name string, acceptFrom ...string) {
	h.T.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: h.Name(name)}}
	if len(acceptFrom) > 0 {
		namespace.Annotations = map[string]string{v1alpha1.AnnotationAcceptFrom: h.Name(strings.Join(acceptFrom, ", "))}
	}
	must(h.T, h.Client().Create(context.Background(), namespace))
}

// Apply applies a YAML stream server-side, and fails the test if it is refused.
func (h *Harness) Apply(manifests string) {
	h.T.Helper()
	must(h.T, h.TryApply(manifests))
}

// TryApply applies a YAML stream server-side.
func (h *Harness) TryApply(manifests string) error {
	objects, err := Decode(h.Name(manifests))
	for _, object := range objects {
		// Keys that come from stringData would stay when the manifest drops them.
		if plain, found, _ := unstructured.NestedStringMap(object.Object, "stringData"); found {
			for key, value := range plain {
				_ = unstructured.SetNestedField(object.Object, base64.StdEncoding.EncodeToString([]byte(value)), "data", key)
			}
			delete(object.Object, "stringData")
		}
		err = errors.Join(err, h.Client().Apply(context.Background(), client.ApplyConfigurationFromUnstructured(object), client.ForceOwnership))
	}
	return err
}

// Decode reads a YAML stream.
func Decode(manifests string) (objects []*unstructured.Unstructured, err error) {
	for decoder := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		var raw runtime.RawExtension
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if len(raw.Raw) > 0 {
			object := &unstructured.Unstructured{}
			if err := object.UnmarshalJSON(raw.Raw); err != nil {
				return nil, err
			}
			objects = append(objects, object)
		}
	}
}

// Object applies one object. body is the rest of its manifest, after its name:
// lines indented by two spaces continue its metadata.
func (h *Harness) Object(kind, path, body string) {
	h.T.Helper()
	h.Apply(h.Manifest(kind, path, body))
}

// Manifest returns the manifest that Object applies.
func (h *Harness) Manifest(kind, path, body string) string {
	h.T.Helper()
	stub := h.stub(kind, path)
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n  namespace: %q\n%s\n",
		stub.GetAPIVersion(), stub.GetKind(), stub.GetName(), stub.GetNamespace(), strings.TrimPrefix(body, "\n"))
}

// Example returns a file of examples/, with ~ put before each of namespaces.
func (h *Harness) Example(name string, namespaces ...string) string {
	h.T.Helper()
	text, err := os.ReadFile(Path("examples/" + name))
	must(h.T, err)
	var pairs []string
	for _, namespace := range namespaces {
		pairs = append(pairs, namespace, "~"+namespace)
	}
	return strings.NewReplacer(pairs...).Replace(string(text))
}

// Patch makes a merge patch, written in YAML.
func (h *Harness) Patch(kind, path, patch string) {
	h.T.Helper()
	body, err := yaml.YAMLToJSON([]byte(h.Name(patch)))
	must(h.T, err)
	must(h.T, h.Client().Patch(context.Background(), h.stub(kind, path), client.RawPatch(types.MergePatchType, body), client.FieldOwner("someone")))
}

// PatchStatus is Patch of the status.
func (h *Harness) PatchStatus(kind, path, patch string) {
	h.T.Helper()
	body, err := yaml.YAMLToJSON([]byte(h.Name(patch)))
	must(h.T, err)
	must(h.T, h.Client().Status().Patch(context.Background(), h.stub(kind, path), client.RawPatch(types.MergePatchType, body)))
}

// Delete deletes an object, which must exist.
func (h *Harness) Delete(kind, path string, options ...client.DeleteOption) {
	h.T.Helper()
	must(h.T, h.Client().Delete(context.Background(), h.stub(kind, path), options...))
}

// Get returns an object as a T, or nil if there is none.
func Get[T any](h *Harness, kind, path string) *T {
	h.T.Helper()
	object := h.stub(kind, path)
	err := h.Client().Get(context.Background(), h.key(path), object)
	if apierrors.IsNotFound(err) {
		return nil
	}
	must(h.T, err)
	typed := new(T)
	must(h.T, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed))
	return typed
}

// Secret returns a Secret, or nil.
func (h *Harness) Secret(path string) *corev1.Secret {
	h.T.Helper()
	return Get[corev1.Secret](h, "secret", path)
}

// List returns the test's own objects of a kind, without the accounts that every namespace gets.
func (h *Harness) List(kind string) []unstructured.Unstructured {
	h.T.Helper()
	return h.ListEach(kind)[0]
}

// ListEach is List for several kinds at once. The API server makes each list wait until its cache has caught up, so in turn they take far longer.
func (h *Harness) ListEach(kinds ...string) [][]unstructured.Unstructured {
	h.T.Helper()
	objects, failures := make([][]unstructured.Unstructured, len(kinds)), make([]error, len(kinds))
	var listing sync.WaitGroup
	for i, kind := range kinds {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(h.stub(kind, "").GroupVersionKind())
		listing.Go(func() {
			failures[i] = h.Client().List(context.Background(), list)
			objects[i] = slices.DeleteFunc(list.Items, h.isNotOwn)
		})
	}
	listing.Wait()
	must(h.T, errors.Join(failures...))
	return objects
}

func (h *Harness) isNotOwn(object unstructured.Unstructured) bool {
	return object.GetName() == "default" && len(object.GetAnnotations()) == 0 || !strings.HasPrefix(cmp.Or(object.GetNamespace(), object.GetName()), h.prefix)
}

// PushRecords returns the Secrets of the system namespace that list what the test's PushSecrets have pushed.
func (h *Harness) PushRecords() []corev1.Secret {
	h.T.Helper()
	var list corev1.SecretList
	must(h.T, h.Client().List(context.Background(), &list, client.InNamespace("keyward-system")))
	return slices.DeleteFunc(list.Items, func(secret corev1.Secret) bool {
		return !strings.HasPrefix(secret.Annotations["keyward.dev/pushes-of"], h.prefix)
	})
}

// tidy empties the test's namespaces of all that a later controller would act
// on. Deleting them would keep the cluster busy for seconds.
func (h *Harness) tidy() {
	ctx := context.Background()
	for _, record := range h.PushRecords() {
		must(h.T, client.IgnoreNotFound(h.Client().Delete(ctx, &record)))
	}
	var crds metav1.PartialObjectMetadataList
	crds.SetGroupVersionKind(schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinitionList"})
	must(h.T, h.Client().List(ctx, &crds))
	kinds := []string{"deployments.apps", "statefulsets.apps", "daemonsets.apps", "cronjobs.batch", "secrets", "configmaps", "roles.rbac.authorization.k8s.io", "rolebindings.rbac.authorization.k8s.io", "serviceaccounts"}
	for _, crd := range crds.Items {
		kinds = slices.Insert(kinds, 0, crd.Name)
	}
	for _, objects := range h.ListEach(kinds...) {
		for _, object := range objects {
			if len(object.GetFinalizers()) > 0 {
				_ = h.Client().Patch(ctx, &object, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))
			}
			must(h.T, client.IgnoreNotFound(h.Client().Delete(ctx, &object)))
		}
	}
}
