package deliver_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube/kubetest"
)

const listOfSecrets = "GET Secret"

func isList(call kubetest.Call) bool { return call.Ref.Name == "" }

// deliverToTeams makes that many namespaces, and delivers data/db to them.
func (w *world) deliverToTeams(count int) {
	var teams []string
	for i := range count {
		teams = append(teams, fmt.Sprint("team-", i))
	}
	w.addNamespaces(teams...)
	w.deliver("data/all", to(teams...))
	w.begin()
}

func TestARestartReadsCopiesInPages(t *testing.T) {
	inWorld(t, func(w *world) {
		w.deliverToTeams(150)
		w.start()
		calls := fmt.Sprint(w.TakeCalls())
		w.want("the calls besides the source's", strings.Replace(strings.Replace(calls, "GET Secret data/db ", "", 1), " GET Secret data/db", "", 1), "["+listOfSecrets+" "+listOfSecrets+"]")
		w.wantStatus("data/all", "150 of 150")
	})
}

func TestARestartRepairsWhatWasEditedWithTheMarkLeftIntact(t *testing.T) {
	for name, intercept := range map[string]func(context.Context, kubetest.Call) error{
		"by lists":               nil,
		"when lists are refused": refuse(isList),
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.deliverToTeams(120)
				w.stop()
				w.putSecret("team-3/db", "password=edited")
				w.putSecret("team-99/db")
				w.Delete(refOf("team-50/db"))
				w.Intercept(intercept)
				w.start()
				for _, path := range []string{"team-3/db", "team-99/db", "team-50/db"} {
					w.wantData(path, "password=first")
				}
				w.wantStatus("data/all", "120 of 120")
			})
		})
	}
}

func TestChangesDoNotWaitForTheBacklog(t *testing.T) {
	inWorld(t, func(w *world) {
		w.putSecret("blog/db", "password=first")
		w.deliver("blog/one", as("blogs-db", "shop"))
		w.deliverToTeams(40)
		w.stop()
		w.putSecret("blog/db", "password=while down")
		w.putSecret("team-1/db", "password=while down")

		released := make(chan struct{})
		w.Intercept(func(_ context.Context, call kubetest.Call) error {
			if isList(call) {
				<-released
			}
			return nil
		})
		w.start()
		w.wantData("shop/blogs-db", "password=while down")
		w.putSecret("team-2/db", "password=edited")
		w.wantData("team-2/db", "password=first")
		w.wantData("team-1/db", "password=while down")

		close(released)
		w.settle()
		w.wantData("team-1/db", "password=first")
		w.wantStatus("data/all", "40 of 40")
	})
}

func TestAChangeToManyCopiesGoesBeforeTheBacklog(t *testing.T) {
	inWorld(t, func(w *world) {
		shops := numbered("shop", 40)
		w.addNamespaces(shops...)
		w.putSecret("data/key", "key=first")
		w.deliver("data/key", as("key", shops...), func(route *deliver.Route) { route.Source = refOf("data/key") })
		w.deliverToTeams(600)
		w.stop()

		// With no lists and slow reads, the copies for the teams keep every worker busy for ten seconds or more.
		w.Intercept(func(_ context.Context, call kubetest.Call) error {
			if isList(call) {
				return errRefused
			}
			if strings.HasPrefix(call.Ref.Namespace, "team-") {
				time.Sleep(time.Second)
			}
			return nil
		})
		w.load()
		w.inBackground(w.engine.Run)
		w.wait(time.Second)
		w.putSecret("data/key", "key=second")
		w.wait(2 * time.Second)
		for _, shop := range shops {
			w.wantData(shop+"/key", "key=second")
		}
		w.wait(time.Minute)
		w.wantStatus("data/all", "600 of 600")
	})
}

// putLargeSecrets makes that many of 1 MiB in the namespace blog, which a list reaches before any copy.
func (w *world) putLargeSecrets(count int) {
	for i := range count {
		editSecret(w.Server, fmt.Sprint("blog/large-", i), func(secret *corev1.Secret) { secret.Data = map[string][]byte{"key": make([]byte, 1<<20)} })
	}
}

func TestAPageThatIsTooLargeIsReadInShorterOnes(t *testing.T) {
	inWorld(t, func(w *world) {
		w.deliverToTeams(40)
		w.stop()
		w.putLargeSecrets(20)
		w.start()
		calls := w.TakeCalls()
		lists := countLists(calls)
		others := len(calls) - lists
		// The first page is given up. Pages of eight follow until one has only small objects, and then one with the rest.
		if lists != 6 || others != 1 {
			w.Errorf("got %d lists and %d other calls", lists, others)
		}
		w.wantStatus("data/all", "40 of 40")
	})
}

