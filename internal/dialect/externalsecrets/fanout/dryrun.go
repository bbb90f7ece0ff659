package fanout

import (
	"context"

	"keyward.dev/keyward/internal/kube/owned"
)

var verdicts = map[action]owned.Verdict{
	keep: owned.WouldKeep, create: owned.WouldCreate, update: owned.WouldRepair, remove: owned.WouldDelete, refuse: owned.WouldRefuse,
}

// dryRun returns the decision for each child.
func (c *controller) dryRun(ctx context.Context) (findings []owned.Finding, _ error) {
	if !c.synced.Load() {
		return nil, nil // The report already says that a CRD is missing.
	}
	for _, name := range c.memory.parents() {
		p, err := c.findParent(ctx, c.host.Views.Cached, name)
		if err != nil {
			return nil, err
		}
		if p == nil {
			continue
		}
		more, err := c.findingsOf(ctx, p)
		if err != nil {
			return nil, err
		}
		findings = append(findings, more...)
	}
	return findings, nil
}

func (c *controller) findingsOf(ctx context.Context, p *parent) (findings []owned.Finding, _ error) {
	if p.invalid != nil {
		return []owned.Finding{owned.Refusal(p.Owner, p.Self(), p.invalid)}, nil //nolint:nilerr // A refusal is a finding.
	}
	places, err := c.placesOf(ctx, p)
	if err != nil {
		return nil, err
	}
	_, childAPI := c.kinds.apis()
	for _, place := range places {
		d, err := c.decideAt(ctx, c.host.Views.Cached, p, place)
		if err != nil {
			return nil, err
		}
		finding := owned.Finding{Verdict: verdicts[d.action], Object: childAPI.Owner(place.Namespace, place.Name).Self(), Owner: p.Owner}
		if d.refusal != nil {
			finding.Note = d.refusal.Message
		}
		if d.action != ignore {
			findings = append(findings, finding)
		}
	}
	return findings, nil
}
