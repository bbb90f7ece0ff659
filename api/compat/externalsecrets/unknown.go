package externalsecrets

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	kubejson "k8s.io/apimachinery/pkg/util/json"
)

// decodeKnown decodes a JSON object, and returns the names of its members that T has no field for.
func decodeKnown[T any](text []byte, into *T) (unknown []string, err error) {
	if err := kubejson.Unmarshal(text, into); err != nil {
		return nil, err
	}
	return unknownMembers(text, reflect.TypeFor[T]()), nil
}

// unknownSettings looks one level deeper, into the members that T has fields for.
func unknownSettings[T any](text []byte) (unknown []string) {
	known := fieldTypes(reflect.TypeFor[T]())
	for name, settings := range membersOf(text) {
		if known[name] == nil {
			continue
		}
		for _, setting := range unknownMembers(settings, known[name]) {
			unknown = append(unknown, name+"."+setting)
		}
	}
	slices.Sort(unknown)
	return unknown
}

func unknownMembers(text []byte, object reflect.Type) (unknown []string) {
	known := fieldTypes(object)
	for name, value := range membersOf(text) {
		if known[name] == nil && string(value) != "null" {
			unknown = append(unknown, name)
		}
	}
	slices.Sort(unknown)
	return unknown
}

func membersOf(text []byte) (members map[string]json.RawMessage) {
	_ = json.Unmarshal(text, &members) // What is not an object has no members.
	return members
}

// fieldTypes returns the types of a struct's fields, by their names in JSON.
func fieldTypes(object reflect.Type) map[string]reflect.Type {
	if object.Kind() == reflect.Pointer {
		object = object.Elem()
	}
	types := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(object) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			types[name] = field.Type
		}
	}
	return types
}
