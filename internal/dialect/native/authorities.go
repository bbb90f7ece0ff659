package native

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/tracker"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/signing"
	"keyward.dev/keyward/internal/produce/value"
)

// maxRequestedNames bounds the work of checking one object's certificates against the rules of their CAs.
const maxRequestedNames = 512

// authorities finds out what the CAs of other namespaces allow a ManagedSecret, and has it translated again when that may have changed.
type authorities struct {
	host *dialect.Host
	// asked has the ManagedSecrets of the CAs that each requester names.
	asked tracker.Tracker[owned.Owner, owned.Owner]
}

func (a *authorities) follow(ctx context.Context) error {
	return dialect.Follow(ctx, a.host, &v1alpha1.ManagedSecret{}, func(managed *v1alpha1.ManagedSecret) {
		for _, requester := range a.asked.Dependents(managedOwner(managed)) {
			a.host.Produce.Refresh(requester)
		}
	})
}

func (a *authorities) forget(requester owned.Owner) { a.asked.Forget(requester) }

// resolve sets the recipe's ConsentingCAs, and the IssuerConsent of each certificate whose CA is in another namespace.
func (a *authorities) resolve(ctx context.Context, view kube.View, managed *v1alpha1.ManagedSecret, recipe *produce.Recipe) {
	issuers := othersIssuersOf(managed)
	var cas []owned.Owner
	for _, issuer := range issuers {
		cas = append(cas, managedSecretAPI.Owner(issuer.Namespace, issuer.Name))
	}
	a.asked.Set(recipe.Owner, cas...)
	for i, issuer := range issuers {
		rules, err := a.rulesFor(ctx, view, cas[i], recipe.Namespace)
		if len(rules) > 0 {
			recipe.ConsentingCAs = append(recipe.ConsentingCAs, issuer)
		}
		for _, v := range requestsTo(issuer, recipe) {
			if err != nil {
				v.IssuerConsent = plan.IssuerConsent{Refusal: problem.From(err)}
			} else {
				v.IssuerConsent = consentOf(rules, recipe.Namespace, v)
			}
		}
	}
}

// othersIssuersOf returns the Secrets of other namespaces that a spec names as issuers, each once. The spec need not be valid.
func othersIssuersOf(managed *v1alpha1.ManagedSecret) []kube.Ref {
	issuers := sets.New[kube.Ref]()
	for _, v := range managed.Spec.Values {
		if c := v.Certificate; asksAnotherNamespace(c, managed.Namespace) && c.Issuer.SecretRef != nil {
			issuers.Insert(kube.SecretRef(string(c.Issuer.Namespace), string(c.Issuer.SecretRef.Name)))
		}
	}
	return issuers.UnsortedList()
}

// asksAnotherNamespace is false for a certificate that is nil.
func asksAnotherNamespace(c *v1alpha1.Certificate, own string) bool {
	return c != nil && issuerNamespace(c.Issuer, own) != own
}

// rulesFor returns the rules of a CA that name a namespace. It returns none for a CA that does not exist, or is out of reach.
func (a *authorities) rulesFor(ctx context.Context, view kube.View, ca owned.Owner, namespace string) ([]v1alpha1.SigningRule, error) {
	if !a.host.Cluster.Watches(ca.Namespace) {
		return nil, nil
	}
	managed, err := kube.Find[v1alpha1.ManagedSecret](ctx, view, ca.Namespace, ca.Name)
	if managed == nil {
		return nil, err
	}
	isForOthers := func(rule v1alpha1.SigningRule) bool { return !glob.Of(rule.Namespaces).Match(namespace) }
	return slices.DeleteFunc(slices.Clone(managed.Spec.SignsFor), isForOthers), nil
}

// requestsTo returns the certificates whose CA is in a Secret. An invalid recipe is not served, and so asks for none.
func requestsTo(issuer kube.Ref, recipe *produce.Recipe) []*plan.Generated {
	if recipe.Invalid != nil {
		return nil
	}
	return slices.DeleteFunc(recipe.Generated(), func(v *plan.Generated) bool { return v.IssuerSecret == nil || *v.IssuerSecret != issuer })
}

