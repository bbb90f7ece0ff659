package vaultlease

import (
	"cmp"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/cloud/hashicorp"
)

// Check implements credential.Checker.
func (s Secret) Check() error {
	_, pathFault := hashicorp.CleanPath("the path", s.Path)
	return cmp.Or(pathFault, egress.CheckURL("the Vault address", s.Address))
}
