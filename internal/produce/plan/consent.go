package plan

import (
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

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

// SourcesIn returns the sources that the mark of the recipe's Secret names, without the Secrets of namespaces that do not consent.
// A mark outlasts a consent, and a tenant can write any mark, so it alone must not hold up another namespace's rotation.
func (r *Recipe) SourcesIn(mark *owned.Mark) []kube.Ref {
	return slices.DeleteFunc(slices.Clone(mark.Sources), func(source kube.Ref) bool {
		return source.Kind == kube.Secret && source.Namespace != r.Namespace && !slices.Contains(r.ConsentingCAs, source)
	})
}
