package agekey

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"filippo.io/age/armor"
	"filippo.io/age/plugin"
	"golang.org/x/crypto/ssh"
)

// Identities parses files of private keys.
func (l Loader) Identities(files []string) (identities []age.Identity, err error) {
	for _, path := range files {
		listed, err := l.identitiesIn(path)
		if err != nil {
			return nil, err
		}
		identities = append(identities, listed...)
	}
	return identities, nil
}

func (l Loader) identitiesIn(path string) (identities []age.Identity, err error) {
	content, err := l.readFile(path)
	if err != nil {
		return nil, err
	}
	if encrypted, isEncrypted := Unarmor(bufio.NewReader(bytes.NewReader(content))); isEncrypted {
		if content, err = l.decrypt(path, encrypted); err != nil {
			return nil, err
		}
	}
	text := textOf(content)
	if start := strings.Index(text, "-----BEGIN"); start >= 0 {
		identity, err := l.parseSSHIdentity(path, []byte(text[start:]))
		return []age.Identity{identity}, err
	}
	for number, line := range keyLines(text) {
		parsed, err := l.parseIdentity(line)
		if err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", path, number, err)
		}
		identities = append(identities, parsed...)
	}
	if len(identities) == 0 {
		return nil, fmt.Errorf("%s has no private key", path)
	}
	return identities, nil
}

func (l Loader) parseIdentity(line string) ([]age.Identity, error) {
	if strings.HasPrefix(line, "age1") || strings.HasPrefix(line, "ssh-") {
		return nil, errors.New("it is a public key; give the private one")
	}
	if identity, err := plugin.NewIdentity(line, l.terminal()); err == nil {
		return []age.Identity{identity}, nil
	}
	identities, err := age.ParseIdentities(strings.NewReader(line))
	if err != nil {
		return nil, errors.New("it is not a whole private key of age (AGE-SECRET-KEY-...)")
	}
	return identities, nil
}

func (l Loader) parseSSHIdentity(path string, pem []byte) (age.Identity, error) {
	identity, err := agessh.ParseIdentity(pem)
	locked, isLocked := errors.AsType[*ssh.PassphraseMissingError](err)
	switch {
	case err == nil:
		return identity, nil
	case !isLocked:
		return nil, fmt.Errorf("%s is not a whole SSH private key of type Ed25519 or RSA", path)
	}
	public := locked.PublicKey
	if public == nil {
		// The older PEM format encrypts the public key too.
		content, err := l.readFile(path + ".pub")
		if err == nil {
			public, _, _, _, err = ssh.ParseAuthorizedKey([]byte(textOf(content)))
		}
		if err != nil {
			return nil, fmt.Errorf("%s is encrypted in a format that needs its public key beside it: %w", path, err)
		}
	}
	return agessh.NewEncryptedSSHIdentity(public, pem, func() ([]byte, error) {
		passphrase, err := l.askPassphrase(path)
		return []byte(passphrase), err
	})
}

// decrypt opens a file of keys that `age -p` has encrypted.
func (l Loader) decrypt(path string, encrypted io.Reader) ([]byte, error) {
	identity := &passphraseIdentity{ask: func() (string, error) { return l.askPassphrase(path) }}
	plain, err := age.Decrypt(encrypted, identity)
	switch {
	case identity.failure != nil:
		return nil, identity.failure
	case !identity.wasAsked:
		return nil, fmt.Errorf("%s is an encrypted file, and not a private key", path)
	case err != nil:
		return nil, fmt.Errorf("the passphrase does not open %s", path)
	}
	content, err := io.ReadAll(plain)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged", path)
	}
	return content, nil
}

// passphraseIdentity asks for the passphrase only if the file has one.
type passphraseIdentity struct {
	ask      func() (string, error)
	wasAsked bool
	failure  error
}

func (p *passphraseIdentity) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	if len(stanzas) != 1 || stanzas[0].Type != "scrypt" {
		return nil, age.ErrIncorrectIdentity
	}
	p.wasAsked = true
	passphrase, err := p.ask()
	if err != nil {
		p.failure = err
		return nil, err
	}
	identity, err := age.NewScryptIdentity(passphrase)
	if err != nil {
		return nil, err
	}
	return identity.Unwrap(stanzas)
}

// Unarmor returns the binary form of an age file. It reports whether source begins as one does, in either form.
func Unarmor(source *bufio.Reader) (binary io.Reader, isAge bool) {
	start, _ := source.Peek(1024) // A shorter file gives what it has.
	if bytes.HasPrefix(bytes.TrimSpace(start), []byte(armor.Header)) {
		return armor.NewReader(source), true
	}
	return source, bytes.HasPrefix(start, []byte("age-encryption.org/"))
}
