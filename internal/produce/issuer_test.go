package produce_test

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/credential"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/value"
)

// issuer is a service in memory. Its credentials are c1, c2 and so on, and each is its own lease's handle.
type issuer struct {
	mu sync.Mutex
	issuerSettings
	issued   []issuedCredential
	attempts int
}

type issuerSettings struct {
	// lifetime is an hour by default. maxLifetime, unless zero, gives each credential a lease.
	lifetime, maxLifetime time.Duration
	// fixed, unless nil, is the answer to every call.
	fixed *credential.Credential
	// delay is how long each call takes.
	delay time.Duration
	// refuses has the calls that fail: issue, renew, check or revoke.
	refuses string
}

type issuedCredential struct{ at, end time.Time }

const everyCall = "issue renew check revoke"

func (i *issuer) set(change func(*issuerSettings)) {
	i.mu.Lock()
	defer i.mu.Unlock()
	change(&i.issuerSettings)
}

func (i *issuer) refuse(calls string) { i.set(func(s *issuerSettings) { s.refuses = calls }) }

// call runs answer under the lock, unless the call is refused.
func (i *issuer) call(ctx context.Context, name string, answer func()) error {
	i.mu.Lock()
	i.attempts++
	settings := i.issuerSettings
	i.mu.Unlock()
	select {
	case <-time.After(settings.delay):
	case <-ctx.Done():
		return problem.Retry(problem.StoreError, "no answer in time")
	}
	if strings.Contains(settings.refuses, name) {
		return problem.Retry(problem.StoreError, "the issuer is away")
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	answer()
	return nil
}

func (i *issuer) Issue(ctx context.Context, _ credential.Request) (issued credential.Credential, err error) {
	err = i.call(ctx, "issue", func() {
		lifetime := cmp.Or(i.lifetime, time.Hour)
		i.issued = append(i.issued, issuedCredential{time.Now(), time.Now().Add(lifetime)})
		text := sensitive.FromString(fmt.Sprint("c", len(i.issued)))
		switch {
		case i.fixed != nil:
			issued = *i.fixed
		case i.maxLifetime > 0:
			issued = credential.Credential{Parts: value.Of(text), Lifetime: lifetime, Lease: &credential.Lease{Kind: "test", Handle: text}}
		default:
			issued = credential.Credential{Parts: value.Of(text), NotAfter: time.Now().Add(lifetime)}
		}
	})
	return issued, err
}

// find needs the lock.
func (i *issuer) find(text string) *issuedCredential {
	var number int
	if _, err := fmt.Sscanf(text, "c%d", &number); err != nil {
		return &issuedCredential{}
	}
	return &i.issued[number-1]
}

func (i *issuer) Renew(ctx context.Context, handle sensitive.Value) (left time.Duration, err error) {
	err = i.call(ctx, "renew", func() {
		if c := i.find(string(handle.Reveal())); time.Now().Before(c.end) {
			left = min(cmp.Or(i.lifetime, time.Hour), time.Until(c.at.Add(i.maxLifetime)))
			c.end = time.Now().Add(left)
		}
	})
	return left, err
}

func (i *issuer) Exists(ctx context.Context, handle sensitive.Value) (exists bool, err error) {
	err = i.call(ctx, "check", func() { exists = time.Now().Before(i.find(string(handle.Reveal())).end) })
	return exists, err
}

func (i *issuer) Revoke(ctx context.Context, handle sensitive.Value) error {
	return i.call(ctx, "revoke", func() { i.find(string(handle.Reveal())).end = time.Now() })
}

func (i *issuer) accepts(text string) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	return time.Now().Before(i.find(text).end)
}

// state sums up the credentials, such as "3 issued, alive: c2 c3".
func (i *issuer) state() string {
	i.mu.Lock()
	defer i.mu.Unlock()
	text := fmt.Sprint(len(i.issued), " issued, alive:")
	for n, c := range i.issued {
		if time.Now().Before(c.end) {
			text += fmt.Sprint(" c", n+1)
		}
	}
	return text
}

func (i *issuer) takeAttempts() (attempts int) {
	i.mu.Lock()
	defer i.mu.Unlock()
	attempts, i.attempts = i.attempts, 0
	return attempts
}

// issuedSpec is the spec of an issued value.
type issuedSpec struct {
	name, parameters string
	// login, unless empty, is the path of a Secret whose key user is an input.
	login string
	plan.Rotation
}

func (i *issuer) value(spec issuedSpec) option {
	source := credential.Source{
		Parts: []string{value.Whole}, Parameters: spec.parameters, Server: fmt.Sprintf("%p", i), FollowsInputs: true, CheckInterval: 5 * time.Minute,
		Connect: func(context.Context) (credential.Issuer, error) { return i, nil },
	}
	if spec.login != "" {
		source.Inputs = []credential.Input{{Object: refOf(spec.login), Key: "user"}}
	}
	return func(recipe *produce.Recipe) {
		v := plan.NewIssued(cmp.Or(spec.name, "login"), source)
		v.Rotation = spec.Rotation
		withValue(value.Whole, v)(recipe)
	}
}

// login is the issued value that most tests have.
func (w *world) login() option { return w.issuer.value(issuedSpec{}) }

// leased is login with a lease of an hour, which can be renewed up to maxLifetime.
func (w *world) leased(maxLifetime time.Duration, rotation plan.Rotation) option {
	w.issuer.set(func(s *issuerSettings) { s.maxLifetime = maxLifetime })
	return w.issuer.value(issuedSpec{Rotation: rotation})
}

// wantIssued lets the engine settle, and checks the published credential, the issuer's state and the status of db.
func (w *world) wantIssued(step, want string) {
	w.Helper()
	w.settle()
	w.want(step, fmt.Sprintf("%s; %s; %s", w.key(db, "login"), w.issuer.state(), w.status(db)), want)
}

// waitAndUse checks each minute that the published credential works.
func (w *world) waitAndUse(d time.Duration) {
	w.Helper()
	for range d / time.Minute {
		w.wait(time.Minute)
		if text := w.key(db, "login"); !w.issuer.accepts(text) {
			w.Fatalf("%s does not work: %s; %s", text, w.issuer.state(), w.status(db))
		}
	}
}

func (w *world) lastOutcome() produce.Outcome {
	outcomes := w.outcomes(db)
	return outcomes[len(outcomes)-1]
}

func (w *world) wantMessage(want string) {
	w.Helper()
	outcome := w.lastOutcome()
	if shown := cmp.Or(outcome.Problem, outcome.Caveat); shown == nil || !strings.Contains(shown.Message, want) {
		w.Errorf("status says %v, want %q", shown, want)
	}
}
