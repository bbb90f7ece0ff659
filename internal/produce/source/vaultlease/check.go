package vaultlease

import (
	"cmp"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/cloud/hashicorp"
)

// Check implements credential.Checker.
func (s Secret) Check() error {
	_, pathFault := hashicorp.CleanPath("the path", s.Path)
	return cmp.Or(pathFault, checkServer(s.Server))
}

// Check implements credential.Checker.
func (c Call) Check() error { return checkServer(c.Server) }

func checkServer(server hashicorp.Server) error {
	_, caFault := server.Network.HTTPClient(server.CA)
	return cmp.Or(egress.CheckURL("the Vault address", server.Address), caFault)
}
