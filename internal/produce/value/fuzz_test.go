package value_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"keyward.dev/keyward/internal/produce/value"
)

func FuzzPrivateKey(f *testing.F) {
	key := ed25519.NewKeyFromSeed([]byte(strings.Repeat("s3cr", 8)))
	pkcs8, err := x509.MarshalPKCS8PrivateKey(key)
	openSSH, sshErr := ssh.MarshalPrivateKey(key, "s3cr3t")
	if err := errors.Join(err, sshErr); err != nil {
		f.Fatal(err)
	}
	f.Add("PRIVATE KEY", pkcs8)
	f.Add("RSA PRIVATE KEY", pkcs8)
	f.Add("s3cr3t PRIVATE KEY", pkcs8)
	f.Add("CERTIFICATE", pkcs8)
	f.Add(openSSH.Type, openSSH.Bytes)
	f.Fuzz(func(t *testing.T, label string, content []byte) {
		text := pem.EncodeToMemory(&pem.Block{Type: label, Bytes: content})
		signer, keyErr := value.ParsePrivateKey(text)
		if keyErr == nil && signer.Public() == nil {
			t.Error("the key has no public half")
		}
		certificates, err := value.ParseCertificates(text)
		if err == nil && len(certificates) == 0 {
			t.Error("there is neither a certificate nor an error")
		}
		if message := fmt.Sprint(keyErr, err); strings.Contains(message, "s3cr") {
			t.Errorf("an error quotes the key: %s", message)
		}
	})
}
