package deliver_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube/kubetest"
	"keyward.dev/keyward/internal/store/storetest"
)

// No time passes in synctest.Wait, so what is done by then has not waited for anything that hangs.

func hang(ctx context.Context) error {
	select {
	case <-time.After(10 * time.Second):
	case <-ctx.Done():
	}
	return errRefused
}

func hangInSlowNamespaces(ctx context.Context, call kubetest.Call) error {
	if call.IsWrite() && strings.HasPrefix(call.Ref.Namespace, "slow") {
		return hang(ctx)
	}
	return nil
}

func numbered(prefix string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprintf("%s-%04d", prefix, i))
	}
	return names
}

// wantPromptService checks a repair and a change for the delivery data/d, which goes to shop.
func (w *world) wantPromptService() {
	w.Helper()
	w.putSecret("shop/db", "password=edited")
	w.wantData("shop/db", "password=first")
	w.putSecret("data/db", "password=second")
	w.wantData("shop/db", "password=second")
}

func TestWritesThatHangHoldUpNoOtherTenant(t *testing.T) {
	for name, flood := range map[string]func(*world){
		"one tenant, to many namespaces": func(w *world) {
			w.addNamespaces(numbered("slow", 200)...)
			w.deliver("blog/d", to(numbered("slow", 200)...))
		},
		"many tenants, to one namespace": func(w *world) {
			w.addNamespaces("slow")
			for _, tenant := range numbered("tenant", 100) {
				w.addNamespaces(tenant)
				w.putSecret(tenant+"/db", "password=theirs")
				w.deliver(tenant+"/d", as(tenant, "slow"))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.putSecret("blog/db", "password=theirs")
				w.deliver("data/d", to("shop"))
				w.settle()
				w.Intercept(hangInSlowNamespaces)
				flood(w)
				w.wait(time.Second)
				w.wantPromptService()
			})
		})
	}
}

func TestACopyThatWaitsForItsTurnIsNotReportedAsCurrent(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addNamespaces("slow")
		names := numbered("copy", 100)
		for _, name := range names {
			w.deliver("data/"+name, as(name, "slow"))
		}
		w.settle()
		w.Intercept(hangInSlowNamespaces)
		w.putSecret("data/db", "password=second")
		for _, step := range []time.Duration{5 * time.Second, 30 * time.Second} {
			w.wait(step)
			ready := 0
			for _, name := range names {
				if w.statusOf("data/"+name) == "1 of 1" && dataOf(w.Server, "slow/"+name) != "password=second" {
					ready++
				}
			}
			if ready > 0 {
				w.Errorf("after another %s, %d of 100 deliveries are Ready with a stale copy", step, ready)
			}
		}
	})
}

func TestReceiversThatHangHoldUpNoOtherReceiver(t *testing.T) {
	t.Run("two namespaces of the hub", func(t *testing.T) {
		inWorld(t, func(w *world) {
			w.addNamespaces("slow-a", "slow-b")
			w.deliver("data/d", to("shop"))
			w.settle()
			w.Intercept(hangInSlowNamespaces)
			for _, name := range numbered("copy", 16) {
				w.deliver("data/"+name, as(name, "slow-a", "slow-b"))
			}
			w.wait(time.Second)
			w.putSecret("data/db", "password=second")
			w.wait(3 * time.Second)
			w.wantData("shop/db", "password=second")
		})
	})
	t.Run("one namespace of a member", func(t *testing.T) {
		inWorld(t, func(w *world) {
			m := newEdge(w)
			m.Put(newNamespace("slow"))
			m.namespaces = append(m.namespaces, "slow")
			m.connect(w)
			w.deliver("data/d", toEdge("shop"))
			w.settle()
			m.Intercept(hangInSlowNamespaces)
			for _, name := range numbered("copy", 8) {
				w.deliver("data/"+name, func(route *deliver.Route) {
					route.Members = map[string]deliver.MemberDestination{"edge": {Named: true, Destinations: []deliver.Destination{destination(name, "slow")}}}
				})
			}
			w.wait(time.Second)
			w.putSecret("data/db", "password=second")
			w.wait(3 * time.Second)
			w.want("the copy in shop", dataOf(m.Server, "shop/db"), "password=second")
		})
	})
}

