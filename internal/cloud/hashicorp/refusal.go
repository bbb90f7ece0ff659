package hashicorp

import (
	"net/http"
	"strings"

	"keyward.dev/keyward/internal/base/problem"
)

// cause is a refusal that we recognise by its wording, since Vault has no error
// codes. We answer in our own words, because Vault's can quote what we sent.
type cause struct {
	// phrases are lower-case, and any one of them is a match.
	phrases []string
	explain string
}

// tooLarge has the refusals that last until the payload changes.
var tooLarge = []cause{
	{[]string{"value being too large", "request body too large"}, "the payload is over this Vault's limit for a request or a storage entry"},
	{[]string{"exceeded maximum number of strings", "exceeded maximum estimated memory"},
		"the payload has more keys than this server takes; publish fewer, or raise its listener's max_request_json_strings or max_request_json_memory"},
	{[]string{"exceeds allowed entry count", "exceeds allowed length", "exceeds allowed element count", "exceeds allowed nesting depth"},
		"the payload is over this Vault's limits on JSON; publish less, or raise its listener's max_json_ settings"},
}

var causes = []cause{
	{[]string{"invalid token"}, "the token has expired or been revoked, or is not this Vault's"},
	{[]string{"metadata check-and-set parameter required"}, "metadata_cas_required is set, but the server did not say which version the metadata has"},
	{[]string{"custom_metadata validation failed"}, "the secret's custom metadata cannot take Keyward's two entries; it holds 64 at most"},
	{[]string{"upgrading from non-versioned", "waiting for the primary to upgrade"}, "the engine is being upgraded to version 2, which ends by itself"},
	{[]string{"http request to an https server"}, "the address must begin with https://"},
	{[]string{"namespace not found"}, "it has no such namespace"},
	{[]string{"no handler for route"}, "nothing is mounted there; check the namespace and the mount"},
	{[]string{"unsupported operation"}, "it does not have this call; Keyward needs Vault 1.10 or later, or OpenBao"},
	{[]string{"rate limit quota"}, "a rate limit quota is used up"},
	{[]string{"lease count quota"}, "a lease count quota is used up"},
	{[]string{"vault is sealed"}, "it is sealed; unseal it"},
	{[]string{"active cluster node not found"}, "the cluster has no active node"},
}

// addressNotAllowed is the one refusal of a login that says nothing about its secret ID or password.
var addressNotAllowed = cause{[]string{"source address"}, "the role or the secret ID does not allow the controller's address"}

var loginCauses = []cause{
	addressNotAllowed,
	{[]string{"invalid role name", "could not be found"}, "the auth method has no such role"},
	{[]string{"audience"}, "the role wants another audience"},
	{[]string{"service account name not authorized"}, "the role is not bound to this ServiceAccount's name"},
	{[]string{"namespace not authorized"}, "the role is not bound to this ServiceAccount's namespace"},
	{[]string{"bound claim", "invalid subject"}, "the role is bound to other claims than the token has"},
	{[]string{"verifying token signature", "invalid issuer"}, "the auth method does not trust this cluster's tokens"},
	{[]string{"missing role"}, "name a role, as the auth method has no default one"},
	{[]string{"client certificate must be supplied", "no client certificate supplied", "tls connection required"},
		"Vault got no client certificate that it trusts; check the auth method's certificates, and that nothing in front of Vault ends TLS"},
	{[]string{"no chain matching all constraints", "failed to match all constraints"}, "no role of the auth method accepts this certificate"},
	{[]string{"token is expired", "not yet valid", "issued in the future"}, "the token's times are not valid there; check both clocks"},
}

// recognise returns the explanation of the first cause that the reply names, if any.
func (r Reply) recognise(known ...cause) string {
	text := strings.ToLower(string(r.body.Reveal()))
	for _, c := range known {
		for _, phrase := range c.phrases {
			if strings.Contains(text, phrase) {
				return c.explain
			}
		}
	}
	return ""
}

// refusal describes a reply that is neither a success nor an answer that callers act on.
func (r Reply) refusal() error {
	limit := r.recognise(tooLarge...)
	if limit == "" && r.Status == http.StatusRequestEntityTooLarge {
		limit = tooLarge[0].explain
	}
	explanation := r.recognise(causes...)
	if explanation == "" {
		explanation = likelyCause(r.Status)
	}
	switch {
	case r.Denied():
		return problem.Retry(problem.StoreDenied, "%s: denied (HTTP %d); %s", r.What, r.Status, explanation)
	case limit != "":
		return problem.Stall(problem.TooLarge, "%s: %s (HTTP %d)", r.What, limit, r.Status)
	}
	return problem.Retry(problem.StoreError, "%s: Vault answered HTTP %d; %s", r.What, r.Status, explanation)
}

func likelyCause(status int) string {
	switch {
	case status == http.StatusForbidden, status == http.StatusUnauthorized:
		return "check the credential, its policy and the mount"
	case status == http.StatusNotFound:
		return "check the address, the namespace and the mount"
	case status == http.StatusServiceUnavailable:
		return "it may be sealed"
	case status/100 == 3:
		return "redirects are not followed, so give the address of the active node or a load balancer"
	}
	return "its audit log has the cause"
}
