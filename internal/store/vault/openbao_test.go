package vault_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
)

// openBao adds to a real Vault what OpenBao does under metadata_cas_required.
type openBao struct {
	URL   string
	vault http.Handler

	mu sync.Mutex
	// versions has each metadata path's current_metadata_version.
	versions map[string]int
}

func newOpenBao(t *testing.T, s server) *openBao {
	target, err := url.Parse(s.Address)
	want(t, err, "")
	b := &openBao{vault: httputil.NewSingleHostReverseProxy(target), versions: map[string]int{}}
	front := httptest.NewServer(b)
	t.Cleanup(front.Close)
	b.URL = front.URL
	return b
}

func (b *openBao) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !strings.HasPrefix(r.URL.Path, "/v1/secret/metadata/") {
		b.vault.ServeHTTP(w, r)
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	isUpdate := r.Method == http.MethodPost || r.Method == http.MethodPatch
	if isUpdate {
		if refusal := b.checkCAS(r); refusal != "" {
			refuse(http.StatusBadRequest, refusal)(w, r)
			return
		}
	}
	answer := httptest.NewRecorder()
	b.vault.ServeHTTP(answer, r)
	body := answer.Body.String()
	switch {
	case answer.Code >= http.StatusMultipleChoices:
	case isUpdate:
		b.versions[r.URL.Path]++
	case r.Method == http.MethodDelete:
		delete(b.versions, r.URL.Path)
	default:
		body = strings.Replace(body, `"data":{`, fmt.Sprintf(`"data":{"current_metadata_version":%d,`, b.versions[r.URL.Path]), 1)
	}
	w.WriteHeader(answer.Code)
	_, _ = io.WriteString(w, body)
}

func (b *openBao) checkCAS(r *http.Request) (refusal string) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	var sent struct {
		CAS *int `json:"metadata_cas"`
	}
	_ = json.Unmarshal(body, &sent)
	switch {
	case sent.CAS == nil:
		return "metadata check-and-set parameter required for this call"
	case *sent.CAS != b.versions[r.URL.Path]:
		return "metadata check-and-set parameter does not match the current version"
	}
	return ""
}

// refuse answers as Vault does, with a message that also quotes something that it was sent.
func refuse(status int, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, `{"errors":[%q]}`, message+": "+storetest.Canary)
	}
}

func TestContractWhereMetadataCASIsRequired(t *testing.T) {
	s := start(t)
	token := s.admin(t, "auth/token/create", object{"policies": []string{"keyward"}}).Auth["client_token"].(string)
	storetest.Run(t, storetest.Subject{
		Upstream:      newOpenBao(t, s).URL,
		Connect:       func(t *testing.T, url string) store.Writer { return connect(t, config(url, token)) },
		CompareAndSet: true,
	})
}

func TestMetadataCASStopsAWriteAfterTheLastLook(t *testing.T) {
	s := start(t)
	bao := newOpenBao(t, s)
	proxy, rival := storetest.NewProxy(t, bao.URL), connect(t, config(bao.URL, s.Token))
	client := connect(t, config(proxy.URL, s.Token))
	beforeOurWrite := func(theirs func() error) {
		proxy.Inject(func(call storetest.Call) storetest.Fault {
			if call.Kind == storetest.Write {
				if err := theirs(); err != nil {
					t.Error(err)
				}
			}
			return storetest.Pass
		})
	}
	beforeOurWrite(func() error { return rival.(store.Creator).Create(t.Context(), "db", store.Record{Owner: "them"}) })
	if err := client.(store.Creator).Create(t.Context(), "db", store.Record{Owner: "us"}); !errors.Is(err, store.ErrChanged) {
		t.Fatalf("creating: %v", err)
	}
	seen := store.State{Record: store.Record{Owner: "them"}}
	beforeOurWrite(func() error { return rival.SetRecord(t.Context(), "db", seen, store.Record{Owner: "others"}) })
	if err := client.SetRecord(t.Context(), "db", seen, store.Record{Owner: "us"}); !errors.Is(err, store.ErrChanged) {
		t.Fatalf("updating: %v", err)
	}
}
