package model

import "slices"

// The rules here follow docs/concepts/stores.md and docs/guides/pulling.md.

// StoreAccess edits the namespaces that may use the ClusterStore.
type StoreAccess struct{ Tenants []string }

func (s StoreAccess) apply(w *World) { w.objects.storeAccess = s }

func (s StoreAccess) allows(tenant string) bool { return slices.Contains(s.Tenants, tenant) }

// Fetcher creates a ManagedSecret that pulls the property FetchedKey of a remote secret.
type Fetcher struct{ Path Path }

// FetchedKey is the one key of a fetcher's Secret and of its ledger.
const FetchedKey = "password"

func (f Fetcher) apply(w *World) { w.objects.fetchers[f.Path] = true }

// From returns the remote secret.
func (f Fetcher) From() Path { return fetchedFrom[f.Path] }

func isFetched(p Path) bool {
	owner := p.named(fetched.Name)
	return slices.Contains(Senders, p.Namespace) && (p == owner || p == Ledger(owner))
}

// claimsOfFetcher keep the last good content in the ledger, and repair the Secret from that.
func (o objects) claimsOfFetcher(target Path, secrets map[Path]set[Secret]) (claims []claim) {
	p := target.named(fetched.Name)
	if !o.fetchers[p] {
		return nil
	}
	from, secretType := Ledger(p), "Opaque"
	if target != p {
		if !o.storeAccess.allows(p.Namespace) {
			return nil
		}
		from, secretType = fetchedFrom[p], LedgerType
	}
	for _, source := range secrets[from] {
		if text, has := source.Data[FetchedKey]; has {
			claims = append(claims, claim{owner: Object{ManagedSecretKind, p}, stance: serve, secretType: secretType, data: Data{FetchedKey: text}, creates: true})
		}
	}
	return claims
}

// claimsInStore write a remote secret as a whole. One that is retained stays its delivery's, even when that has gone.
func (o objects) claimsInStore(target Path, secrets map[Path]set[Secret]) (claims []claim) {
	for _, c := range o.claimsOfDeliveries(target, secrets) {
		c.secretType, c.exclusive = RemoteType, true
		switch {
		case !o.storeAccess.allows(c.owner.Path.Namespace):
			continue
		case c.stance == withdraw:
			c.stance = gone
		case c.stance == serve:
			// The record of the owner is written first, so a crash can leave a secret that has no version.
			record := c
			record.data, record.optional, record.onlyCreates = Data{}, true, true
			claims = append(claims, record)
		}
		claims = append(claims, c)
	}
	return claims
}
