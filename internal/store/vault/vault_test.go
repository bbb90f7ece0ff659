package vault_test

import (
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
)

func TestContract(t *testing.T) {
	s := start(t)
	token := s.admin(t, "auth/token/create", object{"policies": []string{"keyward"}, "no_default_policy": true}).Auth["client_token"].(string)
	storetest.Run(t, storetest.Subject{
		Upstream:      s.Address,
		Connect:       func(t *testing.T, url string) store.Writer { return connect(t, config(url, token+"\n")) },
		CompareAndSet: true,
		SetTags: func(t *testing.T, key string, tags map[string]string) {
			s.admin(t, "secret/metadata/"+key, object{"custom_metadata": tags})
		},
		SetFormat: func(t *testing.T, key, format string) {
			custom := s.admin(t, "secret/metadata/"+key, nil).Data["custom_metadata"].(object)
			custom["keyward.dev/format"] = format
			s.admin(t, "secret/metadata/"+key, object{"custom_metadata": custom})
		},
	})
}

func TestAWrongMountIsNotAbsence(t *testing.T) {
	s := start(t)
	s.admin(t, "sys/mounts/old", object{"type": "kv"})
	for mount, reason := range map[string]problem.Reason{
		"missing": problem.StoreDenied, "old": problem.InvalidStore, "cubbyhole": problem.InvalidStore, "secret/data": problem.InvalidStore,
	} {
		c := config(s.Address, s.Token)
		c.Mount = mount
		_, err := connect(t, c).Read(t.Context(), "key", "")
		want(t, err, reason)
	}
	want(t, connect(t, config(s.Address, "wrong")).Check(t.Context()), problem.StoreDenied)
}

func TestAdoptionKeepsWhatOthersWrote(t *testing.T) {
	s := start(t)
	s.admin(t, "secret/data/db", object{"data": object{"port": 5432, "user": "app"}})
	s.admin(t, "secret/metadata/db", object{"custom_metadata": object{"team": "data"}})
	client := connect(t, config(s.Address, s.Token))

	p := store.Publication{Key: "db", Owner: "us", Adopt: true, Payload: storetest.Raw(`{"user": "app", "port": 5432}`)}
	p.Payload.Object = true
	if got, err := store.Publish(t.Context(), client, p); err != nil || got.Added {
		t.Fatalf("got %+v, %v", got, err)
	}
	if custom := s.admin(t, "secret/metadata/db", nil).Data["custom_metadata"].(object); custom["team"] != "data" || custom["keyward.dev/owner"] != "us" {
		t.Errorf("got %v", custom)
	}
}
