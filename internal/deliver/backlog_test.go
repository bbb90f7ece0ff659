package deliver_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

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

func TestAPageThatIsTooLargeIsReadInShorterOnes(t *testing.T) {
	inWorld(t, func(w *world) {
		w.deliverToTeams(40)
		w.stop()
		for i := range 20 {
			editSecret(w.Server, fmt.Sprint("blog/large-", i), func(secret *corev1.Secret) { secret.Data = map[string][]byte{"key": make([]byte, 1<<20)} })
		}
		w.start()
		lists, others := 0, 0
		for _, call := range w.TakeCalls() {
			if isList(call) {
				lists++
			} else {
				others++
			}
		}
		// The first page is given up. Pages of eight follow until one has only small objects, and then one with the rest.
		if lists != 6 || others != 1 {
			w.Errorf("got %d lists and %d other calls", lists, others)
		}
		w.wantStatus("data/all", "40 of 40")
	})
}
