package find_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"keyward.dev/keyward/internal/app/find"
	"keyward.dev/keyward/internal/app/find/match"
	"keyward.dev/keyward/internal/base/sensitive"
)

// A real API server cannot be made to fail in these ways on demand. test/e2e has the rest.
func TestAListGoesOnAfterTroubleAndAFailureIsNotAbsence(t *testing.T) {
	const value = "the-leaked-value"
	item := func(name string) string {
		return fmt.Sprintf(`{"metadata": {"namespace": "shop", "name": %q}, "data": {"key": %q}}`, name, value)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch query := r.URL.Query(); {
		case strings.HasSuffix(r.URL.Path, "/pods"):
			fmt.Fprint(w, `{"items": [{"metadata": `+value)
		case !strings.HasSuffix(r.URL.Path, "/configmaps"):
			fmt.Fprint(w, `{"items": []}`)
		case query.Get("limit") == "100":
			fmt.Fprint(w, `{"items": [`+item("first"))
		case query.Get("continue") == "":
			fmt.Fprint(w, `{"items": [`+item("first")+`], "metadata": {"continue": "old"}}`)
		case query.Get("continue") == "old":
			w.WriteHeader(http.StatusGone)
			fmt.Fprint(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "Expired", "code": 410, "metadata": {"continue": "fresh"}}`)
		default:
			fmt.Fprint(w, `{"metadata": {}, "items": [`+item("named-"+value)+`]}`)
		}
	}))
	defer server.Close()
	matcher, err := match.New(sensitive.FromString(value))
	if err != nil {
		t.Fatal(err)
	}
	report, err := find.Search(t.Context(), find.Options{
		Matcher: matcher, Clusters: []find.Cluster{{Config: &rest.Config{Host: server.URL}}}, Namespace: "shop", Progress: func(int, string) {},
	})
	if err != nil {
		t.Fatal(err)
	}
	if len(report.Places) != 2 || report.Places[0].Name != "first" || report.Places[1].Name != find.Hidden || report.Searched != 2 {
		t.Errorf("the report is %+v", report)
	}
	if !report.Failed || len(report.Unseen) != 1 || !strings.Contains(report.Unseen[0], "pods in shop") {
		t.Errorf("not seen: %q", report.Unseen)
	}
	if text := fmt.Sprintf("%+v", report); strings.Contains(text, value) {
		t.Errorf("the value is in %s", text)
	}
}
