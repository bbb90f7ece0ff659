package generators

import (
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/value"
)

const keyUUID = "uuid"

// uuidGenerator is value.UUID under the operator's key.
type uuidGenerator struct{ value.UUID }

func (uuidGenerator) Parts() []string { return []string{keyUUID} }

func (u uuidGenerator) Generate(env value.Env) (sensitive.Data, error) {
	parts, err := u.UUID.Generate(env)
	return sensitive.Data{keyUUID: parts[value.Whole]}, err
}
