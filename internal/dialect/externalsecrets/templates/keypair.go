package templates

import "keyward.dev/keyward/internal/base/sensitive"

// KeyPairInPKCS12 returns the certificates, leaf first, and the key of a file that has no password, all in PEM.
// It is for a credential, and has the limits that a template has on the work that a file can ask for.
func KeyPairInPKCS12(data sensitive.Value) (none sensitive.Value, _ error) {
	file, err := inspectPKCS12(data.Reveal())
	if err != nil {
		return none, err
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
