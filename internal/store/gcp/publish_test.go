package gcp

import (
	"fmt"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
)

// Each attempt is by a new client that knows only what status held, as after a crash.
func TestLostRepliesBehindALaggingLatestAddNothing(t *testing.T) {
	server := start(t)
	server.LagLatest(true)
	proxy := storetest.NewProxy(t, server.URL)
	proxy.Inject(func(call storetest.Call) storetest.Fault {
		if strings.HasSuffix(call.Path, ":addVersion") {
			return storetest.DropReply
		}
		return storetest.Pass
	})
	last := ""
	for _, value := range []string{"A", "B", "A"} {
		publication := store.Publication{Key: key, Owner: "us", Payload: payload(value), Last: last, Keep: 2}
		_, err := store.Publish(t.Context(), connect(t, proxy.URL), publication)
		wantProblem(t, err, problem.Transient, problem.StoreError)
		published, err := store.Publish(t.Context(), connect(t, proxy.URL), publication)
		ok(t, err)
		equal(t, "added", published.Added, false)
		last = published.Version
	}
	got := ""
	for _, v := range server.Versions(name) {
		got += fmt.Sprintf("%s %s,", v.Data, v.State)
	}
	equal(t, "versions", got, "A DISABLED,B ENABLED,A ENABLED,")
}