// slowLists has each list take that long, unless it is given up first.
func slowLists(d time.Duration) func(context.Context, kubetest.Call) error {
	return func(ctx context.Context, call kubetest.Call) error {
		if !isList(call) {
			return nil
		}
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func TestOneTenantsLargeSecretsDoNotHoldUpAnothersCopies(t *testing.T) {
	inWorld(t, func(w *world) {
		w.deliverToTeams(120)
		w.stop()
		w.putLargeSecrets(110)
		w.putSecret("data/db", "password=second")
		w.Intercept(slowLists(time.Second))
		w.start()
		// To page through the large Secrets, which come first, would take fifteen seconds.
		w.wait(5 * time.Second)
		w.wantData("team-99/db", "password=second")
		w.wantStatus("data/all", "120 of 120")
	})
}

func TestAListEndsWithTheLastCopy(t *testing.T) {
	inWorld(t, func(w *world) {
		w.deliverToTeams(90)
		w.stop()
		for i := range 80 {
			w.putSecret(fmt.Sprint("zoo/other-", i), "key=value")
		}
		w.start()
		w.want("the lists", fmt.Sprint(countLists(w.TakeCalls())), "1")
		w.wantStatus("data/all", "90 of 90")
	})
}

func countLists(calls []kubetest.Call) (lists int) {
	for _, call := range calls {
		if isList(call) {
			lists++
		}
	}
	return lists
}

// fillWatchedNamespaces delivers data/db to shop/db, and under 25 names to each of three more namespaces. The next engine watches just those.
func (w *world) fillWatchedNamespaces() {
	full := []string{"a", "b", "c"}
	w.addNamespaces(full...)
	w.deliver("data/all", to("shop"), func(route *deliver.Route) {
		for i := range 25 {
			as(fmt.Sprint("db-", i), full...)(route)
		}
	})
	w.begin()
	w.watched = append([]string{"data", "shop"}, full...)
}

func TestARestartListsEachWatchedNamespaceThatItMay(t *testing.T) {
	inWorld(t, func(w *world) {
		w.fillWatchedNamespaces()
		w.stop()
		edited := []string{"a/db-1", "b/db-2", "c/db-3", "shop/db"}
		for _, path := range edited {
			w.putSecret(path, "password=edited")
		}
		w.Intercept(refuse(func(call kubetest.Call) bool { return isList(call) && call.Ref.Namespace == "b" }))
		w.start()
		for _, path := range edited {
			w.wantData(path, "password=first")
		}
		for _, call := range w.TakeCalls() {
			isListed := call.Ref.Namespace == "a" || call.Ref.Namespace == "c"
			if call.Ref.Namespace == "" || isListed && !isList(call) && !call.IsWrite() {
				w.Errorf("unexpected call: %s", call)
			}
		}
		w.wantStatus("data/all", "76 of 76")
	})
}

func TestListsThatHangAreWaitedForOnlyOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		w.fillWatchedNamespaces()
		w.stop()
		w.putSecret("data/db", "password=second")
		w.Intercept(slowLists(time.Hour))
		w.start()
		// No list would bring this copy, so it waits for none.
		w.wantData("shop/db", "password=second")
		w.wait(time.Minute)
		for _, path := range []string{"a/db-1", "b/db-1", "c/db-1"} {
			w.wantData(path, "password=second")
		}
		w.wantStatus("data/all", "76 of 76")
	})
}

func TestAMemberThatReconnectsDuringItsBacklogIsRepaired(t *testing.T) {
	inWorld(t, func(w *world) {
		m := newEdge(w)
		for i := range 30 {
			m.namespaces = append(m.namespaces, fmt.Sprint("team-", i))
			m.Put(newNamespace(fmt.Sprint("team-", i)))
		}
		m.connect(w)
		w.deliver("data/d", toEdge(m.namespaces...))
		w.settle()
		m.disconnect()
		w.settle()
		editSecret(m.Server, "team-7/db", func(secret *corev1.Secret) { secret.Data["password"] = []byte("edited") })

		m.Intercept(slowLists(time.Hour))
		m.connect(w)
		w.settle()
		if w.statusOf("data/d") == "31 of 31" {
			w.Error("the status vouches for copies that have not been read")
		}
		m.disconnect()
		m.Intercept(nil)
		w.settle()
		m.TakeCalls()

		m.connect(w)
		w.settle()
		w.want("the member's calls", fmt.Sprint(m.TakeCalls()), "["+listOfSecrets+" PATCH Secret team-7/db]")
		w.want("the copy", dataOf(m.Server, "team-7/db"), "password=first")
		w.wantStatus("data/d", "31 of 31")
	})
}
