package produce

import (
	"maps"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/value"
)

// issuerOf returns the CA of a value as the draft now stands, or nil if it has none.
func (d *draft) issuerOf(v Value) (*value.Authority, error) {
	if v.IssuerValue == "" {
		return d.needs[v.Name].authority, d.needs[v.Name].err
	}
	ca := d.recipe.Values[slices.IndexFunc(d.recipe.Values, func(ca Value) bool { return ca.Name == v.IssuerValue })]
	var parts sensitive.Data
	if entry := d.book.Entries[ca.Name]; entry != nil {
		parts = entry.Current.Parts
	}
	authority, err := value.ParseAuthority(parts[value.PartCertificate], parts[value.PartPrivateKey], d.bundleOf(ca))
	if err != nil {
		return nil, problem.Stall(problem.InvalidIssuer, "value %s cannot sign value %s: %v; rotate %s", ca.Name, v.Name, err, ca.Name)
	}
	return authority, nil
}

// withBundle adds to a certificate the roots that verify it.
func (d *draft) withBundle(v Value, parts sensitive.Data) sensitive.Data {
	if _, isCertificate := parts[value.PartCertificate]; !isCertificate {
		return parts
	}
	parts = maps.Clone(parts)
	parts[value.PartBundle] = d.bundleOf(v)
	return parts
}

// bundleOf is the issuer's bundle. A root's own has its former certificates too,
// until they expire or their overlap ends, so that what they signed stays trusted.
func (d *draft) bundleOf(v Value) sensitive.Value {
	if i := slices.IndexFunc(d.recipe.Values, func(ca Value) bool { return ca.Name == v.IssuerValue }); i >= 0 {
		return d.bundleOf(d.recipe.Values[i])
	}
	if authority := d.needs[v.Name].authority; authority != nil {
		return authority.Bundle
	}
	entry := d.book.Entries[v.Name]
	if entry == nil {
		return sensitive.Value{}
	}
	if v.IssuerSecret != nil {
		return entry.Current.Parts[value.PartBundle] // as it last was
	}
	var former []sensitive.Value
	successor := entry.Current
	for _, version := range entry.History {
		if v.UntilRolledOut && hasRolledOut(successor) {
			break // Everything has the successor, so nothing needs a root from before it.
		}
		if end := successor.Since.Add(v.KeepPrevious); v.KeepPrevious == 0 || d.now.Before(end) {
			former = append(former, version.Parts[value.PartCertificate])
			d.wakeAt(end)
		}
		successor = version
	}
	bundle, until := value.Bundle(d.now, entry.Current.Parts[value.PartCertificate], former)
	d.wakeAt(until)
	return bundle
}
