package render

import (
	"cmp"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"software.sslmate.com/src/go-pkcs12"

	"keyward.dev/keyward/internal/base/pemtext"
	"keyward.dev/keyward/internal/produce/value"
)

// keyStoreWeight is how many times a byte counts that goes into a PKCS#12 file.
// It is parsed, hashed and encrypted, where other functions only copy it.
const keyStoreWeight = 8

// keyStore is a PKCS#12 file that is ready to be encoded.
type keyStore struct {
	certificates []*x509.Certificate
	encode       func() ([]byte, error)
	// corrected says that the first release made a wrong file of the same input.
	// A ledger may remember that file, and it must not be used again.
	corrected bool
}

func (r *run) pkcs12(certificates, privateKey, password string) (string, error) {
	return r.keyStore([]string{"pkcs12", certificates, privateKey, password}, func() (keyStore, error) {
		listed, err := value.ParseCertificates([]byte(certificates))
		if err != nil {
			return keyStore{}, err
		}
		key, err := value.ParsePrivateKey([]byte(privateKey))
		if err != nil {
			return keyStore{}, err
		}
		own := value.IndexOfKey(listed, key)
		if own < 0 {
			return keyStore{}, safeError("none of the certificates belongs to the private key; add the key's own certificate")
		}
		return keyStore{
			certificates: listed,
			corrected:    own > 0 || wasMisread(certificates, "CERTIFICATE") || wasMisread(privateKey, "PRIVATE KEY"),
			encode: func() ([]byte, error) {
				chain := value.ChainOf(listed[own], listed)
				return pkcs12.Modern2023.Encode(key, chain[0], chain[1:], password)
			},
		}, nil
	})
}

func (r *run) pkcs12Trust(certificates, password string) (string, error) {
	return r.keyStore([]string{"pkcs12Trust", certificates, password}, func() (keyStore, error) {
		roots, err := value.ParseCertificates([]byte(certificates))
		if err != nil {
			return keyStore{}, err
		}
		entries, renamed := trustEntries(roots)
		return keyStore{
			certificates: roots,
			corrected:    renamed || wasMisread(certificates, "CERTIFICATE"),
			encode:       func() ([]byte, error) { return pkcs12.Modern2023.EncodeTrustStoreEntries(entries, password) },
		}, nil
	})
}

// trustEntries names each root after its subject. Java keeps one entry for each
// name, whatever its case, so a root whose name is taken gets its fingerprint too.
func trustEntries(roots []*x509.Certificate) (entries []pkcs12.TrustStoreEntry, renamed bool) {
	holders := map[string]*x509.Certificate{}
	for _, root := range roots {
		alias := aliasOf(root)
		for holder := holders[strings.ToLower(alias)]; holder != nil && !holder.Equal(root); holder = holders[strings.ToLower(alias)] {
			alias += " " + fingerprintOf(root)
			renamed = true
		}
		holders[strings.ToLower(alias)] = root
		entries = append(entries, pkcs12.TrustStoreEntry{Cert: root, FriendlyName: alias})
	}
	return entries, renamed
}

// maxSubject is far above real names. Printing one takes time with the square of its length.
const maxSubject = 4 << 10

func aliasOf(root *x509.Certificate) string {
	if len(root.RawSubject) > maxSubject {
		return fingerprintOf(root)
	}
	return strings.Map(withinUCS2, root.Subject.String())
}

func fingerprintOf(certificate *x509.Certificate) string {
	sum := sha256.Sum256(certificate.Raw)
	return hex.EncodeToString(sum[:8])
}

// withinUCS2 replaces a character that PKCS#12 cannot hold in a name or a password.
func withinUCS2(character rune) rune {
	if utf16.RuneLen(character) != 1 {
		return unicode.ReplacementChar
	}
	return character
}

// wasMisread reports whether encoding/pem, with which the first release read text,
// misses one of the blocks whose type ends in suffix.
func wasMisread(text, suffix string) bool {
	missed := 0
	for block := range pemtext.Blocks([]byte(text)) {
		if !block.Damaged && strings.HasSuffix(block.Type, suffix) {
			missed++
		}
	}
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, suffix) {
			missed--
		}
	}
	return missed > 0
}

// keyStore returns the file for a call, which is the function's name and its
// arguments, of which the password is the last.
//
// It never looks for that file in the Secret or checks a remembered one. A file
// names its own iteration count, and so could take any time to open.
func (r *run) keyStore(call []string, prepare func() (keyStore, error)) (string, error) {
	for _, text := range call {
		if err := r.spend(len(text)); err != nil {
			return "", err
		}
	}
	if r.salts.blank != "" {
		return r.salts.blank, nil
	}
	var id [4]string
	copy(id[:], call)
	if file, made := r.keyStores[id]; made {
		return file, nil
	}
	// All forecasts share this count, although each has its own count of salted results.
	if len(r.keyStores) > 2*maxSalted {
		return "", errTooManySalted
	}
	for _, text := range call {
		if err := cmp.Or(r.charge((keyStoreWeight-1)*len(text)), r.chargeForBlocks(text)); err != nil {
			return "", err
		}
	}

	password := call[len(call)-1]
	if strings.ContainsFunc(password, func(character rune) bool { return withinUCS2(character) != character }) {
		return "", safeError("the password has a character that PKCS#12 cannot hold, such as an emoji; leave those out")
	}
	store, err := prepare()
	if err != nil {
		return "", safeError(err.Error())
	}
	r.warnOfJava(store, password)
	if store.corrected {
		call = append(call, "corrected")
	}
	file, err := r.salts.result(salted{input: call, make: func() ([]byte, error) {
		r.newKeyStores++
		if err := r.proceed(r.newKeyStores > quickKeyStores); err != nil {
			return nil, err
		}
		return store.encode()
	}})
	if err != nil {
		return "", err
	}
	if r.keyStores == nil {
		r.keyStores = map[[4]string]string{}
	}
	r.keyStores[id] = file
	return r.result(file)
}

// warnOfJava is for a file that OpenSSL reads and Java does not.
func (r *run) warnOfJava(store keyStore, password string) {
	if strings.ContainsFunc(password, func(character rune) bool { return character < ' ' || character > '~' }) {
		r.warn("Java 17 cannot open a PKCS#12 file whose password is not printable ASCII; change the password, or trim its line break")
	}
	if slices.ContainsFunc(store.certificates, func(c *x509.Certificate) bool { return len(c.Issuer.Names) == 0 }) {
		r.warn("Java cannot open this PKCS#12 file, as a certificate in it has an empty issuer name; rotate that certificate")
	}
}