// consentOf is given the rules that name a namespace. With none, it has the same words as if there were no such CA.
func consentOf(specs []v1alpha1.SigningRule, namespace string, v *plan.Generated) plan.IssuerConsent {
	ca := v.IssuerSecret.Path()
	if len(specs) == 0 {
		return plan.IssuerConsent{Refusal: problem.Wait(problem.NoConsent,
			"value %s is not signed or renewed, as ManagedSecret %s does not exist or does not sign for namespace %s; its owner must add the namespace to spec.signsFor", v.Name(), ca, namespace)}
	}
	var rules []signing.Rule
	for _, spec := range specs {
		// A rule that is invalid allows nothing. The CA's own status says what is wrong with it.
		if rule, err := ruleOf(spec); err == nil {
			rules = append(rules, rule)
		}
	}
	consent := plan.IssuerConsent{MayFollow: true}
	if len(rules) == 0 {
		consent.Refusal = problem.Wait(problem.NoConsent, "value %s is not signed or renewed, as the rule of ManagedSecret %s for this namespace is invalid; its owner must correct spec.signsFor", v.Name(), ca)
	} else if err := signing.Check(rules, namespace, v.Generator.(value.Certificate)); err != nil {
		consent.Refusal = problem.Wait(problem.NoConsent, "value %s is not signed or renewed by ManagedSecret %s, as %v; change the certificate, or have the CA's owner change spec.signsFor", v.Name(), ca, err)
	}
	return consent
}

func ruleOf(spec v1alpha1.SigningRule) (rule signing.Rule, err error) {
	rule = signing.Rule{
		DNSNames: spec.DNSNames, IPAddresses: spec.IPAddresses, URIs: spec.URIs, EmailAddresses: spec.EmailAddresses,
		CommonNames: spec.CommonNames, Organizations: spec.Organizations, AllowCA: spec.AllowCA,
	}
	for _, usage := range spec.Usages {
		rule.Usages = append(rule.Usages, usages[usage])
	}
	if len(rule.Usages) == 0 {
		rule.Usages = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	}
	rule.MaxDuration, err = durationOf("maxDuration", cmp.Or(spec.MaxDuration, defaultLeafLife))
	return rule, cmp.Or(err, rule.Validate())
}

// checkSigning returns what is wrong with the rules of a ManagedSecret, or with the size of what it asks of others.
func checkSigning(managed *v1alpha1.ManagedSecret) error {
	for i, spec := range managed.Spec.SignsFor {
		if _, err := ruleOf(spec); err != nil {
			return problem.Stall(problem.InvalidSpec, "signsFor[%d].%v", i, err)
		}
	}
	names := 0
	for _, v := range managed.Spec.Values {
		if c := v.Certificate; asksAnotherNamespace(c, managed.Namespace) {
			names += len(c.DNSNames) + len(c.IPAddresses) + len(c.URIs) + len(c.EmailAddresses) + len(c.Organizations)
		}
	}
	if names > maxRequestedNames {
		return problem.Stall(problem.TooLarge, "the certificates from other namespaces' CAs have %d names together, and may have %d; spread them over several ManagedSecrets", names, maxRequestedNames)
	}
	return nil
}

// issuerNamespace is own for an issuer that is nil or names none.
func issuerNamespace(issuer *v1alpha1.Issuer, own string) string {
	if issuer == nil {
		return own
	}
	return cmp.Or(string(issuer.Namespace), own)
}

// checkSignsFor warns of rules on an object that can have no CA in its Secret.
func checkSignsFor(spec v1alpha1.ManagedSecretSpec) []*problem.Problem {
	if len(spec.SignsFor) == 0 || len(spec.Template.Data) > 0 {
		return nil
	}
	for name, v := range spec.Values {
		isCopied := v.SecretKeyRef != nil || v.ConfigMapKeyRef != nil || v.Store != nil
		if isCopied || v.Certificate != nil && v.Certificate.IsCA && (name == "ca" || name == "tls") {
			return nil
		}
	}
	return dialect.Doubts("signsFor", errors.New("it has no effect, as the Secret has no CA under the keys ca.crt and ca.key; name the CA's value ca, or set template.data"))
}
