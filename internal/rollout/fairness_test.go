package rollout

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clocktesting "k8s.io/utils/clock/testing"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/kubetest"
)

func flood(count int) (refs []kube.Ref) {
	for i := range count {
		refs = append(refs, deploymentRef("greedy", fmt.Sprint("web-", i)))
	}
	return refs
}

// hangIn makes every write in a namespace, Events included, fail after the default timeout of a webhook.
func (f *fixture) hangIn(namespace string) {
	f.Intercept(func(ctx context.Context, call kubetest.Call) error {
		if call.Ref.Namespace != namespace || !call.IsWrite() {
			return nil
		}
		select {
		case <-time.After(10 * time.Second):
		case <-ctx.Done():
		}
		return apierrors.NewInternalError(errors.New("the webhook timed out"))
	})
}

func TestOneTenantDoesNotDelayAnothersRestart(t *testing.T) {
	for _, limit := range []int{0, 2, 5} {
		for _, hangs := range []bool{false, true} {
			t.Run(fmt.Sprintf("limit %d, hanging webhook %v", limit, hangs), func(t *testing.T) {
				scenario(t, func(f *fixture) {
					f.settings.Limit = limit
					f.startWith(append(flood(3*workers), web)...)
					if hangs {
						f.hangIn("greedy")
					}
					f.setPassword("greedy", "second")
					f.wait(quiet + time.Second)
					f.setPassword("shop", "second")
					f.wait(quiet)
					if f.stamp(web) == "" {
						f.t.Error("the restart did not follow its quiet period at once")
					}
				})
			})
		}
	}
}

func TestTenantsTakeTurnsAtASingleSlot(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.settings.Limit = 1
		greedy := flood(5)
		f.startWith(append(greedy, web)...)
		f.setPassword("greedy", "second")
		f.wait(time.Minute)
		f.setPassword("shop", "second")
		f.wait(time.Minute)
		f.expectLag(web, "waits for other rollouts")
		f.finishRollout(f.restarted(greedy...)[0])
		f.expectLag(web, "is rolling")
	})
}

func TestTheTurnPassesWhenARolloutTimesOutBetweenTwoLeaders(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.settings.Limit = 1
		greedy := flood(5)
		f.startWith(append(greedy, web)...)
		f.setPassword("greedy", "second")
		f.wait(time.Minute)
		f.setPassword("shop", "second")
		f.stop()
		f.wait(2 * timeout)
		f.start()
		// Another change begins the quiet period again, so that the greedy tenant is the first to ask.
		f.wait(time.Second)
		f.setPassword("shop", "third")
		f.wait(quiet)
		f.expectLag(web, "is rolling")
		if restarted := f.restarted(greedy...); len(restarted) != 1 {
			f.t.Errorf("the greedy tenant has restarted %v", restarted)
		}
		f.finishRollout(web)
		if restarted := f.restarted(greedy...); len(restarted) != 2 {
			f.t.Errorf("at its next turn, the greedy tenant has restarted %v", restarted)
		}
	})
}

func TestTheOnlyTenantMayUseEverySlot(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.settings.Limit = 3
		f.startWith(flood(5)...)
		f.setPassword("greedy", "second")
		f.wait(time.Minute)
		if got := f.restarted(flood(5)...); len(got) != 3 {
			f.t.Errorf("%v have been restarted, want three", got)
		}
	})
}

func TestASlotThatIsNotUsedGoesToTheNextWorkload(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.settings.Limit = 1
		first, last := deploymentRef("first", "web"), deploymentRef("last", "web")
		f.startWith(first, web, last)
		for _, ref := range []kube.Ref{first, web, last} {
			f.setPassword(ref.Namespace, "second")
			f.wait(quiet)
		}
		f.hangIn(web.Namespace)
		f.finishRollout(first)
		f.wait(10 * time.Second)
		f.expectLag(last, "is rolling")
	})
}

func TestSlotsKeepTheLimitAndWasteAtMostOne(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		limit := 1 + random.IntN(4)
		s := newSlots(Settings{Limit: limit, Timeout: timeout}, clocktesting.NewFakePassiveClock(time.Unix(0, 0)), func(kube.Ref) {})
		for step := range 100 {
			ref := deploymentRef(fmt.Sprint(random.IntN(3)), fmt.Sprint(random.IntN(4)))
			s.add(ref)
			switch random.IntN(6) {
			case 0:
				s.withdraw(ref)
			case 1:
				s.finish(ref)
			case 2:
				s.remove(ref)
			default:
				if s.request(ref).Granted {
					s.begin(ref, s.clock.Now())
				}
			}

			holders := map[string]bool{}
			for holder := range s.held {
				holders[holder.Tenant()] = true
			}
			free := limit - len(s.held)
			if free < 0 {
				t.Fatalf("seed %d, step %d: %d slots of %d are held", seed, step, len(s.held), limit)
			}
			for waiter := range s.waiting {
				if free > 1 || free == 1 && !holders[waiter.Tenant()] {
					t.Fatalf("seed %d, step %d: %s waits while %d slots are free", seed, step, waiter, free)
				}
			}
		}
	}
}

func TestStuckWorkloadsMakeAnotherTenantWaitForOneTimeoutAtMost(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.settings.Limit = 1
		f.startWith(append(flood(12), web)...)
		f.setPassword("greedy", "second")
		f.wait(time.Minute)
		f.setPassword("shop", "second")
		for i := range 10 {
			// A further change does not make a rollout's turn any longer.
			f.setPassword("greedy", fmt.Sprint(i))
			f.wait(timeout / 10)
		}
		f.expectLag(web, "is rolling")
	})
}

func TestMarkersGiveATenantNoMoreThanItsShareAfterARestart(t *testing.T) {
	scenario(t, func(f *fixture) {
		f.settings.Limit = 2
		f.startWith(append(flood(12), web)...)
		f.stop()
		for _, ref := range flood(12) {
			f.edit(ref, func(d *appsv1.Deployment) {
				d.Annotations[consumed] = `{"format": 1, "rolling": "2999-01-01T00:00:00Z"}`
			})
		}
		f.start()
		f.setPassword("shop", "second")
		f.wait(quiet)
		f.expectLag(web, "is rolling")
	})
}
