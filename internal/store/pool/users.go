package pool

import "keyward.dev/keyward/internal/kube/owned"

// RegisterUsers says how to have an owner of api translated again when a store that it uses has
// changed. refresh must not block. Call it while a dialect is installed.
func (p *Pool) RegisterUsers(api owned.API, refresh func(owned.Owner)) { p.refreshers[api] = refresh }

// AddUser has user refreshed whenever one of the stores, or a credential of it, changes, and when
// the store recovers. The stores need not exist. To miss no change, call it before reading them.
func (p *Pool) AddUser(user owned.Owner, stores ...Store) { p.users.Add(user, stores...) }

// ForgetUser is for a user that has gone.
func (p *Pool) ForgetUser(user owned.Owner) {
	used := p.users.Dependencies(user)
	p.users.Forget(user)
	p.recheckUnused(used)
}

// RefreshUsersIn refreshes the users that a store has in one namespace, whose right to it may have changed.
func (p *Pool) RefreshUsersIn(namespace string, id Store) {
	for _, user := range p.users.Dependents(id) {
		if user.Namespace == namespace {
			p.refreshers[user.API](user)
		}
	}
}

// RefreshUsers refreshes all who were added as users of id.
func (p *Pool) RefreshUsers(id Store) {
	for _, user := range p.users.Dependents(id) {
		p.refreshers[user.API](user)
	}
}
