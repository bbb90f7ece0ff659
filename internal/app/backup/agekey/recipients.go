package agekey

import (
	"errors"
	"fmt"
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"filippo.io/age/plugin"
	"filippo.io/age/tag"
	"golang.org/x/crypto/ssh"
)

var (
	errPrivate        = errors.New("it is a private key; give the public one, which age-keygen -y or ssh-keygen -y prints")
	errNotARecipient  = errors.New("it is not a whole public key of age (age1...) or SSH (ssh-ed25519 ..., ssh-rsa ...)")
	errUnsupportedSSH = errors.New("age takes only SSH keys of type ssh-ed25519, or ssh-rsa with at least 2048 bits")
)

// Recipients parses public keys, and the files that list others.
func (l Loader) Recipients(keys, files []string) (recipients []age.Recipient, err error) {
	for i, key := range keys {
		recipient, err := l.parseRecipient(strings.TrimSpace(key))
		if err != nil {
			return nil, fmt.Errorf("recipient %d: %w", i+1, err)
		}
		recipients = append(recipients, recipient)
	}
	for _, path := range files {
		listed, err := l.recipientsIn(path)
		if err != nil {
			return nil, err
		}
		recipients = append(recipients, listed...)
	}
	return recipients, nil
}

func (l Loader) recipientsIn(path string) (recipients []age.Recipient, err error) {
	content, err := l.readFile(path)
	if err != nil {
		return nil, err
	}
	for number, line := range keyLines(textOf(content)) {
		switch recipient, err := l.parseRecipient(line); {
		case errors.Is(err, errUnsupportedSSH):
			// A team's list of SSH keys often has such a one, and the age program skips it too.
			l.Notify("%s, line %d: this key will not open the backup: %v", path, number, err)
		case err != nil:
			return nil, fmt.Errorf("%s, line %d: %w", path, number, err)
		default:
			recipients = append(recipients, recipient)
		}
	}
	if len(recipients) == 0 {
		return nil, fmt.Errorf("%s has no recipient", path)
	}
	return recipients, nil
}

//nolint:staticcheck // The library deprecates every key that is not post-quantum, and the age program still takes them.
func (l Loader) parseRecipient(key string) (recipient age.Recipient, err error) {
	switch {
	case looksPrivate(key):
		return nil, errPrivate
	case strings.HasPrefix(key, "age1tag1"), strings.HasPrefix(key, "age1tagpq1"):
		recipient, err = tag.ParseRecipient(key)
	case strings.HasPrefix(key, "age1pq1"):
		recipient, err = age.ParseHybridRecipient(key)
	case strings.HasPrefix(key, "age1") && strings.Count(key, "1") > 1:
		recipient, err = plugin.NewRecipient(key, l.terminal())
	case strings.HasPrefix(key, "age1"):
		recipient, err = age.ParseX25519Recipient(key)
	default:
		if _, _, _, _, err := ssh.ParseAuthorizedKey([]byte(key)); err != nil {
			return nil, errNotARecipient
		}
		if recipient, err = agessh.ParseRecipient(key); err != nil {
			return nil, errUnsupportedSSH
		}
	}
	if err != nil {
		return nil, errNotARecipient
	}
	return recipient, nil
}
