package azuretest

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"testing"
)

// StartMetadata starts the metadata service of a node that has these managed identities, until the test ends.
// The transport is for Login.MetadataTransport. Whatever the URL, it connects to that loopback server only.
func (s *Server) StartMetadata(t testing.TB, clientIDs ...string) http.RoundTripper {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metadata/identity/oauth2/token", func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		clientID := query.Get("client_id")
		if clientID == "" && len(clientIDs) == 1 {
			clientID = clientIDs[0]
		}
		isComplete := r.Header.Get("Metadata") == "true" && query.Has("api-version") && query.Has("resource")
		if !isComplete || !slices.Contains(clientIDs, clientID) {
			Reply(w, http.StatusBadRequest, map[string]string{"error": "invalid_request", "error_description": Canary})
			return
		}
		token := s.issue(Grant{ClientID: clientID, Scope: query.Get("resource") + "/.default"})
		Reply(w, http.StatusOK, map[string]string{"token_type": "Bearer", "access_token": token, "expires_in": strconv.Itoa(int(TokenLife.Seconds()))})
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}}
}
