package plan

import "keyward.dev/keyward/internal/base/problem"

// IssuerConsent is what the owner of a CA in another namespace allows one certificate. The zero value allows nothing.
type IssuerConsent struct {
	// MayFollow says that the namespace may get the CA's certificates and bundle.
	MayFollow bool
	// Refusal, unless nil, says why the CA does not sign the certificate.
	Refusal *problem.Problem
}

// resolveIssuer reads nothing in another namespace without its consent. The CA's key is used
// within the decision only: what is kept of a CA is its certificates.
func (in *Inputs) resolveIssuer(v *Generated) (resolved Resolved) {
	issuer, consent := *v.IssuerSecret, v.IssuerConsent
	if issuer.Namespace == in.snapshot.Recipe.Namespace {
		consent = IssuerConsent{MayFollow: true}
	}
	if consent.MayFollow {
		resolved.issuerSecret, resolved.Unavailable = in.Source(v.Name(), issuer)
	}
	switch {
	case consent.Refusal != nil:
		resolved.Unavailable = consent.Refusal
	case !consent.MayFollow:
		resolved.Unavailable = problem.Wait(problem.NoConsent, "the CA of value %s is in another namespace, which has not agreed to sign it", v.Name())
	}
	return resolved
}
