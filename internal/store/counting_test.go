package store

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// counting is one secret in a store with numbered versions and no
// compare-and-set, for the orders of events that a real server gives by chance.
type counting struct {
	Writer
	values, retired []string
	record          Record
	// lag is how many versions Inspect is behind.
	lag int
	// beforeAppend runs once, and can fail the Append.
	beforeAppend func() error
	retireErr    error
}

func raw(text string) Payload { return Payload{Bytes: sensitive.FromString(text)} }

func (c *counting) Accepts(string, *Payload) error { return nil }

func (c *counting) Inspect(context.Context, string) (State, error) {
	state := State{Record: c.record, ETag: "etag"}
	if n := len(c.values) - c.lag; n > 0 {
		state.Current = strconv.Itoa(n)
	}
	return state, nil
}

func (c *counting) Read(_ context.Context, _, version string) (Version, error) {
	n := number(version)
	if version == "" {
		n = len(c.values) - c.lag
	}
	if n < 1 || n > len(c.values) {
		return Version{}, ErrNotFound
	}
	return Version{ID: strconv.Itoa(n), Payload: raw(c.values[n-1])}, nil
}

func (c *counting) SetRecord(_ context.Context, _ string, _ State, record Record) error {
	c.record = record
	return nil
}

func (c *counting) Append(_ context.Context, _ string, _ State, payload Payload) (string, error) {
	if hook := c.beforeAppend; hook != nil {
		c.beforeAppend = nil
		if err := hook(); err != nil {
			return "", err
		}
	}
	c.values = append(c.values, string(payload.Bytes.Reveal()))
	return strconv.Itoa(len(c.values)), nil
}

func (c *counting) Retire(_ context.Context, _, version string, _ bool) error {
	if c.retireErr == nil {
		c.retired = append(c.retired, version)
	}
	return c.retireErr
}

func TestALoserRestoresTheFirstVersion(t *testing.T) {
	c := &counting{lag: 2}
	c.beforeAppend = func() error { c.values = []string{"winner"}; return nil }
	v, err := GetOrCreate(t.Context(), c, "key", "us", raw("loser"))
	if err != nil || v.ID != "3" || !v.holds(raw("winner")) || !slices.Equal(c.values, []string{"winner", "loser", "winner"}) {
		t.Errorf("got %s, %v, with %q", v.ID, err, c.values)
	}
}

func TestAClaimKeepsOthersFromWriting(t *testing.T) {
	c := &counting{}
	c.beforeAppend = func() error {
		if _, err := createFirst(t.Context(), c, "key", "them", raw("theirs")); !errors.Is(err, errClaimed) {
			t.Errorf("the second caller got %v", err)
		}
		return nil
	}
	if _, err := GetOrCreate(t.Context(), c, "key", "us", raw("ours")); err != nil || !slices.Equal(c.values, []string{"ours"}) {
		t.Errorf("got %v, with %q", err, c.values)
	}
}

func TestALaggingStore(t *testing.T) {
	c := &counting{values: []string{"A", "B"}, record: Record{Owner: "us"}, lag: 1}
	p := Publication{Key: "key", Owner: "us", Payload: raw("B"), Last: "2"}
	if got, err := Publish(t.Context(), c, p); err != nil || got != (Published{Version: "2", Added: false}) {
		t.Errorf("no change: got %+v, %v", got, err)
	}
	p.Payload = raw("A")
	if got, err := Publish(t.Context(), c, p); err != nil || got != (Published{Version: "3", Added: true}) {
		t.Errorf("back to A: got %+v, %v", got, err)
	}
	c.lag = 3
	if v, err := GetOrCreate(t.Context(), c, "key", "us", raw("new")); err != nil || !v.holds(raw("A")) || len(c.values) != 3 {
		t.Errorf("get or create: got %v, with %q", err, c.values)
	}
}

func TestRetentionSparesAVersionThatTookOurNumber(t *testing.T) {
	c := &counting{values: []string{"A"}, record: Record{"us", "1"}}
	c.beforeAppend = func() error {
		c.values = append(c.values, "theirs")
		return problem.Retry(problem.StoreError, "down")
	}
	p := Publication{Key: "key", Owner: "us", Payload: raw("B"), Last: "1", Keep: 1}
	if _, err := Publish(t.Context(), c, p); err == nil {
		t.Fatal("no error")
	}
	c.retireErr = problem.Retry(problem.StoreDenied, "denied")
	if got, err := Publish(t.Context(), c, p); !problem.Is(err, problem.StoreDenied) || got != (Published{Version: "3", Added: true}) {
		t.Fatalf("got %+v, %v", got, err)
	}
	c.retireErr = nil
	if _, err := Publish(t.Context(), c, p); err != nil || !slices.Equal(c.retired, []string{"1"}) {
		t.Errorf("got %v, and retired %q", err, c.retired)
	}
}

func (*counting) SettlesRaces() bool { return true }

func TestAPropertyThatAnotherWriterSetsMeanwhileIsKept(t *testing.T) {
	c := &counting{values: []string{`{"user":"old"}`}}
	c.beforeAppend = func() error { c.values = append(c.values, `{"user":"new"}`); return nil }
	wanted := Properties{Key: "key", Owner: "A", Object: ObjectOf(sensitive.Data{"password": sensitive.FromString("ours")})}
	published, err := SetProperties(t.Context(), c, wanted)
	if current := c.values[len(c.values)-1]; err != nil || published.Version != "4" || current != `{"password":"ours","user":"new"}` {
		t.Errorf("got %+v and %v, and the secret holds %s", published, err, current)
	}
}
