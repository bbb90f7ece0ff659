package render

import (
	"fmt"
	"reflect"
)

const (
	// elementSize is charged for each item of a list and each entry of a dictionary, besides its text.
	elementSize = 32
	// maxNesting bounds lists and dictionaries within each other.
	maxNesting = 64
)

var errNesting = safeError(fmt.Sprintf("lists and dictionaries nest more than %d deep", maxNesting))

// size is how large some texts, lists and dictionaries are when written out. What
// a list holds twice counts twice, so one that doubles itself soon passes the limit.
type size struct{ bytes, elements int }

// measure fails as soon as the values pass the limit of one string.
func measure(values ...reflect.Value) (total size, err error) {
	for _, v := range values {
		err := walk(v, 0, func(element reflect.Value, depth int) error {
			if depth > 0 {
				total.elements++
				total.bytes += elementSize
			}
			if element.Kind() == reflect.String {
				total.bytes += element.Len()
			}
			if total.bytes > maxString {
				return errTooLarge
			}
			return nil
		})
		if err != nil {
			return size{}, err
		}
	}
	return total, nil
}

// hasText reports whether any text within values passes a test. They must have been measured.
func hasText(values []reflect.Value, passes func(string) bool) (found bool) {
	for _, v := range values {
		_ = walk(v, 0, func(element reflect.Value, _ int) error { // Only nesting can fail, which measure has checked.
			found = found || element.Kind() == reflect.String && passes(element.String())
			return nil
		})
	}
	return found
}

// walk visits v, and then each item, key and entry within it.
func walk(v reflect.Value, depth int, visit func(element reflect.Value, depth int) error) error {
	if depth > maxNesting {
		return errNesting
	}
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if err := visit(v, depth); err != nil {
		return err
	}
	if record := reflect.Indirect(v); record.Kind() == reflect.Struct {
		return visitTexts(record, depth+1, visit)
	}
	if v.Kind() != reflect.Slice && v.Kind() != reflect.Map {
		return nil
	}
	for key, element := range v.Seq2() {
		if v.Kind() == reflect.Map {
			if err := visit(key, depth+1); err != nil {
				return err
			}
		}
		if err := walk(element, depth+1, visit); err != nil {
			return err
		}
	}
	return nil
}

// visitTexts visits the texts in a certificate or a version, as Sprig makes them.
func visitTexts(record reflect.Value, depth int, visit func(element reflect.Value, depth int) error) error {
	for _, field := range record.Fields() {
		if field.Kind() == reflect.String {
			if err := visit(field, depth); err != nil {
				return err
			}
		}
	}
	return nil
}
