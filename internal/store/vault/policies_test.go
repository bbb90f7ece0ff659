package vault_test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
)

// grant is one capability on one path.
type grant struct{ path, capability string }

var policyLine = regexp.MustCompile(`^path "(.+)" +\{ capabilities = \[(.+)\] \}$`)

// documentedGrants returns the grants of a page's policy, by the comment above them.
func documentedGrants(t *testing.T, page string) map[string][]grant {
	text, err := os.ReadFile("../../../docs/guides/stores/" + page)
	want(t, err, "")
	_, block, _ := strings.Cut(string(text), "```hcl\n")
	block, _, _ = strings.Cut(block, "```")
	grants := map[string][]grant{}
	var purpose string
	for line := range strings.SplitSeq(block, "\n") {
		if comment, isComment := strings.CutPrefix(line, "# "); isComment {
			purpose, _, _ = strings.Cut(comment, ":")
		}
		if match := policyLine.FindStringSubmatch(line); match != nil {
			for capability := range strings.SplitSeq(match[2], ", ") {
				grants[purpose] = append(grants[purpose], grant{match[1], capability})
			}
		}
	}
	return grants
}

func policyOf(grants []grant) string {
	var policy strings.Builder
	for _, g := range grants {
		fmt.Fprintf(&policy, "path %q { capabilities = [%s] }\n", g.path, g.capability)
	}
	return policy.String()
}

// use does what one part of a policy is for. key holds a secret of someone else's.
type use func(t *testing.T, c store.Writer, key string) error

func pulling(t *testing.T, c store.Writer, key string) error {
	_, err := c.Read(t.Context(), key, "")
	return err
}

func finding(tags map[string]string) use {
	return func(t *testing.T, c store.Writer, key string) error {
		_, err := store.List(t.Context(), c, store.Query{Prefix: key, Tags: tags})
		return err
	}
}

func publishing(p store.Publication, keySuffix string) use {
	return func(t *testing.T, c store.Writer, key string) (err error) {
		p.Key = key + keySuffix
		p.Owner = "us"
		for _, value := range []string{"A", "B"} {
			p.Payload = storetest.Raw(value)
			if _, err = store.Publish(t.Context(), c, p); err != nil {
				break
			}
		}
		return err
	}
}

func deleting(t *testing.T, c store.Writer, key string) error {
	return errors.Join(publishing(store.Publication{}, "-new")(t, c, key), storetest.Withdraw(t.Context(), c, key+"-new", "us"))
}

// Each part of each policy is enough for its purpose, and is not with any one capability less.
func TestTheDocumentedPoliciesAreTheLeast(t *testing.T) {
	s := startWithKV1(t)
	purposes := map[string]struct {
		// adds is the part that this one is granted on top of.
		adds string
		uses []use
	}{
		"Pull":         {uses: []use{pulling}},
		"Find":         {"Pull", []use{finding(nil)}},
		"Find by tags": {"Find", []use{finding(map[string]string{"team": "shop"})}},
		"Publish":      {uses: []use{publishing(store.Publication{}, "-new"), publishing(store.Publication{Adopt: true}, "")}},
		"Retention":    {"Publish", []use{publishing(store.Publication{Keep: 1}, "-a"), publishing(store.Publication{Keep: 1, Destroy: true}, "-b")}},
		"Delete":       {"Publish", []use{deleting}},
	}
	for _, engine := range []struct {
		page, mount, data string
		version, parts    int
	}{{"vault.md", "secret", "secret/data/", 2, 6}, {"vault-kv1.md", kv1, "kv/", 1, 4}} {
		documented := documentedGrants(t, engine.page)
		if len(documented) != engine.parts {
			t.Fatalf("%s has %v", engine.page, documented)
		}
		for name, grants := range documented {
			try := func(grants []grant) (err error) {
				key := "apps/" + storetest.NewKey()
				s.admin(t, engine.data+key, object{"data": object{"value": "theirs"}})
				token := s.tokenWith(t, "# It may be empty.\n"+policyOf(slices.Concat(documented[purposes[name].adds], grants)))
				for _, use := range purposes[name].uses {
					err = errors.Join(err, use(t, connectTo(t, s.Address, token, engine.mount, engine.version), key))
				}
				return err
			}
			if err := try(grants); err != nil {
				t.Errorf("%s, %s: %v", engine.page, name, err)
			}
			for i, g := range grants {
				if err := try(slices.Delete(slices.Clone(grants), i, i+1)); !problem.Is(err, problem.StoreDenied) {
					t.Errorf("%s, %s: without %v, got %v", engine.page, name, g, err)
				}
			}
		}
	}
}
