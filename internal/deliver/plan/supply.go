package plan

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/deliver/tokens"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Rules are the installation's limits on what is copied.
type Rules struct {
	// Trusted namespaces may have Secrets copied whose type grants a credential.
	Trusted glob.List
	// NeverCopied is the labels and annotations that mean something only on a source.
	NeverCopied glob.List
}

// Supply is what a route has to deliver now: content, or the reason for none.
type Supply struct {
	// Source is nil if it is missing, or is not the only one.
	Source  *kube.Object
	Content *owned.Content
	// Version changes whenever a source does.
	Version string
	// Problem may also accompany content that is incomplete.
	Problem *problem.Problem

	// former is a Combination's.
	former sensitive.Data
	// account is set if the content is a token Secret for a member to fill.
	account string
}

// SupplyOf returns what a route makes of its one source. With mint, a token Secret gives an empty one.
func (r Rules) SupplyOf(route *spec.Route, sources Read[[]*kube.Object], mint bool) Supply {
	if sources.Err != nil {
		return Supply{Problem: problem.From(sources.Err)}
	}
	source := sources.Value[0]
	if source == nil {
		return Supply{Problem: route.Concealed(problem.Wait(problem.SourceMissing, "%s does not exist; create it, or name another source", route.Source))}
	}
	isToken := source.Type == corev1.SecretTypeServiceAccountToken
	switch {
	case source.Type == kube.LedgerType:
		return Supply{Source: source, Problem: kube.NotAnInput(route.Source)}
	case isToken && mint:
		return r.emptyTokenOf(route, source)
	case isToken && source.Data[corev1.ServiceAccountTokenKey].Len() == 0:
		return Supply{Source: source, Problem: problem.Wait(problem.TokenPending, "Kubernetes has not put a token in %s yet", route.Source)}
	}
	return r.projectionOf(route, source)
}

func (r Rules) projectionOf(route *spec.Route, source *kube.Object) Supply {
	content, invalid := route.Projection.Apply(source, r.NeverCopied)
	if invalid != nil {
		return Supply{Source: source, Problem: invalid}
	}
	if r.forbids(route, content.Type) {
		return Supply{Source: source, Problem: problem.Stall(problem.ForbiddenType,
			"%s has type %s, which can grant access to the cluster; an administrator must add %s to --trusted-namespaces",
			route.Source, content.Type, route.Source.Namespace)}
	}
	content.Whole = route.Policy.Whole
	if route.Finisher != nil {
		route.Finisher.Finish(content, source)
	}
	return Supply{Source: source, Content: content, Version: source.Version, Problem: route.Projection.MissingKeys(source)}
}

// forbids reports whether a route may not write Secrets of that type.
func (r Rules) forbids(route *spec.Route, secretType corev1.SecretType) bool {
	return kube.GrantsCredential(secretType) && !r.Trusted.Match(route.Source.Namespace)
}

// emptyTokenOf returns a token Secret with none of the source's data.
func (r Rules) emptyTokenOf(route *spec.Route, source *kube.Object) Supply {
	account := tokens.AccountOf(&source.Meta)
	if account == "" {
		return Supply{Source: source, Problem: problem.Stall(problem.InvalidSource, "%s does not name a ServiceAccount in its annotation %s", source.Ref, corev1.ServiceAccountNameKey)}
	}
	content := route.Projection.MetadataOf(source, r.NeverCopied)
	content.Type = source.Type
	content.Annotations[corev1.ServiceAccountNameKey] = account
	return Supply{Source: source, Content: content, Version: source.Version, account: account}
}

// supplyFor returns what a claim has for this target.
func (d *decider) supplyFor(c candidate) (Supply, error) {
	switch {
	case c.Destination.Collects():
		return Supply{Content: c.Collected.Content, Version: c.Collected.Version, Problem: c.Collected.Problem}, nil
	case !c.Sources.IsMade:
		return Supply{}, &Need{Input: Sources, Claim: c.index}
	case c.Route.Combiner != nil:
		return d.combinationFor(c)
	case c.Route.Implies(d.Target):
		return d.accountFor(c), nil
	}
	return d.SupplyOf(c.Route, c.Sources, c.Destination.Mint), nil
}

// accountFor returns the supply of a ServiceAccount that a token needs: nothing but our mark.
func (d *decider) accountFor(c candidate) Supply {
	token := d.SupplyOf(c.Route, c.Sources, true)
	if token.account != d.Target.Name {
		return Supply{Problem: token.Problem}
	}
	return Supply{Source: token.Source, Content: &owned.Content{}, Version: token.Version}
}

func (d *decider) combinationFor(c candidate) (Supply, error) {
	if unreadable := problem.From(c.Sources.Err); unreadable != nil {
		return Supply{Problem: unreadable}, nil //nolint:nilerr // It is this route's problem, and must not stop its rivals.
	}
	target, err := d.digest()
	if err != nil {
		return Supply{}, err
	}
	var sources []*kube.Object
	var version strings.Builder
	for _, source := range c.Sources.Value {
		if source != nil && source.Type != kube.LedgerType {
			sources = append(sources, source)
			version.WriteString(" " + source.Version)
		}
	}
	combination, leftOut := c.Route.Combiner.Combine(sources, target)
	return Supply{Content: &combination.Content, Version: version.String(), Problem: leftOut, former: combination.Former}, nil
}
