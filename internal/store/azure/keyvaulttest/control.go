package keyvaulttest

import (
	"maps"
	"strings"
)

// Put adds a version as someone else would, and returns its ID.
func (v *Vault) Put(name string, version Version) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.add(name, version).current().ID
}

// Edit changes the current version of a secret that exists.
func (v *Vault) Edit(name string, edit func(*Version)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	edit(v.secrets[strings.ToLower(name)].current())
}

// Versions returns those of a secret, deleted or not, from the oldest on.
func (v *Vault) Versions(name string) (versions []Version) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if s := v.secrets[strings.ToLower(name)]; s != nil {
		for _, version := range s.versions {
			copied := *version
			copied.Tags = maps.Clone(version.Tags)
			versions = append(versions, copied)
		}
	}
	return versions
}

// SoftDelete deletes a secret that exists, as someone else would.
func (v *Vault) SoftDelete(name string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.secrets[strings.ToLower(name)].phase = deleted
}

// Limit leaves a client only these permissions.
func (v *Vault) Limit(clientID string, permissions ...Permission) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.limited[clientID] = permissions
}

// SlowDown makes each deletion and recovery last until Finish.
func (v *Vault) SlowDown() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.slow = true
}

// Finish ends the deletions and recoveries that are under way.
func (v *Vault) Finish() {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, s := range v.secrets {
		s.finish()
	}
}
