// Package registry gets short-lived logins to the clouds' container registries.
package registry

import (
	"keyward.dev/keyward/internal/base/lazy"
	"keyward.dev/keyward/internal/base/sensitive"
)

// The parts of a login, as templates spell them.
const (
	PartRegistry = "registry"
	PartUsername = "username"
	PartPassword = "password"
)

// maxAnswer is several times the size of any registry's token.
const maxAnswer = 64 << 10

// hostPattern is a registry as the name of an image begins with it.
var hostPattern = lazy.Regexp(`^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?(:[0-9]{1,5})?$`)

// Parts names those of every login.
func Parts() []string { return []string{PartRegistry, PartUsername, PartPassword} }

func partsOf(host, username string, password sensitive.Value) sensitive.Data {
	return sensitive.Data{PartRegistry: sensitive.FromString(host), PartUsername: sensitive.FromString(username), PartPassword: password}
}
