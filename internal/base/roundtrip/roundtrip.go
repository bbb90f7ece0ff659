// Package roundtrip checks that a record which was read can be stored again.
package roundtrip

import "encoding/json"

// CanEncode reports whether a value has a form in JSON. One that was decoded from JSON may lack it,
// because Go reads a time whose offset is +24:00, and refuses to write it.
func CanEncode(value any) bool {
	_, err := json.Marshal(value)
	return err == nil
}
