package generators

import (
	"cmp"
	"slices"

	api "keyward.dev/keyward/api/compat/externalsecrets/generators"
	"keyward.dev/keyward/internal/produce/value"
)

const maxComment = 4096

func defineSSHKey(spec api.SSHKeySpec) (definition, error) {
	if len(spec.Comment) > maxComment {
		return definition{}, invalid("the comment is longer than %d bytes; shorten it", maxComment)
	}
	key, err := keySpecOf(spec)
	if err != nil {
		return definition{}, invalid("%v", err)
	}
	return definition{generator: value.KeyPair{Key: key, Format: value.OpenSSH, SSH: true, Comment: spec.Comment}, isUnguessable: true}, nil
}

// keySpecOf ignores a size that the type does not have, as the operator does, unless the type is RSA.
func keySpecOf(spec api.SSHKeySpec) (value.KeySpec, error) {
	switch spec.KeyType {
	case "", "rsa":
		return value.NewRSAKeySpec(cmp.Or(spec.KeySize, 2048))
	case "ecdsa":
		if slices.Contains([]int{384, 521}, spec.KeySize) {
			return value.NewKeySpec(value.ECDSA, spec.KeySize)
		}
		return value.NewKeySpec(value.ECDSA, 256)
	case "ed25519":
		return value.NewKeySpec(value.Ed25519, 0)
	}
	return value.KeySpec{}, invalid("there is no keyType %.40q; use rsa, ecdsa or ed25519", spec.KeyType)
}
