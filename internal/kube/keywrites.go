package kube

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// KeyWrite is the last write, to any part of an object, by a field manager that has one of its keys.
// The key has not changed since then. The zero value says that no manager has the key.
type KeyWrite struct {
	// seconds is Unix time, by the API server's clock.
	seconds int64
	// ByKeyward says that no other manager has the key.
	ByKeyward bool
}

// Time is zero if no manager has the key.
func (w KeyWrite) Time() time.Time {
	if w.seconds == 0 {
		return time.Time{}
	}
	return time.Unix(w.seconds, 0).UTC()
}

// keyWrites has a KeyWrite for each key. Nearly every object has one writer, and then needs no map.
type keyWrites struct {
	usual  KeyWrite
	others map[string]KeyWrite
}

// LastWriteOf returns what managedFields tells of a key that the object has.
func (o *Digest) LastWriteOf(key string) KeyWrite {
	if write, differs := o.writes.others[key]; differs {
		return write
	}
	return o.writes.usual
}

func keyWritesOf(o *Object) (writes keyWrites) {
	byKey := map[string]KeyWrite{}
	for _, entry := range o.managers {
		if entry.FieldsV1 == nil || entry.Time == nil {
			continue
		}
		fields, _ := entry.FieldsV1.MarshalJSON() // It returns the bytes that it holds.
		isOurs := entry.Manager == FieldManager || slices.ContainsFunc(markFields, func(mark []byte) bool { return bytes.Contains(fields, mark) })
		for _, field := range dataFieldsIn(fields) {
			other, isShared := byKey[field]
			byKey[field] = KeyWrite{seconds: max(other.seconds, entry.Time.Unix()), ByKeyward: isOurs && (other.ByKeyward || !isShared)}
		}
	}
	isFirst := true
	for key := range o.Data {
		switch write := byKey["f:"+key]; {
		case isFirst:
			writes.usual = write
			isFirst = false
		case write == writes.usual:
		case writes.others == nil:
			writes.others = map[string]KeyWrite{key: write}
		default:
			writes.others[key] = write
		}
	}
	return writes
}

// markFields show an entry to be Keyward's where a dialect writes under its predecessor's name.
var markFields = [][]byte{[]byte(`"f:` + Domain + "produced"), []byte(`"f:` + Domain + "delivered")}

// dataFieldsIn returns the fields under which an entry of managedFields lists keys.
func dataFieldsIn(fields []byte) (names []string) {
	var lists struct {
		Data       map[string]struct{} `json:"f:data"`
		StringData map[string]struct{} `json:"f:stringData"`
		BinaryData map[string]struct{} `json:"f:binaryData"`
	}
	_ = json.Unmarshal(fields, &lists) // An entry that cannot be read lists no key.
	for _, list := range []map[string]struct{}{lists.Data, lists.StringData, lists.BinaryData} {
		for name := range list {
			names = append(names, name)
		}
	}
	return names
}

// AnnotationWriter returns the entry of whoever last set an annotation, or nil if that was Keyward or is not known.
func AnnotationWriter(object metav1.Object, annotation string) (writer *metav1.ManagedFieldsEntry) {
	for _, entry := range object.GetManagedFields() {
		if entry.FieldsV1 == nil {
			continue
		}
		fields, _ := entry.FieldsV1.MarshalJSON() // It returns the bytes that it holds.
		switch {
		case !bytes.Contains(fields, []byte(`"f:`+annotation+`"`)):
		case entry.Manager == FieldManager:
			return nil
		default:
			writer = &entry
		}
	}
	return writer
}
