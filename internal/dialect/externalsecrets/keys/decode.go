package keys

import (
	"bytes"
	"encoding/base64"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// Decode applies the decoding strategy and the policy on zero bytes to one value.
func Decode(value sensitive.Value, strategies api.Strategies) (sensitive.Value, error) {
	decoded, err := decode(value, strategies.DecodingStrategy)
	if err != nil {
		return sensitive.Value{}, err
	}
	if strategies.NullBytePolicy == api.FailOnNullByte && bytes.IndexByte(decoded.Reveal(), 0) >= 0 {
		return sensitive.Value{}, problem.Stall(problem.InvalidSource, "the value has a zero byte, which nullBytePolicy Fail refuses")
	}
	return decoded, nil
}

func decode(value sensitive.Value, strategy api.DecodingStrategy) (sensitive.Value, error) {
	var encodings []*base64.Encoding
	switch strategy {
	case "", api.DecodeNone:
		return value, nil
	case api.DecodeBase64:
		encodings = []*base64.Encoding{base64.StdEncoding}
	case api.DecodeBase64URL:
		encodings = []*base64.Encoding{base64.URLEncoding}
	case api.DecodeAuto:
		encodings = []*base64.Encoding{base64.StdEncoding, base64.URLEncoding}
	default:
		return sensitive.Value{}, problem.Stall(problem.InvalidSpec, "there is no decoding strategy %.40q; use None, Base64, Base64URL or Auto", strategy)
	}
	for _, encoding := range encodings {
		if decoded, err := encoding.AppendDecode(nil, value.Reveal()); err == nil {
			return sensitive.New(decoded), nil
		}
	}
	if strategy == api.DecodeAuto {
		return value, nil
	}
	return sensitive.Value{}, problem.Stall(problem.InvalidSource, "the value is not %s with padding; correct it in the store, or change the decoding strategy", strategy)
}
