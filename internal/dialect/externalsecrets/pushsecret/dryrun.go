package pushsecret

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube/owned"
)

// dryRun says what would happen to each remote secret. It calls no store. The engine adds the faults and warnings of the routes.
func (p *pushSecrets) dryRun(ctx context.Context) (findings []owned.Finding, _ error) {
	p.isDryRun.Store(true)
	if !p.isOpen.Load() {
		return nil, nil
	}
	var list push.PushSecretList
	if err := p.host.Views.Cached.List(ctx, &list); err != nil {
		return nil, err
	}
	owners := sets.New(p.records.owners()...)
	for i := range list.Items {
		owners.Insert(ownerOf(&list.Items[i]))
	}
	for owner := range owners {
		route, err := p.Translate(ctx, p.host.Views.Cached, owner)
		if err != nil {
			return nil, err
		}
		if route != nil {
			findings = append(findings, findingsOf(route)...)
		}
	}
	return findings, nil
}

func findingsOf(route *deliver.Route) (findings []owned.Finding) {
	n := route.Note.(*note)
	for _, refusal := range slices.Concat(n.refusals, n.undeletable) {
		findings = append(findings, owned.Refusal(route.Owner, route.Self(), refusal))
	}
	switch {
	case n.isOnlyInStores:
		findings = append(findings, owned.Finding{Verdict: owned.WouldKeep, Object: route.Self(), Owner: route.Owner, Note: errOnlyInStores.Message})
	case route.Invalid != nil && *route.Invalid == *errGenerating:
		findings = append(findings, owned.Finding{Verdict: owned.WouldCreate, Object: route.Self(), Owner: route.Owner, Note: "a value would be generated and pushed"})
	}
	for _, publication := range route.Publications {
		finding := owned.Finding{Object: publication.Ref(), Owner: route.Owner, Keys: publication.Prepared.Names}
		switch prepared := publication.Prepared; {
		case publication.Remote.Refusal != nil:
			finding = owned.Refusal(route.Owner, publication.Ref(), publication.Remote.Refusal)
		case publication.Withdraw && !prepared.KeepsValue:
			finding.Verdict = owned.WouldDelete
		case publication.Withdraw, prepared.IsSettled:
			finding.Verdict, finding.Keys = owned.WouldKeep, nil
		case publication.Adopt || len(prepared.Inherited) > 0:
			finding.Verdict, finding.Keys, finding.Note = owned.WouldAdopt, nil, "it gets a new version only if it differs from the source"
		default:
			finding.Verdict, finding.Note = owned.WouldCreate, "unless the store has this value already"
		}
		findings = append(findings, finding)
	}
	return findings
}
