package pool

import "time"

// Request is what one user wants of the Reader.
type Request struct {
	Remote RemoteSecret
	// Version is empty for the current one.
	Version string
	// Metadata asks for the secret's store.Description in place of its value. It does not go with Search.
	Metadata bool
	// Search, unless nil, asks for the secrets whose keys begin with Remote.Key, in place of that one key.
	Search *Search
	// Interval is the longest time from one read to the next. With none, every Get starts a read.
	Interval time.Duration
	// HeldSince, unless zero, says that the user still has what an earlier process read at that time,
	// with the store's present settings. The first read then waits until it is due.
	HeldSince time.Time
	// After, unless zero, is a moment before which the read must not have begun.
	After Moment
	// Since, unless zero, is for a user with a schedule of its own. A read that ended before then is no
	// answer, unless it succeeded at most MaxAge before. The next is due one Interval after the last.
	Since  time.Time
	MaxAge time.Duration
}

// Moment is a point in the order of one Reader's reads. Unlike a time, it does not depend on a clock.
type Moment uint64

// Question is what users share reads of: one version of one key, its metadata, or one search.
type Question struct {
	store                Store
	key, version, search string
	metadata             bool
}

// Question is the part of the request that says what to read.
func (r Request) Question() Question {
	return Question{store: r.Remote.Store, key: r.Remote.Key, version: r.Version, search: r.Search.String(), metadata: r.Metadata}
}

// Question asks for a version of the remote secret.
func (r RemoteSecret) Question(version string) Question {
	return Request{Remote: r, Version: version}.Question()
}

func (q Question) isSearch() bool { return q.search != "" }

// User is an object that reads remote secrets.
type User struct{ Namespace, Name string }
