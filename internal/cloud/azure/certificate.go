package azure

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"keyward.dev/keyward/internal/base/pemtext"
	"keyward.dev/keyward/internal/base/sensitive"
)

const (
	// assertionLife is the longest that Microsoft recommends.
	assertionLife = 10 * time.Minute
	// A tenant chooses the key, and signing with a huge one would keep a core busy.
	minKeyBits, maxKeyBits = 2048, 8192
)

// certificateProof signs a JWT that names the certificate by its digest.
func (l Login) certificateProof() (proof, error) {
	keyText := l.PrivateKey
	if keyText.Len() == 0 {
		keyText = l.Certificate
	}
	// The parser's error is dropped, since it can quote its input.
	pair, err := tls.X509KeyPair(pemtext.Separate(l.Certificate.Reveal()), pemtext.Separate(keyText.Reveal()))
	if err != nil {
		return nil, invalidStore("the Azure client certificate must be in PEM, come before any others of its chain, and have its own private key, not encrypted")
	}
	key, isRSA := pair.PrivateKey.(*rsa.PrivateKey)
	if !isRSA || key.N.BitLen() < minKeyBits || key.N.BitLen() > maxKeyBits {
		return nil, invalidStore("the Azure client certificate's key must be RSA, of %d to %d bits", minKeyBits, maxKeyBits)
	}
	digest := sha256.Sum256(pair.Certificate[0])

	return assertionProof(func(context.Context) (sensitive.Value, error) {
		now := l.Clock.Now()
		assertion := jwt.NewWithClaims(jwt.SigningMethodPS256, jwt.MapClaims{
			"aud": l.tokenURL(), "iss": l.ClientID, "sub": l.ClientID, "jti": rand.Text(),
			"nbf": now.Unix(), "exp": now.Add(assertionLife).Unix(),
		})
		assertion.Header["x5t#S256"] = base64.RawURLEncoding.EncodeToString(digest[:])
		signed, err := assertion.SignedString(key)
		if err != nil {
			return sensitive.Value{}, invalidStore("the Azure client certificate's key cannot sign; make a new one")
		}
		return sensitive.FromString(signed), nil
	}), nil
}
