package keys

import (
	"bytes"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect/externalsecrets/decoding"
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
	if !decoding.IsKnown(strategy) {
		return sensitive.Value{}, problem.Stall(problem.InvalidSpec, "there is no decoding strategy %.40q; use None, Base64, Base64URL or Auto", strategy)
	}
	decoded, isDecoded := decoding.Decode(strategy, value.Reveal())
	if !isDecoded {
		return sensitive.Value{}, problem.Stall(problem.InvalidSource, "the value is not %s with padding; correct it in the store, or change the decoding strategy", strategy)
	}
	return sensitive.New(decoded), nil
}
