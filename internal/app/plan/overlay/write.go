package overlay

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strconv"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/scheme"
)

// firstVersion is above any that a server has given, so that our writes count as the newer ones.
const firstVersion = 1 << 60

func (t transport) write(c call) (*http.Response, error) {
	if c.Resource == "" || c.subresource != "" && c.subresource != "status" {
		t.deny("a plan asks for no token, so it cannot follow what needs one")
		return nil, apierrors.NewForbidden(c.GroupResource, c.Name, errors.New(Blind+": a plan makes no such call"))
	}
	var body []byte
	if c.Body != nil {
		var err error
		if body, err = io.ReadAll(c.Body); err != nil {
			return nil, err
		}
	}
	t.writing.Lock()
	defer t.writing.Unlock()
	if c.Method == http.MethodDelete {
		if err := t.delete(c, body); err != nil {
			return nil, err
		}
		return respond(c.Request, http.StatusOK, metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusSuccess})
	}
	object, err := t.put(c, body)
	if err != nil {
		return nil, err
	}
	return respond(c.Request, http.StatusOK, c.present(object))
}

// put serves POST, PUT and PATCH. A PUT with no resourceVersion also creates.
func (t transport) put(c call, body []byte) (object *unstructured.Unstructured, err error) {
	if c.Method != http.MethodPatch {
		if object, err = decode(c, body); err != nil {
			return nil, err
		}
		c.Name = object.GetName()
	}
	if c.isEvent() && object != nil {
		return object, t.recordEvent(object)
	}
	current, err := t.current(c)
	switch {
	case err != nil:
		return nil, err
	case c.Method == http.MethodPost && current != nil:
		return nil, apierrors.NewAlreadyExists(c.GroupResource, c.Name)
	case c.Method == http.MethodPatch && current == nil:
		return nil, c.notFound()
	case c.Method == http.MethodPatch:
		if object, err = patched(c, current, body); err != nil {
			return nil, err
		}
	}
	switch version := object.GetResourceVersion(); {
	case current == nil:
		object.SetNamespace(c.Namespace)
		fillNew(object)
	case c.subresource == "status":
		// No watch shows a new version, so the writer of a status could never learn it.
		status := object.Object["status"]
		object = current.DeepCopy()
		object.Object["status"] = status
	case version != "" && version != current.GetResourceVersion():
		return nil, apierrors.NewConflict(c.GroupResource, c.Name, errors.New("it has been modified"))
	default:
		fillChanged(current, object)
	}
	if !c.URL.Query().Has("dryRun") {
		t.store(c, current, object)
	}
	return object, nil
}

func decode(c call, body []byte) (*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{}
	if c.Header.Get("Content-Type") != runtime.ContentTypeProtobuf {
		return object, object.UnmarshalJSON(body)
	}
	typed, kind, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
	if err != nil {
		return nil, err
	}
	if object.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(typed); err != nil {
		return nil, err
	}
	object.SetGroupVersionKind(*kind)
	return object, nil
}

func patched(c call, current *unstructured.Unstructured, patch []byte) (*unstructured.Unstructured, error) {
	text, err := current.MarshalJSON()
	if err != nil {
		return nil, err
	}
	switch patchType := types.PatchType(c.Header.Get("Content-Type")); patchType {
	case types.MergePatchType:
		text, err = jsonpatch.MergePatch(text, patch)
	case types.JSONPatchType:
		var operations jsonpatch.Patch
		if operations, err = jsonpatch.DecodePatch(patch); err == nil {
			text, err = operations.Apply(text)
		}
	default:
		err = fmt.Errorf("%s: it cannot apply a patch of type %s", Blind, patchType)
	}
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	return object, object.UnmarshalJSON(text)
}

// fillNew sets what a server gives to a new object, unless a dry run has.
func fillNew(object *unstructured.Unstructured) {
	if object.GetUID() != "" {
		return
	}
	object.SetUID(uuid.NewUUID())
	object.SetCreationTimestamp(metav1.Now())
	if object.Object["spec"] != nil {
		object.SetGeneration(1)
	}
	if object.GetKind() == "Secret" && object.Object["type"] == nil {
		object.Object["type"] = string(corev1.SecretTypeOpaque)
	}
}

// fillChanged sets what a server changes in an edited object.
func fillChanged(current, object *unstructured.Unstructured) {
	if object.GetGeneration() == current.GetGeneration() && !reflect.DeepEqual(object.Object["spec"], current.Object["spec"]) {
		object.SetGeneration(current.GetGeneration() + 1)
	}
	// Whether a pod has a key's present content is judged by the times in managedFields.
	entries := object.GetManagedFields()
	for _, key := range ChangedKeys(current, object) {
		for i, entry := range entries {
			if entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(strconv.Quote("f:"+key))) {
				entries[i].Time = new(metav1.Now())
			}
		}
	}
	object.SetManagedFields(entries)
}

// ChangedKeys returns the keys of a Secret or ConfigMap that are new or have other content in after. before may be nil.
func ChangedKeys(before, after *unstructured.Unstructured) (keys []string) {
	former := Data(before)
	for key, content := range Data(after) {
		if had, isThere := former[key]; !isThere || had != content {
			keys = append(keys, key)
		}
	}
	return keys
}

// Data returns the keys of a Secret or ConfigMap, with their content as JSON has it. object may be nil.
func Data(object *unstructured.Unstructured) map[string]string {
	all := map[string]string{}
	if object == nil {
		return all
	}
	for _, field := range []string{"data", "binaryData"} {
		data, _ := object.Object[field].(map[string]any)
		for key, content := range data {
			all[key], _ = content.(string)
		}
	}
	return all
}

// store takes nil for an object that is absent.
func (o *Overlay) store(c call, current, object *unstructured.Unstructured) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, isWritten := o.written[c.Key]; !isWritten {
		o.originals[c.Key] = current
	}
	o.written[c.Key] = object
	if c.subresource != "" {
		return
	}
	o.version++
	if object != nil {
		object.SetResourceVersion(strconv.FormatInt(firstVersion+int64(o.version), 10))
	}
	if current == nil || object == nil || c.Group == "" || object.GetGeneration() != current.GetGeneration() {
		o.revision++
	}
}

func (o *Overlay) recordEvent(object *unstructured.Unstructured) error {
	var event corev1.Event
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &event); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.events = append(o.events, event)
	return nil
}
