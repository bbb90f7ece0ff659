package member

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/kubetest"
	"keyward.dev/keyward/internal/kube/owned"
)

var (
	testAPI        = owned.API{Dialect: "test", Kind: "Member"}
	testOwner      = testAPI.Owner("", "one")
	testCredential = kube.SecretRef("system", "one")
)

// fixture is a fleet with one member, whose API server is in memory. It is the registry and the transport too.
type fixture struct {
	*Fleet
	t             *testing.T
	hub, member   *kubetest.Server
	down, deleted atomic.Bool

	mu  sync.Mutex
	log []string
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, hub: kubetest.NewServer(t), member: kubetest.NewServer(t)}
	f.setToken("first")
	f.Fleet = NewFleet(Config{
		Settings: Settings{Wrap: func(http.RoundTripper) http.RoundTripper { return f }},
		Cluster:  f.hub.Watch(t.Context(), kube.Options{}),
		Hub:      func() string { return "hub" },
		Events:   f.hub.Recorder(),
	})
	f.Register(testAPI, f)
	f.Subscribe(Subscriber{
		Connected: func(string, *Connection) func(context.Context) {
			f.note("connected")
			return func(ctx context.Context) {
				f.note("job began")
				<-ctx.Done()
				f.note("job ended")
			}
		},
		Disconnected: func(_ string, cause *problem.Problem) {
			if cause == nil {
				f.note("trying")
			} else {
				f.note(string(cause.Reason))
			}
		},
		Removed: func(string) { f.note("removed") },
	})
	f.Changed(t.Context(), testOwner)
	return f
}

func (f *fixture) run() {
	var running sync.WaitGroup
	running.Go(func() { f.Run(f.t.Context()) })
	f.t.Cleanup(running.Wait)
}

func (f *fixture) setToken(token string) {
	meta := metav1.ObjectMeta{Namespace: testCredential.Namespace, Name: testCredential.Name}
	f.hub.Put(&corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{"token": []byte(token)}})
}

func (f *fixture) note(entry string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.log = append(f.log, entry)
}

// expect lets half a minute pass, and checks what the subscriber has heard. Repetitions count once.
func (f *fixture) expect(want ...string) {
	f.t.Helper()
	time.Sleep(30 * time.Second)
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	if got := slices.Compact(f.log); !slices.Equal(got, want) {
		f.t.Errorf("the subscriber heard %q, want %q", got, want)
	}
	f.log = nil
}

func (f *fixture) RoundTrip(request *http.Request) (*http.Response, error) {
	switch {
	case f.down.Load():
		return nil, syscall.ECONNREFUSED
	case request.URL.Path == "/api/v1/namespaces":
		// The credential has only a Role, so its one namespace is polled.
		return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody}, nil
	case request.URL.Path == "/version":
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"gitVersion": "v1.37.0"}`))}, nil
	}
	return f.member.Config().Transport.RoundTrip(request)
}

func (f *fixture) Find(context.Context, owned.Owner) (*Registration, error) {
	if f.deleted.Load() {
		return nil, nil
	}
	access := func(secret *kube.Object) (Access, error) {
		return Access{Server: "https://127.0.0.1:1", Token: secret.Data["token"], Namespaces: []string{"shop"}}, nil
	}
	return &Registration{Instance: owned.Instance{Owner: testOwner}, Member: "one", Credential: testCredential, Access: access}, nil
}

func (f *fixture) Report(context.Context, owned.Instance, Health) (bool, error) { return true, nil }

func TestASubscriberFollowsAMemberThroughItsLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.run()
		f.expect("trying", "connected", "job began")
		if !f.IsCredential(t.Context(), testCredential) {
			t.Error("the member's credential is not known as one")
		}

		f.setToken("first")
		f.expect()
		f.setToken("second")
		f.expect("job ended", "trying", "connected", "job began")

		f.down.Store(true)
		f.expect("job ended", "trying", "MemberUnreachable")
		if events := f.hub.Events(); len(events) != 1 {
			t.Errorf("one outage has the Events %q", events)
		}
		f.down.Store(false)
		f.expect("connected", "job began")

		f.hub.Delete(testCredential)
		f.expect("job ended", "CredentialMissing")

		f.deleted.Store(true)
		f.Changed(t.Context(), testOwner)
		f.expect("removed")
		if f.IsCredential(t.Context(), testCredential) {
			t.Error("the credential of a removed member is still known as one")
		}
	})
}

func TestAFailedReadOfTheCredentialKeepsTheConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.run()
		f.expect("trying", "connected", "job began")
		f.hub.Intercept(func(context.Context, kubetest.Call) error { return errors.New("the hub is away") })
		f.Refresh(testOwner)
		f.expect()
	})
}

func TestEachSubscriberFollowsTheNamespaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		var told atomic.Int32
		for range 2 {
			f.Subscribe(Subscriber{
				Connected: func(_ string, c *Connection) func(context.Context) {
					c.FollowNamespaces(func(name string, _ *corev1.Namespace) {
						if name == "shop" {
							told.Add(1)
						}
					})
					return nil
				},
				Disconnected: func(string, *problem.Problem) {},
				Removed:      func(string) {},
			})
		}
		f.run()
		f.expect("trying", "connected", "job began")
		f.member.Put(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}})
		f.expect()
		if told.Load() != 2 {
			t.Errorf("%d of 2 subscribers heard of the new namespace", told.Load())
		}
	})
}

func TestADryRunRunsNoJob(t *testing.T) {
	for down, want := range map[bool][]string{false: {"trying", "connected"}, true: {"trying", "MemberUnreachable"}} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t)
			f.down.Store(down)
			findings, err := f.DryRun(t.Context())
			if err != nil || (len(findings) == 1) != down {
				t.Errorf("with down=%v, the findings are %v, %v", down, findings, err)
			}
			f.expect(want...)
		})
	}
}

// invalidMembers is a registry whose members cannot be used, so each has an Event to write.
type invalidMembers struct{}

func (invalidMembers) Find(_ context.Context, owner owned.Owner) (*Registration, error) {
	return &Registration{Instance: owned.Instance{Owner: owner}, Member: owner.Name, Invalid: invalid("it is invalid")}, nil
}

func (invalidMembers) Report(context.Context, owned.Instance, Health) (bool, error) { return true, nil }

func TestEventsThatHangHoldUpNoOtherMember(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		invalidAPI := owned.API{Dialect: "test", Kind: "Invalid"}
		f.Register(invalidAPI, invalidMembers{})
		f.run()
		f.expect("trying", "connected", "job began")

		// Members are cluster-scoped, so all of their Events go to this namespace.
		f.hub.Intercept(func(ctx context.Context, call kubetest.Call) error {
			if call.Ref.Namespace == metav1.NamespaceDefault {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		for i := range 40 {
			f.Changed(t.Context(), invalidAPI.Owner("", fmt.Sprint("invalid-", i)))
		}
		f.expect("InvalidMember")
		f.setToken("second")
		f.expect("job ended", "trying", "connected", "job began")
	})
}
