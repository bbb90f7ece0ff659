package store

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/reserved"
)

// A tenant chooses what its own store answers, so a listing has to end.
const (
	// MaxMatches is the most secrets that one query may find.
	MaxMatches = 1000
	// maxListed is the most names that it may look at, and maxListCalls the most calls that it may take.
	maxListed    = 50_000
	maxListCalls = 2500
	// maxListedKey is longer than any service lets a name be.
	maxListedKey = 2048
)

// Query says which secrets to find. A secret must meet all of it.
type Query struct {
	// Prefix is what a key begins with. It need not end at a folder's boundary.
	Prefix string
	// MatchesKey, unless nil, tests the whole key.
	MatchesKey func(key string) bool
	// Tags are the tags, labels or custom metadata that a secret has, with these exact values.
	Tags map[string]string
}

// Listing collects the answer to a Query. It applies the query and the limits, so a
// Lister need not trust its service's filters or paging.
type Listing struct {
	Query
	calls, listed int
	matches       sets.Set[string]
}

// List returns the keys of all secrets that meet the query, in order. It never returns only some of them.
func List(ctx context.Context, c Client, query Query) ([]string, error) {
	lister, canList := c.(Lister)
	if !canList {
		return nil, problem.Stall(problem.InvalidSpec, "this kind of store cannot list its secrets; name each key")
	}
	listing := &Listing{Query: query, matches: sets.New[string]()}
	if err := lister.List(ctx, listing); err != nil {
		return nil, err
	}
	return sets.List(listing.matches), nil
}

// CountCall comes before each call that a Lister makes. It fails once there have been too many.
func (l *Listing) CountCall() error {
	l.calls++
	if l.calls > maxListCalls {
		return problem.Stall(problem.TooLarge, "the listing has not ended after %d calls; narrow it with a longer prefix", maxListCalls)
	}
	return nil
}

// WantsKey reports whether a secret's key meets the query. It saves a Lister a call for the tags of one that does not.
// No query finds a backup or a journal.
func (l *Listing) WantsKey(key string) bool {
	if reserved.IsName(key) || reserved.IsJournal(key) {
		return false
	}
	return strings.HasPrefix(key, l.Prefix) && (l.MatchesKey == nil || l.MatchesKey(key))
}

// Add takes a secret if it meets the query. key is as Read takes it. tags may be nil if the query has none.
func (l *Listing) Add(key string, tags map[string]string) error {
	l.listed++
	switch {
	case l.listed > maxListed:
		return problem.Stall(problem.TooLarge, "the listing has more than %d names; narrow it with a longer prefix", maxListed)
	case len(key) > maxListedKey:
		return problem.Stall(problem.TooLarge, "the listing has a name of more than %d bytes", maxListedKey)
	case !l.WantsKey(key) || !l.wantsTags(tags):
		return nil
	}
	l.matches.Insert(key)
	if len(l.matches) > MaxMatches {
		return problem.Stall(problem.TooLarge, "more than %d secrets match; narrow the search", MaxMatches)
	}
	return nil
}

func (l *Listing) wantsTags(tags map[string]string) bool {
	for name, wanted := range l.Tags {
		if value, isSet := tags[name]; !isSet || value != wanted {
			return false
		}
	}
	return true
}
