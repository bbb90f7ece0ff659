package reserved_test

import (
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/reserved"
)

func TestEverySpellingOfABackupsNameIsRefused(t *testing.T) {
	name := reserved.NamePrefix + strings.Repeat("a1", 16)
	for key, isRefused := range map[string]bool{
		name:                  true,
		name + "-b7":          true,
		strings.ToUpper(name): true,
		"team/../" + name:     true,
		"secret/data/" + name: true,
		"arn:aws:secretsmanager:eu-west-1:111111111111:secret:" + name + "-AbCdEf": true,
		strings.ReplaceAll(name, "-", "%2D"):                                       true,
		"100%/" + name:                                                             true,
		"keyward-backup-credentials":                                               false,
		"apps/db":                                                                  false,
	} {
		if err := reserved.CheckName(key); (err != nil) != isRefused {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

func TestNoObjectReachesAJournal(t *testing.T) {
	for key, isRefused := range map[string]bool{
		"shop/sessions-keyward-journal":  true,
		"shop/sessions-keyward-journal/": true,
		"shop/sessions":                  false,
		"my-keyward-journal/db":          false,
	} {
		if err := reserved.CheckName(key); (err != nil) != isRefused {
			t.Errorf("%s: got %v", key, err)
		}
	}
	for content, isRefused := range map[string]bool{
		`{"keywardJournal":1,"value":"bmV3"}`:              true,
		`{"value":"{\"keywardJournal\":1,\"follows\":2}"}`: true,
		`{"keywardJournal":"a user's property"}`:           false,
	} {
		if err := reserved.CheckContent([]byte(content)); (err != nil) != isRefused {
			t.Errorf("%s: got %v", content, err)
		}
	}
}