func TestAStoreThatHangsHoldsUpNoOtherStore(t *testing.T) {
	inWorld(t, func(w *world) {
		hanging, healthy := &storetest.InMemory{}, &storetest.InMemory{}
		hanging.Intercept(hang)
		w.putSecret("blog/db", "password=theirs")
		for _, key := range numbered("key", 300) {
			w.deliver("blog/"+key, publishing(hanging, key))
		}
		w.wait(time.Second)
		w.deliver("data/d", publishing(healthy, "db", func(p *deliver.Publication) { p.Remote.Store.Name = "another" }))
		synctest.Wait()
		w.want("the versions", fmt.Sprint(healthy.Versions("db")), "[first]")
	})
}

func TestAPublicationThatWaitsForItsTurnIsNotReportedAsCurrent(t *testing.T) {
	inWorld(t, func(w *world) {
		vault := &storetest.InMemory{}
		for _, key := range numbered("key", 20) {
			w.deliver("data/"+key, publishing(vault, key))
		}
		w.settle()
		vault.Intercept(hang)
		w.putSecret("data/db", "password=second")
		w.wait(2 * time.Second)
		for _, key := range numbered("key", 20) {
			w.wantStatus("data/"+key, "0 of 1, progressing")
		}
	})
}

func TestANameThatDoesNotExistCostsNoJob(t *testing.T) {
	inWorld(t, func(w *world) {
		m := newEdge(w)
		m.connect(w)
		var questions atomic.Int64
		w.deliver("data/d", toEdge(numbered("absent", 100)...), func(route *deliver.Route) {
			for _, name := range numbered("copy", 8) {
				as(name, numbered("absent", 500)...)(route)
			}
			route.Consent = func(request deliver.Request) (deliver.Grant, *problem.Problem) {
				// Only a job knows the source.
				if request.Source != nil {
					questions.Add(1)
				}
				return deliver.Grant{}, nil
			}
		})
		w.settle()
		w.putSecret("data/db", "password=second")
		w.settle()
		w.wantStatus("data/d", "0 of 4100, NamespaceMissing")
		w.want("the jobs", fmt.Sprint(questions.Load()), "0")

		w.addNamespaces("absent-0499")
		w.settle()
		w.wantStatus("data/d", "8 of 4100, NamespaceMissing")
		w.engine.SetNamespace("absent-0499", nil)
		w.settle()
		w.wantStatus("data/d", "0 of 4100, NamespaceMissing")
	})
}

func TestOurOwnWriteDoesNotCutABackOffShort(t *testing.T) {
	// Doubling from 20 ms, the twelfth attempt comes after 41 s.
	const mostAttempts = 12

	t.Run("a replacement whose deletion is refused", func(t *testing.T) {
		inWorld(t, func(w *world) {
			w.deliver("data/d", to("shop"))
			w.settle()
			editSecret(w.Server, "shop/db", func(secret *corev1.Secret) { secret.Immutable = new(true) })
			w.begin()
			var attempts atomic.Int64
			w.Intercept(refuse(func(call kubetest.Call) bool {
				isDeletion := call.Method == http.MethodDelete && call.IsWrite() && call.Ref == refOf("shop/db")
				// Without a back-off no time would pass, so the refusals end.
				return isDeletion && attempts.Add(1) < 100
			}))
			w.putSecret("data/db", "password=second")
			w.wait(time.Minute)
			w.wantStatus("data/d", "0 of 1, APIError")
			if got := attempts.Load(); got < 2 || got > mostAttempts {
				w.Errorf("it was tried %d times in a minute", got)
			}
			w.Intercept(nil)
			w.wait(time.Minute)
			w.wantData("shop/db", "password=second")
		})
	})

	t.Run("a report that writes status and then fails", func(t *testing.T) {
		inWorld(t, func(w *world) {
			var attempts atomic.Int64
			w.onReport = func(s deliver.Status) error {
				if attempts.Add(1) < 100 {
					w.engine.RefreshStatus(s.Route.Owner)
				}
				return problem.Retry(problem.APIError, "the finalizer is refused for the %dth time", attempts.Load())
			}
			w.deliver("data/d")
			w.wait(time.Minute)
			if got := attempts.Load(); got < 2 || got > mostAttempts {
				w.Errorf("it was tried %d times in a minute", got)
			}
		})
	})
}
