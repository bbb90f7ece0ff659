package pool

// These limits hold for each queue whose jobs call stores.
const (
	// Workers is enough for many stores to hang at once.
	Workers = 256
	// CallsPerStore is how many calls one queue has under way to one store.
	CallsPerStore = 4
	// CallsPerTenant keeps a namespace from taking every worker by making many stores.
	CallsPerTenant = 8
)

// tenantFor returns the queue's tenant, and so the share of the workers from which a namespace's calls to the store are made.
// All of a namespace's own stores have one share, since it can make any number of them. It has
// another for each cluster-wide store, so that one of those that hangs does not hold up the rest.
func (s Store) tenantFor(namespace string) string {
	if s.isClusterWide() {
		return namespace + " at " + s.String()
	}
	return s.Namespace
}
