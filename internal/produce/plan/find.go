package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

// Find makes one value of all the secrets that a search finds. Each gives a part of its own name.
type Find struct {
	pool.Search
	// TrimPrefix is cut from each name before it is renamed.
	TrimPrefix string
	// EachProperty has each secret give a part for each of its properties instead, named as in "secret/property".
	EachProperty bool
}

// source names what the pull reads among the Secret's sources. A search that takes all below its
// prefix ends in *, so that publishing the Secret there is refused as a cycle.
func (p *Pull) source() kube.Ref {
	ref := p.Remote.Ref()
	switch {
	case p.Find == nil:
	case p.Find.Pattern == nil && len(p.Find.Tags) == 0:
		ref.Name += "*"
	default:
		ref.Name += "* (some)"
	}
	return ref
}

// described names what the pull reads, for a message.
func (p *Pull) described() string {
	if p.Find == nil {
		return p.Remote.String()
	}
	return fmt.Sprintf("the secrets under %q in %s", p.Remote.Key, p.Remote.Store)
}

// readMatches returns what a search has found. A listing can lag, so a secret that
// the value has is not dropped, or set back, on the word of one listing.
func (in *Inputs) readMatches(pull *Pull) pool.Reading {
	found := in.readWhenDue(pull)
	if !hasSucceeded(found) {
		return found
	}
	if len(found.Matches) == 0 {
		return noMatches(pull)
	}
	last := in.reads[pull.id()]
	versions := make(map[string]store.Version, len(found.Matches))
	for _, match := range found.Matches {
		versions[match.Name] = match.Version
	}
	// A secret that has lost a tag can still be read, so only later listings can show that.
	hasTags := len(pull.Find.Tags) > 0
	for _, name := range slices.Sorted(maps.Keys(last.Matches)) {
		one := &Pull{Remote: pull.Find.Secret(pull.Remote, name), Interval: pull.Interval}
		taken := ledger.RemoteVersion{Number: last.Matches[name].Number, Created: last.Matches[name].Created, StoreSpec: last.StoreSpec}
		version, isListed := versions[name]
		switch {
		case isListed && !one.wentBackwards(pool.Reading{Known: true, Version: version}, taken):
			continue
		case !isListed && hasTags && found.OmissionsConfirmed:
			continue
		case !isListed && hasTags:
			in.readRemote(pull.request(min(pull.Interval, store.MaxLag)))
		}

		switch reading := in.readOnwardFrom(one, taken); {
		case reading.Pending:
			found.Pending = true
		case reading.Absent || reading.Unreadable:
			delete(versions, name)
		case reading.Problem != nil:
			found.Problem = cmp.Or(found.Problem, reading.Problem)
		default:
			versions[name] = reading.Version
		}
	}
	if len(versions) == 0 {
		return noMatches(pull)
	}
	found.Matches = nil
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		found.Matches = append(found.Matches, pool.Match{Name: name, Version: versions[name]})
	}
	return found
}

// noMatches is a failure, because a wrong prefix or a lost right can look the same, and must not empty the Secret.
func noMatches(pull *Pull) pool.Reading {
	return pool.Reading{Problem: problem.Wait(problem.InputMissing, "none of %s matches and can be read; create one, or correct the search", pull.described())}
}
