package templates

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"unicode/utf16"

	"software.sslmate.com/src/go-pkcs12"

	"keyward.dev/keyward/internal/produce/render"
)

// A PKCS#12 file says itself how often its password is hashed, and the library does as it is told,
// for hours if need be. So the counts are read first. The structures are those of RFC 7292 and RFC 8018.

const (
	// maxIterations is for each derivation. The highest that tools choose is 600,000.
	maxIterations = 1_000_000
	// iterationsPerWork allows for deriving both a key and an IV, and for a second try with an empty password.
	iterationsPerWork = 1000
)

var (
	oidData          = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 1}
	oidKeyBag        = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 10, 1, 1}
	oidShroudedKey   = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 10, 1, 2}
	oidPBES2         = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 5, 13}
	oidPBMAC1        = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 5, 14}
	oidSHA256        = asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 2, 1}
	errNotPKCS12     = render.Errorf("the argument is not a PKCS#12 file in DER; decode it first if it is base64")
	errWrongPassword = render.Errorf("the password does not open the PKCS#12 file")
)

type (
	pfx struct {
		Version  int
		AuthSafe contentInfo
		MAC      macData `asn1:"optional"`
	}
	contentInfo struct {
		Type    asn1.ObjectIdentifier
		Content asn1.RawValue `asn1:"tag:0,explicit,optional"`
	}
	macData struct {
		Digest     protected
		Salt       []byte
		Iterations int `asn1:"optional,default:1"`
	}
	// protected is a digest or an encrypted key, with the algorithm that has made it.
	protected struct {
		Algorithm pkix.AlgorithmIdentifier
		Data      []byte
	}
	encryptedSafe struct {
		Version int
		Content struct {
			Type      asn1.ObjectIdentifier
			Algorithm pkix.AlgorithmIdentifier
		}
	}
	safeBag struct {
		Type  asn1.ObjectIdentifier
		Value asn1.RawValue `asn1:"tag:0,explicit"`
	}
)

// pkcs12File is a file whose cost is known.
type pkcs12File struct {
	data []byte
	work render.Work
	// iterations is the sum over all derivations.
	iterations int
	// safes has the one with the key first. isReordered says that the file does not.
	safes       []asn1.RawValue
	isReordered bool
}

func inspectPKCS12(data []byte) (*pkcs12File, error) {
	file := &pkcs12File{data: data}
	var outer pfx
	if !decodes(data, &outer) || !decodesInside(outer.AuthSafe, &file.safes) {
		return nil, errNotPKCS12
	}
	if len(file.safes) > 2 {
		return nil, render.Errorf("the PKCS#12 file has more than two safes; export it again with OpenSSL or keytool")
	}
	if err := file.addMAC(outer.MAC); err != nil {
		return nil, err
	}
	keyIn := -1
	for i, safe := range file.safes {
		hasKey, err := file.addSafe(safe.FullBytes)
		if err != nil {
			return nil, err
		}
		if hasKey && keyIn < 0 {
			keyIn = i
		}
	}
	if keyIn < 0 {
		return nil, render.Errorf("the PKCS#12 file has no private key outside its encrypted certificates; export it again with its key, by OpenSSL or keytool")
	}
	file.safes[0], file.safes[keyIn] = file.safes[keyIn], file.safes[0]
	file.isReordered = keyIn > 0
	return file, nil
}

func decodes(der []byte, into any) bool {
	_, err := asn1.Unmarshal(der, into)
	return err == nil
}

// decodesInside is for content that is not encrypted, which is wrapped in an octet string.
func decodesInside(info contentInfo, into any) bool {
	var der []byte
	return info.Type.Equal(oidData) && decodes(info.Content.Bytes, &der) && decodes(der, into)
}

func (f *pkcs12File) addMAC(mac macData) error {
	if mac.Digest.Algorithm.Algorithm.Equal(oidPBMAC1) {
		return f.addDerivation(mac.Digest.Algorithm)
	}
	return f.addIterations(mac.Iterations)
}

func (f *pkcs12File) addSafe(der []byte) (hasKey bool, err error) {
	var info contentInfo
	if !decodes(der, &info) {
		return false, errNotPKCS12
	}
	if !info.Type.Equal(oidData) {
		var safe encryptedSafe
		if !decodes(info.Content.Bytes, &safe) {
			return false, errNotPKCS12
		}
		return false, f.addDerivation(safe.Content.Algorithm)
	}
	var bags []safeBag
	if !decodesInside(info, &bags) {
		return false, errNotPKCS12
	}
	for _, bag := range bags {
		// The library opens only the first key.
		if bag.Type.Equal(oidKeyBag) || bag.Type.Equal(oidShroudedKey) {
			return true, f.addKey(bag)
		}
	}
	return false, nil
}

