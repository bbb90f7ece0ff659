package templates

import (
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/render"
)

// MaxKeyPairIterations is low because a credential is opened again for each attempt to connect. Tools choose 2,000 to 10,000 for each derivation.
const MaxKeyPairIterations = 100_000

// KeyPairInPKCS12 returns the certificates, leaf first, and the key of a file that has no password, all in PEM.
func KeyPairInPKCS12(data sensitive.Value) (none sensitive.Value, _ error) {
	file, err := inspectPKCS12(data.Reveal())
	if err != nil {
		return none, err
	}
	if file.iterations > MaxKeyPairIterations {
		return none, render.Errorf("the PKCS#12 file hashes its password more than %d times in all", MaxKeyPairIterations)
	}
	key, certificates, err := file.open("")
	if err != nil {
		return none, err
	}
	if chain, err := chainOf(certificates); err == nil {
		certificates = chain
	}
	keyText, err := privateKeyToPEM(key)
	return sensitive.FromString(certificatesToPEM(certificates) + keyText), err
}
