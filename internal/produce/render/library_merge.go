package render

import (
	"reflect"
	"unsafe"
)

// mergeSafely is each of Sprig's four functions that merge dictionaries. They change the destination while they
// read a source. If the two share a dictionary, that can come to hold itself, and the merge overflows the stack.
func mergeSafely(c *Call, destination dictionary, sources ...dictionary) (any, error) {
	for _, source := range sources {
		both := []reflect.Value{reflect.ValueOf(destination), reflect.ValueOf(source)}
		given, err := measure(both...)
		if err != nil {
			return nil, err
		}
		if err := c.run.charge(given.bytes); err != nil {
			return nil, err
		}
		isShared, err := sharesDictionary(both[0], both[1])
		if err != nil {
			return nil, err
		}
		if isShared {
			source = withOwnDictionaries(both[1]).Interface().(dictionary)
		}
		results := reflect.ValueOf(sprigFunctions[c.name]).Call([]reflect.Value{both[0], reflect.ValueOf(source)})
		if len(results) > 1 && !results[1].IsNil() {
			return nil, results[1].Interface().(error)
		}
		merged, isMerged := reflect.TypeAssert[dictionary](results[0])
		if !isMerged {
			return results[0].Interface(), nil // Sprig gives empty text for a failure.
		}
		destination = merged
	}
	return destination, nil
}

// sharesDictionary reports whether source has a dictionary twice, or one that destination has too. Both must have been measured.
func sharesDictionary(destination, source reflect.Value) (isShared bool, err error) {
	seen := map[unsafe.Pointer]bool{}
	for i, root := range []reflect.Value{destination, source} {
		err := walk(root, 0, func(element reflect.Value, _ int) error {
			switch element.Kind() {
			case reflect.Pointer:
				// A merge writes through pointers, and that of a time zone leads to a variable of the whole process.
				return safeError("dictionaries that hold a version or a time zone cannot be merged; turn it into text first")
			case reflect.Map:
				isShared = isShared || i > 0 && seen[element.UnsafePointer()]
				seen[element.UnsafePointer()] = true
			}
			return nil
		})
		if err != nil {
			return false, err
		}
	}
	return isShared, nil
}

// withOwnDictionaries copies a dictionary and those within it. It must have been measured.
func withOwnDictionaries(v reflect.Value) reflect.Value {
	entries := concrete(v)
	if entries.Kind() != reflect.Map || entries.IsNil() {
		return v
	}
	copied := reflect.MakeMapWithSize(entries.Type(), entries.Len())
	for key, entry := range entries.Seq2() {
		copied.SetMapIndex(key, withOwnDictionaries(entry))
	}
	return copied
}
