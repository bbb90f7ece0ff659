package plan

import (
	"maps"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/value"
)

// parseIssuers reads the CA in each issuer's Secret. A large one takes long, so this
// comes after all reads have been answered, and values that share an issuer share the work.
func (d *decider) parseIssuers() error {
	parsed := map[kube.Ref]Answer[*value.Authority]{}
	for name, resolved := range d.resolved {
		secret := resolved.issuerSecret
		if secret == nil {
			continue
		}
		issuer, done := parsed[secret.Ref]
		if !done {
			issuer.Value, issuer.Err = value.AuthorityIn(secret.Data)
			parsed[secret.Ref] = issuer
		}
		resolved.issuer = issuer.Value
		if issuer.Err != nil {
			resolved.Unavailable = problem.Stall(problem.InvalidIssuer, "%s cannot sign value %s: %v", secret.Ref, name, issuer.Err)
		}
		d.resolved[name] = resolved
	}
	return nil
}

// issuerValueOf returns the value of the same recipe that signs v, or nil.
func (d *Draft) issuerValueOf(v *Generated) *Generated {
	for _, candidate := range d.Recipe.Values {
		if candidate.Name() == v.IssuerValue {
			return AsGenerated(candidate)
		}
	}
	return nil
}

// issuerOf returns the CA of a value as the draft now has it, or nil if it has none.
func (d *Draft) issuerOf(v *Generated) (*value.Authority, error) {
	ca := d.issuerValueOf(v)
	if ca == nil {
		resolved := d.resolved[v.Name()]
		return resolved.issuer, resolved.Unavailable
	}
	var parts sensitive.Data
	if entry := d.Ledger.Entries[ca.Name()]; entry != nil {
		parts = versionInUse(ca, entry).Parts
	}
	authority, err := value.ParseAuthority(parts[value.PartCertificate], parts[value.PartPrivateKey], d.bundleOf(ca))
	if err != nil {
		return nil, problem.Stall(problem.InvalidIssuer, "value %s cannot sign value %s: %v; rotate %s", ca.Name(), v.Name(), err, ca.Name())
	}
	return authority, nil
}

// rememberBundle stores the issuer's bundle, so that the Secret can be rendered while the issuer's Secret is missing.
func (d *Draft) rememberBundle(v *Generated) {
	entry := d.Ledger.Entries[v.Name()]
	if entry != nil && d.resolved[v.Name()].issuer != nil && !v.isRenewedOnRequest() {
		entry.Current.Parts = d.withBundle(v, entry.Current.Parts)
	}
}

// rememberBundles is for a draft whose changes of value have failed. It still publishes the issuers' present bundles,
// and an older one must not come back when an issuer goes missing or withdraws its consent.
func (d *Draft) rememberBundles() error {
	if !d.sawEveryValue && d.inputs.snapshot.LedgerFailure == nil {
		for _, v := range d.Recipe.Generated() {
			d.rememberBundle(v)
		}
	}
	return nil
}

// withBundle adds to a certificate the roots that verify it.
func (d *Draft) withBundle(v *Generated, parts sensitive.Data) sensitive.Data {
	if _, isCertificate := parts[value.PartCertificate]; !isCertificate {
		return parts
	}
	parts = maps.Clone(parts)
	parts[value.PartBundle] = d.bundleOf(v)
	return parts
}

// bundleOf returns the roots that verify a certificate.
func (d *Draft) bundleOf(v *Generated) sensitive.Value {
	ca := d.issuerValueOf(v)
	issuer := d.resolved[v.Name()].issuer
	entry := d.Ledger.Entries[v.Name()]
	switch {
	case ca != nil:
		return d.bundleOf(ca)
	case issuer != nil:
		return issuer.Bundle
	case entry == nil:
		return sensitive.Value{}
	case v.IssuerSecret != nil:
		return entry.Current.Parts[value.PartBundle] // The issuer cannot be read, so the last bundle stays.
	case isBetweenRoots(v, entry):
		return d.bundleBetweenRoots(entry.Current)
	default:
		return d.bundleOfRoot(v, entry)
	}
}

// bundleOfRoot includes the root's former certificates until they expire or their
// overlap ends, so that what they signed stays trusted.
func (d *Draft) bundleOfRoot(v *Generated, entry *ledger.Entry) sensitive.Value {
	var former []sensitive.Value
	successor := entry.Current
	for _, version := range entry.History {
		waitsForRollouts := v.UntilRolledOut || v.Stages != nil
		if waitsForRollouts && hasRolledOut(successor) || successor.Staging.Stage == ledger.Done {
			break // Everything has the successor, so nothing needs a root from before it.
		}
		if end := successor.Since.Add(v.KeepPrevious); v.KeepPrevious == 0 || d.Now.Before(end) {
			former = append(former, version.Parts[value.PartCertificate])
			d.WakeAt(end)
		}
		successor = version
	}
	bundle, firstExpiry := value.Bundle(d.Now, entry.Current.Parts[value.PartCertificate], former)
	d.WakeAt(firstExpiry)
	return bundle
}
