package kube

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// ManagedFields is the entries of a Secret that one field manager wrote last.
type ManagedFields struct{ Keys, Labels, Annotations []string }

// FieldsByManager returns what each of a Secret's field managers has.
func (o *Object) FieldsByManager() map[string]ManagedFields {
	all := map[string]ManagedFields{}
	for _, entry := range o.managers {
		if entry.FieldsV1 == nil {
			continue
		}
		var set struct {
			Data     map[string]json.RawMessage `json:"f:data"`
			Metadata struct {
				Labels      map[string]json.RawMessage `json:"f:labels"`
				Annotations map[string]json.RawMessage `json:"f:annotations"`
			} `json:"f:metadata"`
		}
		text, _ := entry.FieldsV1.MarshalJSON() // It came from JSON.
		if json.Unmarshal(text, &set) != nil {
			continue
		}
		fields := all[entry.Manager]
		all[entry.Manager] = ManagedFields{
			Keys:        appendFieldNames(fields.Keys, set.Data),
			Labels:      appendFieldNames(fields.Labels, set.Metadata.Labels),
			Annotations: appendFieldNames(fields.Annotations, set.Metadata.Annotations),
		}
	}
	return all
}

func appendFieldNames(names []string, set map[string]json.RawMessage) []string {
	for _, member := range slices.Sorted(maps.Keys(set)) {
		if name, isField := strings.CutPrefix(member, "f:"); isField {
			names = append(names, name)
		}
	}
	return names
}