func (f *pkcs12File) addKey(bag safeBag) error {
	work, err := render.KeyWork(len(bag.Value.Bytes))
	f.work += work
	if err != nil || bag.Type.Equal(oidKeyBag) {
		return err
	}
	var key protected
	if !decodes(bag.Value.Bytes, &key) {
		return errNotPKCS12
	}
	return f.addDerivation(key.Algorithm)
}

// addDerivation reads the parameters of an algorithm that takes a password. They begin with a salt and a count, or with a function whose own do.
func (f *pkcs12File) addDerivation(algorithm pkix.AlgorithmIdentifier) error {
	if algorithm.Algorithm.Equal(oidPBES2) || algorithm.Algorithm.Equal(oidPBMAC1) {
		var scheme struct{ Derivation pkix.AlgorithmIdentifier }
		if !decodes(algorithm.Parameters.FullBytes, &scheme) {
			return errNotPKCS12
		}
		algorithm = scheme.Derivation
	}
	var parameters struct {
		Salt       asn1.RawValue
		Iterations int
	}
	if !decodes(algorithm.Parameters.FullBytes, &parameters) {
		return errNotPKCS12
	}
	return f.addIterations(parameters.Iterations)
}

func (f *pkcs12File) addIterations(count int) error {
	if count > maxIterations {
		return render.Errorf("the PKCS#12 file hashes its password more than %d times; export it again with fewer iterations", maxIterations)
	}
	f.iterations += max(count, 0)
	f.work += render.Work(max(count, 0) / iterationsPerWork)
	return nil
}

// open returns the key, and the certificates in the file's order.
func (f *pkcs12File) open(password string) (key any, certificates []*x509.Certificate, err error) {
	attempts := [][]byte{f.data}
	if f.isReordered {
		// The encrypted safe could hide a second key, with a count that nobody has seen. The library refuses
		// whichever key comes second before it opens that one, so it is given a file in which the visible key comes first.
		// That file has a MAC of our own. This call checks the real one, and then stops because there are two safes.
		_, err := pkcs12.DecodeTrustStore(f.data, password)
		if _, isPastMAC := errors.AsType[pkcs12.NotImplementedError](err); !isPastMAC {
			return nil, nil, errWrongPassword
		}
		attempts, err = f.reordered(password)
		if err != nil {
			return nil, nil, err
		}
	}
	for _, data := range attempts {
		var leaf *x509.Certificate
		key, leaf, certificates, err = pkcs12.DecodeChain(data, password)
		if err == nil {
			return key, append([]*x509.Certificate{leaf}, certificates...), nil
		}
	}
	if errors.Is(err, pkcs12.ErrIncorrectPassword) || errors.Is(err, pkcs12.ErrDecryption) {
		return nil, nil, errWrongPassword
	}
	return nil, nil, render.Errorf("the PKCS#12 file does not hold one key with its certificates, or uses a cipher that is not supported")
}

// reordered returns a file of the safes for each way to encode the password. Tools differ on whether an empty one ends in a zero.
func (f *pkcs12File) reordered(password string) (files [][]byte, err error) {
	var terminated []byte
	for _, unit := range utf16.Encode([]rune(password + "\x00")) {
		terminated = binary.BigEndian.AppendUint16(terminated, unit)
	}
	encodings := [][]byte{terminated}
	if password == "" {
		encodings = append(encodings, nil)
	}
	for _, encoded := range encodings {
		file, err := sealSafes(f.safes, encoded)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// sealSafes returns a file with the simplest MAC there is: SHA-256, no salt and one iteration.
func sealSafes(safes []asn1.RawValue, password []byte) ([]byte, error) {
	content, err := asn1.Marshal(safes)
	if err != nil {
		return nil, err
	}
	wrapped, err := asn1.Marshal(content)
	if err != nil {
		return nil, err
	}
	// The key is the hash of one block that says what it is for, and the password repeated to whole blocks (RFC 7292, B.2).
	const forMAC = 3
	blocks := (len(password) + sha256.BlockSize - 1) / sha256.BlockSize
	input := bytes.Repeat([]byte{forMAC}, sha256.BlockSize)
	for i := range blocks * sha256.BlockSize {
		input = append(input, password[i%len(password)])
	}
	key := sha256.Sum256(input)
	mac := hmac.New(sha256.New, key[:])
	mac.Write(content)

	return asn1.Marshal(pfx{
		Version:  3,
		AuthSafe: contentInfo{oidData, asn1.RawValue{Class: asn1.ClassContextSpecific, IsCompound: true, Bytes: wrapped}},
		MAC:      macData{Digest: protected{pkix.AlgorithmIdentifier{Algorithm: oidSHA256}, mac.Sum(nil)}, Iterations: 1},
	})
}
