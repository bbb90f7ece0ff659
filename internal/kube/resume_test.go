package kube

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

func TestABrokenWatchResumesOnlyWhereTheServerCannotHaveGoneBack(t *testing.T) {
	for name, test := range map[string]struct {
		// firstStatus ends the first watch, which was to last timeoutSeconds.
		firstStatus, timeoutSeconds int
		serverVersion               string
		wantStatus, wantProbes      int
	}{
		"it ran its course":            {http.StatusOK, 0, "50", http.StatusOK, 0},
		"it was cut":                   {http.StatusOK, 300, "100", http.StatusOK, 1},
		"the server is behind":         {http.StatusOK, 300, "99", http.StatusGone, 1},
		"the server does not say":      {http.StatusOK, 300, "", http.StatusGone, 1},
		"the server was down":          {http.StatusBadGateway, 300, "200", http.StatusGone, 0},
		"the server was merely loaded": {http.StatusTooManyRequests, 300, "200", http.StatusOK, 0},
	} {
		t.Run(name, func(t *testing.T) {
			var watches, probes atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Query().Get("watch") != "true" {
					probes.Add(1)
					_, _ = fmt.Fprintf(w, `{"metadata":{"resourceVersion":%q}}`, test.serverVersion)
				} else if watches.Add(1) == 1 {
					w.WriteHeader(test.firstStatus)
				}
			}))
			defer server.Close()
			client := &http.Client{Transport: (&Watchdog{Idle: time.Minute}).Wrap(server.Client().Transport)}
			watch := func() int {
				response, err := client.Get(fmt.Sprintf("%s/api/v1/secrets?watch=true&resourceVersion=100&timeoutSeconds=%d", server.URL, test.timeoutSeconds))
				if err != nil {
					t.Fatal(err)
				}
				defer func() { _ = response.Body.Close() }()
				_, _ = io.Copy(io.Discard, response.Body)
				return response.StatusCode
			}
			watch()
			if status := watch(); status != test.wantStatus || int(probes.Load()) != test.wantProbes {
				t.Errorf("the next watch got %d after %d probes, want %d after %d", status, probes.Load(), test.wantStatus, test.wantProbes)
			}
		})
	}
}
