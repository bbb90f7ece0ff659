package vaultlease

import (
	"encoding/json"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/hashicorp"
)

// handle is a credential.Lease's Handle. It is stored, so its names must not change. It has the
// server as well as the token, so that no edit of a spec can send the token to another server.
type handle struct {
	Address   string `json:"address"`
	Namespace string `json:"namespace,omitempty"`
	CA        string `json:"ca,omitempty"`
	// Vault renews a token only for the client certificate that logged in for it.
	Certificate string `json:"certificate,omitempty"`
	PrivateKey  string `json:"privateKey,omitempty"`

	Token string `json:"token"`
	// OwnsToken says that the token has no other use, and can be revoked.
	OwnsToken bool `json:"ownsToken,omitempty"`

	LeaseID string `json:"leaseID"`
	// Seconds is the lease's first duration, for which each renewal asks again.
	Seconds   int64 `json:"seconds"`
	Renewable bool  `json:"renewable,omitempty"`
}

func (s Secret) newHandle(token sensitive.Value) handle {
	h := handle{Address: s.Address, Namespace: s.Namespace, CA: string(s.CA), Token: string(token.Reveal())}
	if certificate := s.Certificate; certificate != nil {
		h.Certificate = string(certificate.Chain.Reveal())
		h.PrivateKey = string(certificate.PrivateKey.Reveal())
	}
	return h
}

func (h handle) encode() (sensitive.Value, error) {
	text, err := json.Marshal(h)
	return sensitive.New(text), err
}

// open checks a stored handle as it would a spec, because a tenant can write its own ledger.
func open(stored sensitive.Value, network egress.Network) (handle, client, error) {
	var h handle
	if json.Unmarshal(stored.Reveal(), &h) != nil || h.Token == "" || !egress.PlainPath(h.LeaseID) {
		return h, client{}, problem.Stall(problem.LedgerDamaged, "the ledger's record of the lease cannot be read; rotate the value")
	}
	token := sensitive.FromString(h.Token)
	identity := hashicorp.Identity{Token: token}
	if h.Certificate != "" {
		identity = hashicorp.Identity{Certificate: &hashicorp.Certificate{Chain: sensitive.FromString(h.Certificate), PrivateKey: sensitive.FromString(h.PrivateKey)}}
	}
	vault, err := hashicorp.Connect(hashicorp.Server{Address: h.Address, Namespace: h.Namespace, CA: []byte(h.CA), Network: network}, identity)
	return h, client{vault, token}, err
}
