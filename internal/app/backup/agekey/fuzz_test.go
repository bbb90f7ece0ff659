package agekey_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/app/backup/agekey"
)

func FuzzIdentities(f *testing.F) {
	for _, seed := range []string{
		"# a comment\r\nAGE-SECRET-KEY-1S3CR3T\r\n", "\xff\xfea\x00", "age1S3CR3T", "AGE-PLUGIN-S3CR3T-1",
		"-----BEGIN S3CR3T-----\nS3CR3T==\n-----END S3CR3T-----\n", "-----BEGIN OPENSSH PRIVATE KEY-----\nS3CR3T==\n-----END OPENSSH PRIVATE KEY-----\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		loader := agekey.Loader{
			Stdin:      strings.NewReader(content),
			Notify:     func(string, ...any) {},
			Passphrase: func(string) (string, error) { return "", errors.New("there is no terminal") },
		}
		identities, err := loader.Identities([]string{"-"})
		if err == nil && (len(identities) == 0 || slices.Contains(identities, nil)) {
			t.Errorf("there is neither a key nor an error: %v", identities)
		}
		if err != nil && strings.Contains(strings.ToUpper(err.Error()), "S3CR") {
			t.Errorf("the error quotes the file: %v", err)
		}
	})
}
