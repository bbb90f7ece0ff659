package vault

import (
	"bytes"
	"regexp"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/store"
)

const (
	// maxPayload leaves room for Vault's own framing in a storage entry of 1 MiB.
	maxPayload = 1020 << 10
	maxKey     = 1024
	// maxAnswer holds the largest Secret in base64, and metadataRoom is for the rest of an answer.
	maxAnswer    = hashicorp.MaxAnswer
	metadataRoom = 64 << 10
)

// innerSpace is a space between two words, which people do put in the names of secrets.
var innerSpace = regexp.MustCompile(`\b +\b`)

// checkKey is for a key that is read.
func checkKey(key string) error {
	if !egress.PlainPath(innerSpace.ReplaceAllString(key, "-")) || len(key) > maxKey {
		return invalidKey(key)
	}
	return nil
}

func invalidKey(key string) error {
	return problem.Stall(problem.InvalidSpec, "a Vault key must be %s, of up to %d bytes, and %q is not; rename it, or if a search has found it, leave it out with a pattern",
		egress.PathRule, maxKey, key)
}

// checkSecret has the limits that both versions of the engine share. payload may be nil.
func checkSecret(key string, payload *store.Payload) error {
	if err := checkKey(key); err != nil || payload == nil {
		return err
	}
	if !egress.PlainPath(key) {
		return invalidKey(key)
	}
	object, err := payload.AsObject()
	switch {
	case err != nil:
		return err
	case object.Len() > maxPayload:
		return problem.Stall(problem.TooLarge, "the payload for %q is over Vault's limit of %d bytes of JSON", key, maxPayload)
	case sizeInAnswer(object.Reveal()) > maxAnswer-metadataRoom:
		return problem.Stall(problem.TooLarge, "the payload for %q would be too large to read back, as Vault spells each <, > and & with six bytes", key)
	}
	return nil
}

// sizeInAnswer is the size of a JSON text once Vault has escaped it for HTML.
func sizeInAnswer(text []byte) int {
	size := len(text)
	for _, escaped := range []string{"<", ">", "&"} {
		size += (len(`\u003c`) - 1) * bytes.Count(text, []byte(escaped))
	}
	return size
}
