package render

import (
	"encoding/json"
	"reflect"
	"strings"
	"unicode/utf8"
)

// The functions of this file give Sprig's result also where that hides a failure, and warn of it.

// sprig calls Sprig's function of the same name with the same arguments. Its result must be text.
func (c *Call) sprig() (string, error) {
	results := reflect.ValueOf(sprigFunctions[c.name]).Call(c.args)
	if len(results) > 1 && !results[1].IsNil() {
		return "", results[1].Interface().(error)
	}
	return results[0].String(), nil
}

// WarnOfErrorAsResult is for a function that returns the text of its error.
func (c *Call) WarnOfErrorAsResult(cause string) {
	c.Warn(c.name + " has given the text of an error as its result, because " + cause)
}

func decodeLeniently(c *Call, _ string) (string, error) {
	result, err := c.sprig()
	if strings.HasPrefix(result, "illegal base") {
		c.WarnOfErrorAsResult("its argument is not in that encoding, with padding")
	}
	return result, err
}

func fromJSONLeniently(c *Call, text string) (any, error) {
	if err := c.ChargeForJSON(text); err != nil {
		return nil, err
	}
	if !json.Valid([]byte(text)) {
		c.Warn("fromJson has given null, because its argument is not JSON")
	}
	return sprigFunctions["fromJson"].(func(string) any)(text), nil
}

func toJSONLeniently(c *Call, _ any) (string, error) {
	if err := c.ChargeForDocument(); err != nil {
		return "", err
	}
	return c.sprig()
}

func isBinary(text string) bool { return !utf8.ValidString(text) }
