package render

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// dictionary is what dict and the parsers make. Unlike the names in a scope, its keys can be values, so no error shows them.
type dictionary = map[string]any

// index differs from the built-in in that a missing name is an error.
func (r *run) index(from any, path ...any) (any, error) {
	for _, step := range path {
		name, _ := step.(string)
		if err := r.spend(len(name)); err != nil {
			return nil, err
		}
		var err error
		from, err = elementOf(from, step)
		if err != nil {
			return nil, err
		}
	}
	return from, nil
}

// elementOf never quotes the name, as that could be a value.
func elementOf(from, step any) (any, error) {
	container, key := reflect.ValueOf(from), reflect.ValueOf(step)
	switch {
	case container.Kind() == reflect.Slice && key.CanInt():
		if key.Int() < 0 || key.Int() >= int64(container.Len()) {
			return nil, safeError("the list has no item at that position")
		}
		return container.Index(int(key.Int())).Interface(), nil
	case container.Kind() == reflect.Slice:
		return nil, safeError("a list needs a position, counted from 0")
	case container.Kind() != reflect.Map:
		return nil, safeError("that value has no parts")
	case key.Kind() != reflect.String:
		return nil, safeError("a name must be text")
	}
	if element := container.MapIndex(reflect.ValueOf(key.String())); element.IsValid() {
		return element.Interface(), nil
	}
	if parts, isScope := from.(scope); isScope {
		return nil, safeError("there is no such name; there are " + strings.Join(parts.names(), ", "))
	}
	return nil, safeError("the dictionary has no such key; use get or dig for one that may be missing")
}

// keysInOrder and valuesInOrder go by the order of the keys. A random order would change the Secret at each rendering.
func keysInOrder(dictionaries ...dictionary) []string {
	keys := []string{}
	for _, entries := range dictionaries {
		keys = append(keys, slices.Sorted(maps.Keys(entries))...)
	}
	return keys
}

func valuesInOrder(entries dictionary) []any {
	values := []any{}
	for _, key := range keysInOrder(entries) {
		values = append(values, entries[key])
	}
	return values
}

// sortAlpha sorts a copy, where Sprig would reorder a list that a variable still holds.
func sortAlpha(list any) []string {
	toStrings := sprigFunctions["toStrings"].(func(any) []string)
	return slices.Sorted(slices.Values(toStrings(list)))
}

func toInt(from any) (int, error) {
	whole, err := strconv.Atoi(fmt.Sprint(from))
	if err != nil {
		return 0, safeError("the argument is not a whole number")
	}
	return whole, nil
}
