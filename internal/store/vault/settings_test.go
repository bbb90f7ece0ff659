package vault_test

import (
	"fmt"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/internal/store/vault"
)

func TestSecretsThatHaveAnotherToolsMark(t *testing.T) {
	s := startWithKV1(t)
	// This policy lacks patch, as one for External Secrets Operator does.
	token := s.tokenWith(t, `path "*" { capabilities = ["read", "create", "update", "delete"] }`)
	mark := object{"managed-by": "tool"}
	s.admin(t, "kv/marked", object{"a": "1", "custom_metadata": mark})
	s.admin(t, "kv/foreign", object{"a": "1"})
	s.admin(t, "secret/data/marked", object{"data": object{"a": "1"}})
	s.admin(t, "secret/metadata/marked", object{"custom_metadata": object{"managed-by": "tool", "team": "shop"}, "max_versions": 7})
	s.admin(t, "secret/data/foreign", object{"data": object{"a": "1"}})

	for version, mount := range map[int]string{1: kv1, 2: "secret"} {
		configured, err := vault.Settings{Tag: store.Tag{Name: "managed-by", Value: "tool"}}.Configure(connectTo(t, s.Address, token, mount, version))
		want(t, err, "")
		c := configured.(store.Writer)
		holding := func(name, value string) store.Payload {
			return store.ObjectOf(sensitive.Data{name: sensitive.FromString(value)})
		}
		publish := func(key string, payload store.Payload, wantAdded bool, reason problem.Reason) {
			t.Helper()
			published, err := store.Publish(t.Context(), c, store.Publication{Key: key, Owner: "us", Payload: payload})
			if want(t, err, reason); published.Added != wantAdded {
				t.Fatalf("KV %d, %s: got %+v", version, key, published)
			}
		}
		publish("marked", holding("a", "1"), false, "")
		publish("marked", holding("a", "2"), true, "")
		publish("foreign", holding("a", "2"), false, problem.Conflict)
		publish("lone", holding("value", "1"), true, "")
		publish("lone", holding("value", "1"), false, "")
		for _, owner := range []string{"US", "THEM"} {
			_, err = store.SetProperties(t.Context(), c, store.Properties{Key: "new", Owner: owner, Object: holding(owner, "1")})
			want(t, err, "")
		}
		_, err = store.WithdrawProperties(t.Context(), c, "new", "THEM")
		want(t, err, "")
		_, err = store.Release(t.Context(), c, "marked", "us")
		want(t, err, "")
		want(t, storetest.Withdraw(t.Context(), c, "lone", "us"), "")
		publish("lone", holding("value", "1"), true, "")
	}

	metadata := s.admin(t, "secret/metadata/marked", nil).Data
	for _, pair := range [][2]any{
		{s.admin(t, "kv/marked", nil).Data, object{"a": "2", "custom_metadata": mark}},
		{s.admin(t, "kv/new", nil).Data, object{"US": "1", "custom_metadata": mark}},
		{s.admin(t, "secret/data/new", nil).Data["data"], object{"US": "1"}},
		{s.admin(t, "secret/metadata/new", nil).Data["custom_metadata"].(object)["managed-by"], "tool"},
		{metadata["custom_metadata"], object{"managed-by": "tool", "team": "shop"}},
		{metadata["max_versions"], 7},
	} {
		if fmt.Sprint(pair[0]) != fmt.Sprint(pair[1]) {
			t.Errorf("got %v, want %v", pair[0], pair[1])
		}
	}
}
