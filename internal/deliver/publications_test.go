package deliver_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
	"keyward.dev/keyward/internal/store/storetest"
)

// publishing sends the key password to the secret of that name in a ClusterStore.
func publishing(client store.Client, key string, changes ...func(*deliver.Publication)) option {
	return func(route *deliver.Route) {
		connect := func(context.Context) (store.Client, error) { return client, nil }
		publication := deliver.Publication{Remote: pool.RemoteSecret{Store: pool.Store{Name: "vault"}, Key: key, Connect: connect}, Raw: "password", Interval: time.Hour}
		for _, change := range changes {
			change(&publication)
		}
		route.Publications = append(route.Publications, publication)
	}
}

func TestTheLifeOfARemoteSecret(t *testing.T) {
	inWorld(t, func(w *world) {
		vault := &storetest.InMemory{}
		wantVersions := func(step, want string) {
			w.Helper()
			w.settle()
			w.want("the versions after "+step, fmt.Sprint(vault.Versions("db")), want)
		}
		w.deliver("data/d", publishing(vault, "db", func(p *deliver.Publication) { p.Unrecorded = true }))
		wantVersions("a deletion that is not recorded yet", "[]")
		w.deliver("data/d", publishing(vault, "db"))
		wantVersions("the record", "[first]")
		w.wantStatus("data/d", "1 of 1")
		w.start()
		wantVersions("a restart", "[first]")

		vault.Intercept(func(context.Context) error { return problem.Retry(problem.StoreError, "it is sealed") })
		w.putSecret("data/db", "password=second")
		wantVersions("a change during an outage", "[first]")
		w.wantStatus("data/d", "0 of 1, StoreError")
		vault.Intercept(nil)
		wantVersions("the outage", "[first second]")

		vault.Put("db", "drift")
		w.wait(2 * time.Hour)
		wantVersions("drift", "[first second drift second]")

		w.putSecret("blog/db", "password=rival")
		w.deliver("blog/d", publishing(vault, "db"))
		wantVersions("a rival", "[first second drift second]")
		w.wantStatus("blog/d", "0 of 1, Conflict")
		w.deleteOwner("blog/d", false)

		w.deliver("data/d", publishing(vault, "db", func(p *deliver.Publication) { p.Withdraw = true }))
		wantVersions("its withdrawal", "[]")
		w.wantStatus("data/d", "0 of 0")
	})
}

func TestDeliveriesShareARemoteSecretByItsProperties(t *testing.T) {
	inWorld(t, func(w *world) {
		vault := &storetest.InMemory{}
		vault.Put("app", `{"user":"app"}`)
		setting := func(property string, isWithdrawn bool) option {
			return publishing(vault, "app", func(p *deliver.Publication) {
				p.Raw = ""
				p.Properties = map[string]string{property: "password"}
				p.Withdraw = isWithdrawn
			})
		}
		wantVersion := func(number int, want string) {
			w.Helper()
			w.settle()
			versions := vault.Versions("app")
			w.want("the last version", fmt.Sprint(len(versions), versions[len(versions)-1]), fmt.Sprint(number, want))
		}
		w.putSecret("blog/db", "password=theirs")
		w.deliver("data/d", setting("shop", false))
		w.deliver("blog/d", setting("blog", false))
		wantVersion(3, `{"blog":"theirs","shop":"first","user":"app"}`)
		w.start()
		wantVersion(3, `{"blog":"theirs","shop":"first","user":"app"}`)

		w.putSecret("data/db", "password=second")
		w.deliver("blog/rival", setting("shop", false))
		wantVersion(4, `{"blog":"theirs","shop":"second","user":"app"}`)
		w.wantStatus("data/d", "1 of 1")
		w.wantStatus("blog/d", "1 of 1")
		w.wantStatus("blog/rival", "0 of 1, Conflict")

		w.deliver("blog/d", setting("blog", true))
		wantVersion(5, `{"shop":"second","user":"app"}`)
	})
}
