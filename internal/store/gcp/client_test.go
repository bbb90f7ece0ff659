package gcp

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/gcp/gcptest"
	"keyward.dev/keyward/internal/store/storetest"
)

func TestContract(t *testing.T) {
	for _, lag := range []bool{false, true} {
		t.Run(fmt.Sprint("lag=", lag), func(t *testing.T) {
			if testing.Short() && !lag {
				t.Skip("the contract is also run with lag, which is the harder case")
			}
			server := start(t)
			server.LagLatest(lag)
			storetest.Run(t, storetest.Subject{
				Upstream: server.URL,
				Connect:  func(t *testing.T, url string) store.Writer { return connect(t, url) },
				SetTags: func(_ *testing.T, key string, tags map[string]string) {
					server.PutSecret(gcptest.Name(project, key), func(s *pb.Secret) { s.Labels = tags })
				},
				SetFormat: func(_ *testing.T, key, format string) { annotate(server, key, "keyward-format", format) },
			})
		})
	}
}

func annotate(server *gcptest.Server, key, annotation, text string) {
	server.PutSecret(gcptest.Name(project, key), func(s *pb.Secret) {
		if s.Annotations == nil {
			s.Annotations = map[string]string{}
		}
		s.Annotations[annotation] = text
	})
}

func TestLaggingLatest(t *testing.T) {
	for _, before := range []int{0, 1, 5} {
		server, c := emulated(t)
		for n := 1; n <= 20; n++ {
			server.LagLatest(n > before)
			want := strconv.Itoa(n)
			server.PutVersion(name, []byte("value "+want))
			got, err := c.Read(t.Context(), key, "")
			ok(t, err)
			equal(t, "version", got.ID, want)
			equal(t, "value", string(got.Payload.Bytes.Reveal()), "value "+want)
			state, err := c.Inspect(t.Context(), key)
			ok(t, err)
			equal(t, "current", state.Current, want)
		}
	}
}

func TestUnreadableVersionsWithTheAccessorRoleAlone(t *testing.T) {
	server, c := emulated(t)
	server.Fail(gcptest.PermissionDenied, gcptest.GetSecret, gcptest.GetSecretVersion, gcptest.ListSecretVersions)
	ok(t, c.Check(t.Context()))
	for range 3 {
		server.PutVersion(name, []byte("old"))
	}
	server.SetState(name, 1, gcptest.Destroyed)
	server.SetState(name, 3, gcptest.Disabled)
	_, err := c.Read(t.Context(), key, "")
	wantIs(t, err, store.ErrUnreadable)

	server.LagLatest(true)
	server.PutVersion(name, []byte("new"))
	got, err := c.Read(t.Context(), key, "")
	ok(t, err)
	equal(t, "behind a disabled latest", got.ID, "4")

	server.SetState(name, 3, gcptest.Enabled)
	server.SetState(name, 4, gcptest.Disabled)
	_, err = c.Read(t.Context(), key, "")
	wantIs(t, err, store.ErrUnreadable)
}

func TestUnusableKMSKeyIsNotADisabledVersion(t *testing.T) {
	server, c := emulated(t)
	server.PutVersion(name, []byte("value"))
	server.Fail(gcptest.Failure{Code: http.StatusBadRequest, Status: failedPrecondition}, gcptest.AccessSecretVersion)
	for _, version := range []string{"", "1"} {
		_, err := c.Read(t.Context(), key, version)
		wantProblem(t, err, problem.Transient, problem.StoreError)
	}
}

func TestFailedProbeGivesNoStaleValue(t *testing.T) {
	server := start(t)
	server.PutVersion(name, []byte("value"))
	proxy := storetest.NewProxy(t, server.URL)
	// A 404 that is not Google's own counts as a failure too.
	for _, fault := range []storetest.Fault{403, 404, 429, 503} {
		proxy.Inject(storetest.Nth(2, storetest.Read, fault))
		_, err := connect(t, proxy.URL).Read(t.Context(), key, "")
		if !problem.Is(err, problem.StoreError) && !problem.Is(err, problem.StoreDenied) {
			t.Errorf("HTTP %d: got %v", fault, err)
		}
	}
}

