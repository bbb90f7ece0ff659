package aws_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// Each secret has nearly all the metadata that AWS allows, so a full page is over the limit on an answer.
func TestListingPagesOfLargeSecrets(t *testing.T) {
	const total = 205
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var in struct {
			MaxResults int
			NextToken  string
			Filters    []struct{ Values []string }
		}
		if json.NewDecoder(r.Body).Decode(&in) != nil || in.MaxResults > 100 || len(in.Filters) > 0 {
			t.Errorf("got %+v", in)
		}
		first, _ := strconv.Atoi(in.NextToken)
		end := min(first+in.MaxResults, total)
		var secrets []string
		for i := first; i < end; i++ {
			secrets = append(secrets, fmt.Sprintf(`{"Name":"!%d","Description":%q}`, i, strings.Repeat("a", 22_000)))
		}
		next := ""
		if end < total {
			next = fmt.Sprintf(`,"NextToken":"%d"`, end)
		}
		_, _ = fmt.Fprintf(w, `{"SecretList":[%s]%s}`, strings.Join(secrets, ","), next)
	})
	// As a filter, this prefix would be a negation.
	keys, err := store.List(t.Context(), connect(t, static(url)), store.Query{Prefix: "!"})
	if err != nil || len(keys) != total {
		t.Errorf("got %d keys, %v", len(keys), err)
	}
}

func TestListingsThatAreNotThoseOfAWS(t *testing.T) {
	for body, reason := range map[string]problem.Reason{
		`{"SecretList":[],"NextToken":"more"}`: problem.TooLarge,
		`{"SecretList":[{}]}`:                  problem.StoreError,
		`{}`:                                   problem.StoreError,
	} {
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
		if _, err := store.List(t.Context(), connect(t, static(url)), store.Query{}); !problem.Is(err, reason) {
			t.Errorf("%s: %v", body, err)
		}
	}
}
