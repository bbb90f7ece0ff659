package templates

import (
	"encoding/hex"
	"sync"

	"keyward.dev/keyward/internal/produce/render"
)

// language is Go's templates with Sprig, and the functions that the operator adds.
var language = sync.OnceValue(func() *render.Language {
	return render.NewLanguage(map[string]render.Function{
		"pkcs12key":      {Do: func(c *render.Call, file string) (string, error) { return keyInPKCS12(c, "", file) }},
		"pkcs12keyPass":  {Do: keyInPKCS12},
		"pkcs12cert":     {Do: func(c *render.Call, file string) (string, error) { return certificatesInPKCS12(c, "", file) }},
		"pkcs12certPass": {Do: certificatesInPKCS12},

		"pemToPkcs12":               {Do: withoutPassword(keyStoreOfFirst), IsRandom: true},
		"pemToPkcs12Pass":           {Do: keyStoreOfFirst, IsRandom: true},
		"fullPemToPkcs12":           {Do: withoutPassword(keyStoreOfAll), IsRandom: true},
		"fullPemToPkcs12Pass":       {Do: keyStoreOfAll, IsRandom: true},
		"pemTruststoreToPKCS12":     {Do: func(c *render.Call, roots string) (string, error) { return trustStore(c, roots, "") }, IsRandom: true},
		"pemTruststoreToPKCS12Pass": {Do: trustStore, IsRandom: true},

		"filterPEM":       {Do: blocksOfType},
		"filterCertChain": {Do: partOfChain},
		"certSANs":        {Do: alternativeNames},

		"jwkPublicKeyPem":  {Do: publicKeyOfJWK},
		"jwkPrivateKeyPem": {Do: privateKeyOfJWK},
		"rsaDecrypt":       {Do: decryptRSA},

		"toYaml":   {Do: toYAML, IsLossless: true},
		"fromYaml": {Do: fromYAML},
		"hexdec":   {Do: decodeHex},
	})
})

func withoutPassword(f func(c *render.Call, certificates, key, password string) (string, error)) any {
	return func(c *render.Call, certificates, key string) (string, error) { return f(c, certificates, key, "") }
}

func decodeHex(c *render.Call, text string) string {
	decoded, err := hex.DecodeString(text)
	if err != nil {
		c.WarnOfErrorAsResult("its argument is not an even number of hexadecimal digits")
		return err.Error()
	}
	return string(decoded)
}
