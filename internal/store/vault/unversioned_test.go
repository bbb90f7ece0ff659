package vault_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
)

const kv1 = storetest.KV1Mount

func startWithKV1(t *testing.T) server {
	s := start(t)
	s.admin(t, "sys/mounts/"+kv1, object{"type": "kv"})
	return s
}

func connectTo(t *testing.T, address, token, mount string, version int) store.Writer {
	c := config(address, token)
	c.Mount = mount
	c.Version = version
	return connect(t, c)
}

func TestContractOfVersion1(t *testing.T) {
	s := startWithKV1(t)
	token := s.tokenWith(t, `path "kv/*" { capabilities = ["read", "list", "create", "update", "delete"] }`)
	storetest.Run(t, storetest.Subject{
		Upstream:      s.Address,
		Connect:       func(t *testing.T, url string) store.Writer { return connectTo(t, url, token, kv1, 1) },
		NoHistory:     true,
		NoEmptyObject: true,
		SetFormat: func(t *testing.T, key, format string) {
			record := s.admin(t, "kv/"+key+".keyward-record", nil).Data
			record["keyward.dev/format"] = format
			s.admin(t, "kv/"+key+".keyward-record", record)
		},
	})
}

func TestVersion1HoldsOnlyWhatWasPublished(t *testing.T) {
	s := startWithKV1(t)
	client := connectTo(t, s.Address, s.Token, kv1, 1)
	// Vault gives some of these names a meaning of its own.
	const text = `{"data":{"n":12345678901234567890.10},"lease":"x","list":"true","options":"a","path":"b","ttl":"soon"}`
	p := store.Publication{Key: "apps/eu/db", Owner: "us", Payload: storetest.Raw(text)}
	p.Payload.Object = true
	_, err := store.Publish(t.Context(), client, p)
	want(t, err, "")
	v, err := client.Read(t.Context(), p.Key, "")
	if got := string(v.Payload.Bytes.Reveal()); err != nil || got != text {
		t.Errorf("got %s, %v", got, err)
	}
	if got := fmt.Sprint(s.admin(t, "kv/apps/eu/db.keyward-record", nil).Data); got != "map[keyward.dev/owner:us]" {
		t.Errorf("the record is %s", got)
	}

	wantListed(t, client, store.Query{Prefix: "ap"}, "apps/eu/db")
	_, err = client.Read(t.Context(), "apps/eu/db.keyward-record", "")
	want(t, err, problem.InvalidSpec)
	_, err = store.List(t.Context(), client, store.Query{Tags: map[string]string{"a": "b"}})
	want(t, err, problem.InvalidSpec)

	s.admin(t, "kv/taken.keyward-record", object{"theirs": "x"})
	p.Key = "taken"
	_, err = store.Publish(t.Context(), client, p)
	want(t, err, problem.Conflict)
}

// interrupted is one key of KV version 1, whose writes fail from some point on, as they do in a crash.
type interrupted struct {
	*testing.T
	server
	proxy  *storetest.Proxy
	client store.Writer
	key    string
}

func (i *interrupted) restart() { i.client = connectTo(i.T, i.proxy.URL, i.Token, kv1, 1) }

func (i *interrupted) publish(value string) error {
	_, err := store.Publish(i.Context(), i.client, store.Publication{Key: i.key, Owner: "us", Payload: storetest.Raw(value)})
	return err
}

func (i *interrupted) unpublish() error {
	return storetest.Withdraw(i.Context(), i.client, i.key, "us")
}

func (i *interrupted) stopAfter(writes int, operation func() error) {
	i.Helper()
	i.proxy.Inject(func(call storetest.Call) storetest.Fault {
		if call.Kind != storetest.Write {
			return storetest.Pass
		}
		writes--
		if writes < 0 {
			return http.StatusServiceUnavailable
		}
		return storetest.Pass
	})
	want(i.T, operation(), problem.StoreError)
	i.proxy.Inject(nil)
}

func (i *interrupted) stopCreatingAfter(writes int) {
	i.stopAfter(writes, func() error { return i.publish("A") })
}

func (i *interrupted) stopDeletingAfter(writes int) {
	want(i.T, i.publish("A"), "")
	i.stopAfter(writes, i.unpublish)
}

func (i *interrupted) putTheirs() { i.admin(i.T, "kv/"+i.key, object{"value": "theirs"}) }

func (i *interrupted) wantValue(value string) {
	i.Helper()
	if got := i.admin(i.T, "kv/"+i.key, nil).Data["value"]; got != value {
		i.Fatalf("got %v, want %s", got, value)
	}
}

func (i *interrupted) wantTheirsLeftAlone() {
	i.Helper()
	want(i.T, i.unpublish(), problem.Conflict)
	want(i.T, i.publish("A"), problem.Conflict)
	want(i.T, i.unpublish(), "")
	i.wantValue("theirs")
}

