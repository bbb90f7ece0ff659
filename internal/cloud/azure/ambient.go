package azure

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud"
)

// The variables that Azure's workload identity webhook sets in a Pod. No other file of this package reads the environment.
const (
	tenantVariable    = "AZURE_TENANT_ID"
	clientVariable    = "AZURE_CLIENT_ID"
	tokenFileVariable = "AZURE_FEDERATED_TOKEN_FILE"
)

const (
	metadataURL = "http://169.254.169.254/metadata/identity/oauth2/token"
	// maxMetadataAnswer leaves room for the other fields beside the largest token.
	maxMetadataAnswer = 2 * cloud.MaxCredential
)

// ambientIssuer uses the Pod's workload identity if it has one, and otherwise the node's managed identity.
// A workload identity that fails is never replaced by the node's, which may have other rights.
func (l Login) ambientIssuer() (issuer, error) {
	if l.AmbientKind == ManagedOnly {
		return l.managedIssuer()
	}
	l.ClientID = cmp.Or(l.ClientID, os.Getenv(clientVariable))
	tokenFile := os.Getenv(tokenFileVariable)
	if tokenFile == "" && l.AmbientKind == WorkloadOnly {
		return nil, invalidStore("Keyward's Pod has no workload identity, as %s is not set; give it one, or name a ServiceAccount", tokenFileVariable)
	}
	if tokenFile == "" {
		return l.managedIssuer()
	}
	l.TenantID = cmp.Or(l.TenantID, os.Getenv(tenantVariable))
	return l.entraIssuer(assertionProof(func(context.Context) (sensitive.Value, error) {
		// The kubelet replaces the file before the token in it ends.
		token, err := os.ReadFile(tokenFile)
		if err != nil {
			return sensitive.Value{}, problem.Retry(problem.InvalidStore, "Keyward cannot read the file that %s names; check its Pod's workload identity", tokenFileVariable)
		}
		return sensitive.New(bytes.TrimSpace(token)), nil
	}))
}

func (l Login) managedIssuer() (issuer, error) {
	query := url.Values{"api-version": {"2018-02-01"}, "resource": {strings.TrimSuffix(l.Scope, scopeSuffix)}}
	if l.ClientID != "" {
		if err := checkClientID(l.ClientID); err != nil {
			return nil, err
		}
		query.Set("client_id", l.ClientID)
	}
	transport := l.MetadataTransport
	if transport == nil {
		if l.Network.LoopbackOnly {
			return nil, invalidStore("Keyward has no Azure workload identity, and --stores-loopback-only rules out a managed identity")
		}
		// The guarded client would refuse this address, and a proxy would answer with its own identity.
		transport = &http.Transport{DisableKeepAlives: true, DisableCompression: true}
	}
	return func(ctx context.Context) (sensitive.Value, time.Duration, error) {
		return askMetadataService(ctx, transport, query)
	}, nil
}

// askMetadataService uses the transport without a client, and so follows no redirect.
func askMetadataService(ctx context.Context, transport http.RoundTripper, query url.Values) (none sensitive.Value, _ time.Duration, _ error) {
	const what = "get a managed identity's token"
	ctx, cancel := context.WithTimeout(ctx, egress.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, metadataURL+"?"+query.Encode(), nil)
	if err != nil {
		return none, 0, egress.Unanswered(what, err)
	}
	request.Header.Set("Metadata", "true")
	response, err := transport.RoundTrip(request)
	if err != nil {
		return none, 0, problem.Retry(problem.StoreError, "%s: Azure's metadata service did not answer; give Keyward a workload identity, or run it on a node that has a managed identity", what)
	}
	defer func() { _ = response.Body.Close() }()
	switch status := response.StatusCode; status {
	case http.StatusOK:
	case http.StatusBadRequest:
		return none, 0, problem.Retry(problem.StoreDenied, "%s: the node has no such identity, or has several; assign one, and name its client ID", what)
	default:
		return none, 0, problem.Retry(problem.StoreError, "%s: HTTP %d", what, status)
	}
	var answer struct {
		Token string `json:"access_token"`
		// Seconds is a number in quotes.
		Seconds json.Number `json:"expires_in"`
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxMetadataAnswer)).Decode(&answer); err != nil {
		return none, 0, problem.Retry(problem.StoreError, "%s: the answer is not that of Azure's metadata service", what)
	}
	life, _ := time.ParseDuration(answer.Seconds.String() + "s") // The session refuses a token without one.
	return sensitive.FromString(answer.Token), life, nil
}
