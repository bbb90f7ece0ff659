package webhook

import (
	"encoding/base64"
	"encoding/binary"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

const ntlmSignature = "NTLMSSP\x00"

// ntlmServer takes an answer only on the connection that was challenged, and only from the user "u". It does not check the password.
func ntlmServer(body string) http.HandlerFunc {
	const unicodeAndNTLM = 0x201
	challenge := make([]byte, 48)
	copy(challenge, ntlmSignature+"\x02")
	binary.LittleEndian.PutUint32(challenge[20:], unicodeAndNTLM)
	var challenged sync.Map
	return func(w http.ResponseWriter, r *http.Request) {
		decoded, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(r.Header.Get("Authorization"), "NTLM "))
		message := string(decoded)
		_, wasChallenged := challenged.LoadAndDelete(r.RemoteAddr)
		w.Header().Set("WWW-Authenticate", "NTLM")
		switch {
		case strings.HasPrefix(message, ntlmSignature+"\x01"):
			challenged.Store(r.RemoteAddr, true)
			w.Header().Set("WWW-Authenticate", "NTLM "+base64.StdEncoding.EncodeToString(challenge))
		case strings.HasPrefix(message, ntlmSignature+"\x03") && wasChallenged && strings.Contains(message, "u\x00"):
			_, _ = io.WriteString(w, body)
			return
		}
		w.WriteHeader(http.StatusUnauthorized)
	}
}

func TestNTLM(t *testing.T) {
	config := Config{Method: http.MethodPost, Body: "question", NTLM: &Login{sensitive.FromString("u"), sensitive.FromString(canary)}}
	client := serve(t, ntlmServer("value")).connect(t, config)
	var calls sync.WaitGroup
	for range 16 {
		calls.Go(func() {
			if v, err := client.Read(t.Context(), "db", ""); err != nil || string(v.Payload.Bytes.Reveal()) != "value" {
				t.Errorf("got %q and %v", v.Payload.Bytes.Reveal(), err)
			}
		})
	}
	calls.Wait()

	oversized := serve(t, ntlmServer(strings.Repeat("a", 2<<20))).connect(t, config)
	wantProblem(t, errorOf(oversized.Read(t.Context(), "db", "")), problem.TooLarge, "larger than any secret")

	basic := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the password was sent to a server that asks for it in the clear")
		}
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
	})
	wantProblem(t, errorOf(basic.connect(t, config).Read(t.Context(), "db", "")), problem.StoreDenied, "HTTP 401")
}