func TestEmptyAnswerIsNoValue(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") }))
	defer server.Close()
	c := connect(t, server.URL)
	_, err := c.Read(t.Context(), key, "")
	wantProblem(t, err, problem.Transient, problem.StoreError)
	_, err = c.Inspect(t.Context(), key)
	wantProblem(t, err, problem.Transient, problem.StoreError)
}

func TestChecksums(t *testing.T) {
	server, c := emulated(t)
	server.PutVersion(name, []byte("value"))
	server.Corrupt(true)
	_, err := c.Read(t.Context(), key, "1")
	wantProblem(t, err, problem.Transient, problem.StoreError)
	_, err = c.Append(t.Context(), key, store.State{Current: "1"}, payload("other"))
	wantProblem(t, err, problem.Transient, problem.StoreError)
	equal(t, "versions", len(server.Versions(name)), 1)
}

func TestQuotaIsReportedAtOnce(t *testing.T) {
	server, c := emulated(t)
	server.Fail(gcptest.QuotaExceeded)
	_, err := c.Read(t.Context(), key, "")
	wantProblem(t, err, problem.Transient, problem.StoreError)
	equal(t, "message", err.Error(), `read "db": Google answered HTTP 429 RESOURCE_EXHAUSTED; a quota is used up`)
	equal(t, "requests", server.Calls(gcptest.AccessSecretVersion), 1)
}

func TestCheckFailsWhereNoRoleWouldHelp(t *testing.T) {
	server, c := emulated(t)
	for _, failure := range []gcptest.Failure{gcptest.ServiceDisabled, gcptest.Unauthenticated} {
		server.Fail(failure)
		wantProblem(t, c.Check(t.Context()), problem.Transient, problem.StoreDenied)
	}
}

func TestWritesNoticeARival(t *testing.T) {
	server, c := emulated(t)
	server.PutSecret(name, nil)
	seen, err := c.Inspect(t.Context(), key)
	ok(t, err)
	server.PutVersion(name, []byte("theirs"))
	_, err = c.Append(t.Context(), key, seen, payload("ours"))
	wantIs(t, err, store.ErrChanged)
	wantIs(t, c.Delete(t.Context(), key, seen), store.ErrChanged)

	seen.Current = "1"
	server.PutSecret(name, func(s *pb.Secret) { s.Annotations = map[string]string{"team": "data"} })
	wantIs(t, c.Delete(t.Context(), key, seen), store.ErrChanged)
	wantIs(t, c.SetRecord(t.Context(), key, seen, store.Record{Owner: "us"}), store.ErrChanged)

	seen, err = c.Inspect(t.Context(), key)
	ok(t, err)
	ok(t, c.SetRecord(t.Context(), key, seen, store.Record{Owner: "us"}))
	equal(t, "annotations", fmt.Sprint(server.Secret(name).Annotations), "map[keyward-owner:us team:data]")
}

func TestLimitsAreCheckedBeforeAnyRequest(t *testing.T) {
	server, c := emulated(t)
	for _, bad := range []string{"", "tls.crt", "a/versions/1", "..", "a:access", "a\n", strings.Repeat("a", 256)} {
		_, err := c.Read(t.Context(), bad, "")
		wantProblem(t, err, problem.Stalled, problem.InvalidSpec)
		wantProblem(t, c.Create(t.Context(), bad, store.Record{}), problem.Stalled, problem.InvalidSpec)
	}
	for _, bad := range []string{"0", "-1", "01", "../../other/versions/1"} {
		_, err := c.Read(t.Context(), key, bad)
		wantProblem(t, err, problem.Stalled, problem.InvalidSpec)
	}
	wantProblem(t, c.Retire(t.Context(), key, latest, true), problem.Stalled, problem.InvalidSpec)
	_, err := c.Append(t.Context(), key, store.State{}, payload(""))
	wantProblem(t, err, problem.Stalled, problem.InvalidSpec)
	_, err = c.Append(t.Context(), key, store.State{}, payload(strings.Repeat("a", maxPayload+1)))
	wantProblem(t, err, problem.Stalled, problem.TooLarge)
	ok(t, c.Accepts(key, new(payload(strings.Repeat("a", maxPayload)))))
	equal(t, "requests", len(server.Authorizations()), 0)
}