func (i *interrupted) wantNothingLeft() {
	i.Helper()
	want(i.T, i.unpublish(), "")
	if _, err := i.client.Inspect(i.Context(), i.key); !errors.Is(err, store.ErrNotFound) {
		i.Fatalf("got %v", err)
	}
}

func TestInterruptedWritesToVersion1(t *testing.T) {
	s := startWithKV1(t)
	for name, test := range map[string]func(*interrupted){
		"a creation is finished after a restart": func(i *interrupted) {
			for writes := range 3 {
				i.stopCreatingAfter(writes)
				i.restart()
				want(i.T, i.publish("A"), "")
				i.restart()
				want(i.T, i.publish("B"), "")
				i.wantValue("B")
				i.wantNothingLeft()
			}
		},
		"the value changes during an outage": func(i *interrupted) {
			i.stopCreatingAfter(2)
			want(i.T, i.publish("B"), "")
			i.wantValue("B")
		},
		"the value changes during a crash": func(i *interrupted) {
			i.stopCreatingAfter(2)
			i.restart()
			wantText(i.T, i.publish("B"), "adoption")
			i.wantValue("A")
		},
		"a record that never got its value is removed": func(i *interrupted) {
			i.stopCreatingAfter(1)
			i.restart()
			i.wantNothingLeft()
		},
		"a foreign secret appears during a creation": func(i *interrupted) {
			i.stopCreatingAfter(1)
			i.putTheirs()
			i.wantTheirsLeftAlone()
		},
		"a foreign secret appears during a deletion": func(i *interrupted) {
			i.stopDeletingAfter(2)
			i.putTheirs()
			i.restart()
			i.wantTheirsLeftAlone()
		},
		"a deletion is finished after an outage": func(i *interrupted) {
			for writes := range 3 {
				i.stopDeletingAfter(writes)
				i.wantNothingLeft()
			}
		},
		"a deletion is finished after a crash, unless the value is in doubt": func(i *interrupted) {
			i.stopDeletingAfter(2)
			i.restart()
			i.wantNothingLeft()

			i.stopDeletingAfter(1)
			i.restart()
			wantText(i.T, i.unpublish(), "delete that secret yourself")
			i.wantValue("A")
		},
	} {
		t.Run(name, func(t *testing.T) {
			i := &interrupted{T: t, server: s, proxy: storetest.NewProxy(t, s.Address), key: storetest.NewKey()}
			i.restart()
			test(i)
		})
	}
}

func TestAMountOfTheOtherVersion(t *testing.T) {
	s := startWithKV1(t)
	// This token may not read sys/mounts.
	token := s.tokenWith(t, `path "kv/*" { capabilities = ["read", "list", "create", "update", "delete"] }
path "secret/*" { capabilities = ["read", "list", "create", "update", "delete"] }`)
	proxy := storetest.NewProxy(t, s.Address)
	wantReported := func(client store.Writer, actual int) {
		t.Helper()
		_, read := client.Read(t.Context(), "db", "")
		_, listed := store.List(t.Context(), client, store.Query{})
		for _, err := range []error{read, listed, publish(t, client), storetest.Withdraw(t.Context(), client, "db", "us"), client.Check(t.Context())} {
			if !problem.Is(err, problem.InvalidStore) || !strings.Contains(err.Error(), fmt.Sprint("set its version to ", actual)) {
				t.Errorf("got %v", err)
			}
		}
	}
	wantReported(connectTo(t, proxy.URL, token, kv1, 2), 1)
	wantReported(connectTo(t, proxy.URL, token, "secret", 1), 2)

	// The mounts change under clients that have already checked them.
	first, second, third := connectTo(t, proxy.URL, token, kv1, 1), connectTo(t, proxy.URL, token, kv1, 1), connectTo(t, proxy.URL, token, "secret", 2)
	want(t, errors.Join(first.Check(t.Context()), second.Check(t.Context()), third.Check(t.Context())), "")
	s.unmount(t, kv1)
	s.unmount(t, "secret")
	s.admin(t, "sys/mounts/"+kv1, object{"type": "kv-v2"})
	s.admin(t, "sys/mounts/secret", object{"type": "kv"})
	wantReported(first, 2)
	_, err := second.Read(t.Context(), "data/db", "")
	wantText(t, err, "set its version to 2")
	wantText(t, publish(t, third), "set its version to 1")

	if writes := proxy.Count(storetest.Write); writes > 0 {
		t.Errorf("got %d writes", writes)
	}
}

func (s server) unmount(t *testing.T, mount string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodDelete, s.Address+"/v1/sys/mounts/"+mount, nil)
	want(t, err, "")
	request.Header.Set("X-Vault-Token", s.Token)
	response, err := http.DefaultClient.Do(request)
	want(t, err, "")
	want(t, response.Body.Close(), "")
}
