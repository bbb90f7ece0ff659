package egress

import (
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestCountElements(t *testing.T) {
	for text, want := range map[string]int{``: 0, `{"a":1,"b":[1,2]}`: 4, `{"a,[{":"\",\\","b":0}`: 2, `[[[`: 3, `"\`: 0} {
		if got := CountElements([]byte(text)); got != want {
			t.Errorf("%s: got %d, want %d", text, got, want)
		}
	}
}

func TestAnswersAreBounded(t *testing.T) {
	endless := func(w io.Writer) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 32<<10))
		}
	}
	for name, test := range map[string]struct {
		handler  http.HandlerFunc
		mostRead int
		want     error
	}{
		"an endless answer":  {func(w http.ResponseWriter, _ *http.Request) { endless(w) }, 0, errResponseTooLarge},
		"an endless refusal": {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden); endless(w) }, maxRefusal, nil},
		"a large answer that is only announced": {func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "8000000")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}, 0, errResponseTooLarge},
		"a compressed answer": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			_, _ = zipped.Write(make([]byte, 1<<20))
			_ = zipped.Close()
		}, 8 << 10, nil},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(test.handler)
			defer server.Close()
			client, err := Network{LoopbackOnly: true}.HTTPClient(nil)
			if err != nil {
				t.Fatal(err)
			}
			var body []byte
			response, err := client.Get(server.URL)
			if err == nil {
				defer response.Body.Close()
				body, err = io.ReadAll(response.Body)
			}
			if !errors.Is(err, test.want) || len(body) > test.mostRead {
				t.Errorf("got %d bytes and %v", len(body), err)
			}
		})
	}
}
