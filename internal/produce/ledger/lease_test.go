package ledger

import (
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
)

// The names below are stored, so they must not change.
func TestTheStoredFormOfALease(t *testing.T) {
	at := func(hour int) time.Time { return time.Date(2030, time.March, 1, hour, 0, 0, 0, time.UTC) }
	term := Term{From: at(0), NotAfter: at(3), RenewAt: at(2)}
	l := New()
	l.Put("login", Version{Revision: 1, Since: at(0), Parts: sensitive.Data{"value": {}}, Term: term, Login: "digest", Lease: "A"})
	l.PutLease("A", Lease{Value: "login", Revision: 1, Server: "s", Kind: "k", Handle: sensitive.FromString("the handle"), Term: term, Seconds: 9, Final: true, RevokeAt: at(1)})
	data, err := l.Encode()
	if err != nil {
		t.Fatal(err)
	}

	const times = `"from":"2030-03-01T00:00:00Z","notAfter":"2030-03-01T03:00:00Z","renewAt":"2030-03-01T02:00:00Z"`
	index := string(data[indexKey].Reveal())
	for _, want := range []string{
		`"term":{` + times + `},"login":"digest","lease":"A"`,
		`"leases":{"A":{"value":"login","revision":1,"server":"s","kind":"k",` + times + `,"seconds":9,"final":true,"revokeAt":"2030-03-01T01:00:00Z"}}`,
	} {
		if !strings.Contains(index, want) {
			t.Errorf("the index lacks %s: %s", want, index)
		}
	}
	decoded, err := Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	if handle := l.Leases["A"].Handle; !decoded.Leases["A"].Handle.Equal(handle) || !data["lease.A"].Equal(handle) {
		t.Error("the handle was not kept under its own key")
	}
}
