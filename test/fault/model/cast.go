package model

import "slices"

// The two tenants. Home has most of the sources, and Rival competes for the names of their copies.
const (
	Home  = "data"
	Rival = "rival"
)

// The names of Secrets that are not called after their source.
const (
	alias   = "alias"
	pulled  = "pulled"
	mirror  = "mirror"
	relayed = "relayed"
)

// The cast is small, so that steps often meet on one object.
var (
	// Senders are the tenants' namespaces.
	Senders = []string{Home, Rival}
	// Receivers are the hub's other namespaces.
	Receivers = []string{"team-a", "team-b", "shop"}
	// MemberNamespaces have the names of two of the hub's, so that a mix-up of the clusters shows.
	MemberNamespaces = []string{"team-a", "shop"}
	// MemberCluster is the object that registers the member.
	MemberCluster = Object{MemberClusterKind, Path{Name: "member"}}

	// Managed is the ManagedSecret, and its Secret.
	Managed = at(Home, "managed")
	// Password is secretgen's Password, and its Secret.
	Password = at(Home, "password")
	// Generators are those two.
	Generators = []Path{Managed, Password}

	handMade = []Path{at(Home, "db"), at(Home, "api")}
	sources  = slices.Concat(Generators, handMade)
	// configMap has the name of a Secret, so that a mix-up of the kinds shows.
	configMap     = Path{Namespace: Home, Name: "db", IsConfigMap: true}
	rivalSource   = at(Rival, "db")
	editedSources = slices.Concat(handMade, []Path{configMap, rivalSource})

	// A person writes inbox, and both tenants publish to outbox and spare.
	inbox, outbox, spare = Path{Site: Store, Name: "inbox"}, Path{Site: Store, Name: "outbox"}, Path{Site: Store, Name: "spare"}
	// Remotes are the secrets in the store.
	Remotes = []Path{inbox, outbox, spare}
	// fetched follows inbox. The rival's follows outbox, and so gets whatever is published there.
	fetched, rivalFetched = at(Home, "fetched"), at(Rival, "fetched")
	fetchedFrom           = map[Path]Path{fetched: inbox, rivalFetched: outbox}

	// relay delivers a copy onwards.
	relay = at("team-a", "relay")
	// The tenants' deliveries have the same names, so that only the namespace tells them apart.
	deliveriesTo = map[Site][]Path{
		Hub:    {at(Home, "first"), at(Home, "second"), at(Rival, "first"), relay},
		Member: {at(Home, "abroad"), at(Rival, "abroad")},
		Store:  {at(Home, "publish"), at(Rival, "publish")},
	}

	memberCopies = slices.Concat(
		received(Path{Site: Member}, MemberNamespaces, "db", alias),
		received(Path{Site: Member, IsConfigMap: true}, MemberNamespaces, "db", alias),
	)
	copies = slices.Concat(
		received(Path{}, Receivers, "managed", "password", "db", "api", alias, pulled, mirror, relayed),
		received(Path{IsConfigMap: true}, Receivers, "db", alias),
		memberCopies,
	)
	// paths has every Secret that there can be but the generators' ledgers, each after its sources.
	paths = slices.Concat(
		Generators, editedSources, []Path{inbox, Ledger(fetched), fetched},
		copies, []Path{outbox, spare, Ledger(rivalFetched), rivalFetched},
	)
)

// received returns a path of the given site and kind for each name in each namespace.
func received(like Path, namespaces []string, names ...string) (all []Path) {
	for _, name := range names {
		for _, like.Namespace = range namespaces {
			all = append(all, like.named(name))
		}
	}
	return all
}

// Ledger returns where the values of a generator or a fetcher are stored.
func Ledger(owner Path) Path {
	if owner == Password {
		return owner.named(owner.Name + ".password.ledger")
	}
	return owner.named(owner.Name + ".managedsecret.ledger")
}

// Site is where the delivery sends its source.
func (d Delivery) Site() Site {
	for site, all := range deliveriesTo {
		if slices.Contains(all, d.Path) {
			return site
		}
	}
	return Hub
}
