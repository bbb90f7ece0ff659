package providers

import (
	"bytes"
	"encoding/base64"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/kube"
)

// maxCA has room for the bundle of all public authorities, which is about 220 KiB.
const maxCA = 512 << 10

// CA returns the authorities in PEM, or nothing for the system's. The bundle wins over the provider.
func (e *Environment) CA(bundle []byte, from *api.CAProvider) []byte {
	switch {
	case len(bundle) > 0:
		e.needs.InlineCA = decodedBundle(bundle)
		return e.needs.InlineCA
	case from == nil:
		return nil
	case from.Type != string(kube.Secret) && from.Type != string(kube.ConfigMap):
		e.Refuse(invalidStore("caProvider.type must be Secret or ConfigMap"))
		return nil
	case from.Namespace == "" && e.Origin == InClusterSecretStore:
		e.Refuse(invalidStore("the caProvider of a ClusterSecretStore needs a namespace; give it one"))
		return nil
	}
	return e.content(kube.Kind(from.Type), api.SecretKeyRef{Namespace: from.Namespace, Name: from.Name, Key: from.Key}, maxCA).Reveal()
}

// decodedBundle undoes a second layer of base64, which the operator accepts.
func decodedBundle(bundle []byte) []byte {
	if decoded, err := base64.StdEncoding.AppendDecode(nil, bytes.TrimSpace(bundle)); err == nil && len(decoded) > 0 {
		return decoded
	}
	return bundle
}
