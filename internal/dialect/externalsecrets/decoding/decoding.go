// Package decoding has External Secrets Operator's decoding strategies, which apply to remote values and to the results of templates.
package decoding

import (
	"encoding/base64"

	api "keyward.dev/keyward/api/compat/externalsecrets"
)

// encodings has those that each strategy tries, in order.
var encodings = map[api.DecodingStrategy][]*base64.Encoding{
	"":                  nil,
	api.DecodeNone:      nil,
	api.DecodeBase64:    {base64.StdEncoding},
	api.DecodeBase64URL: {base64.URLEncoding},
	api.DecodeAuto:      {base64.StdEncoding, base64.URLEncoding},
}

// IsKnown reports whether there is such a strategy.
func IsKnown(strategy api.DecodingStrategy) bool {
	_, isKnown := encodings[strategy]
	return isKnown
}

// Decode applies a known strategy. It returns false if that demands an encoding which the text does not have.
func Decode(strategy api.DecodingStrategy, text []byte) ([]byte, bool) {
	for _, encoding := range encodings[strategy] {
		if decoded, err := encoding.AppendDecode(nil, text); err == nil {
			return decoded, true
		}
	}
	return text, strategy != api.DecodeBase64 && strategy != api.DecodeBase64URL
}
