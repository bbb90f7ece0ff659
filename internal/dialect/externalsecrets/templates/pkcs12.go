package templates

import (
	"crypto/x509"
	"encoding/base64"
	"slices"

	"software.sslmate.com/src/go-pkcs12"

	"keyward.dev/keyward/internal/produce/render"
)

func keyInPKCS12(c *render.Call, password, data string) (string, error) {
	return fromPKCS12(c, password, data, func(key any, _ []*x509.Certificate) (string, error) { return privateKeyToPEM(key) })
}

func certificatesInPKCS12(c *render.Call, password, data string) (string, error) {
	return fromPKCS12(c, password, data, func(_ any, certificates []*x509.Certificate) (string, error) {
		// Certificates that are not one chain stay in the file's order.
		if chain, err := chainOf(certificates); err == nil {
			certificates = chain
		}
		return certificatesToPEM(certificates), nil
	})
}

func fromPKCS12(c *render.Call, password, data string, pick func(key any, certificates []*x509.Certificate) (string, error)) (string, error) {
	if err := c.ChargeForDER(len(data) + len(password)); err != nil {
		return "", err
	}
	file, err := inspectPKCS12([]byte(data))
	if err != nil {
		return "", err
	}
	return c.Costly(file.work, func() (string, error) {
		key, certificates, err := file.open(password)
		if err != nil {
			return "", err
		}
		return pick(key, certificates)
	})
}

// encodeWork is for deriving the three keys of a new file.
const encodeWork render.Work = 5

// encoder is named, and not the library's latest, so that an upgrade gives no file that older readers refuse.
var encoder = pkcs12.Modern2023

func keyStoreOfFirst(c *render.Call, certificates, key, password string) (string, error) {
	return keyStore(c, certificates, true, key, password)
}

func keyStoreOfAll(c *render.Call, certificates, key, password string) (string, error) {
	return keyStore(c, certificates, false, key, password)
}

func keyStore(c *render.Call, certificates string, onlyFirst bool, privateKey, password string) (string, error) {
	if c.IsReadingBack() {
		return c.Random(0, nil)
	}
	chain, err := certificatesIn(c, certificates, onlyFirst)
	if err != nil {
		return "", err
	}
	encoded, err := firstKeyIn(c, privateKey)
	if err != nil {
		return "", err
	}
	return c.Random(encodeWork+encoded.work, func() (string, error) {
		key, err := encoded.parse()
		if err != nil {
			return "", err
		}
		return inBase64(encoder.Encode(key, chain[0], chain[1:], password))
	})
}

// maxSubject is far above real names. The library prints each, which takes time with the square of its length.
const maxSubject = 4 << 10

func trustStore(c *render.Call, certificates, password string) (string, error) {
	var roots []*x509.Certificate
	if certificates != "" && !c.IsReadingBack() {
		var err error
		roots, err = certificatesIn(c, certificates, false)
		if err != nil {
			return "", err
		}
	}
	if slices.ContainsFunc(roots, func(root *x509.Certificate) bool { return len(root.RawSubject) > maxSubject }) {
		return "", render.Errorf("the subject of a certificate is longer than %d KiB", maxSubject>>10)
	}
	return c.Random(encodeWork, func() (string, error) { return inBase64(encoder.EncodeTrustStore(roots, password)) })
}

func inBase64(file []byte, err error) (string, error) {
	if err != nil {
		return "", render.Errorf("PKCS#12 cannot hold this key, or a character of the password or of a subject, such as an emoji")
	}
	return base64.StdEncoding.EncodeToString(file), nil
}
