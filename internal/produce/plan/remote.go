package plan

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

const (
	// olderReadsTolerated is how many reads in a row may give an older version before that is reported.
	olderReadsTolerated = 3
	// olderRecheck is how soon such a store is then asked again.
	olderRecheck = 30 * time.Second
)

// Pull says what to read from a store, and how often.
type Pull struct {
	Remote  pool.RemoteSecret
	Version string
	// Metadata reads the secret's tags in place of its value. Only a Fetched value can ask for that.
	Metadata bool
	Interval time.Duration
	// Property takes one property of a JSON object. All says that the value has named
	// parts: the secrets that Find finds, or else each property.
	Property string
	All      bool
	// Find, unless nil, reads many secrets, whose keys begin with Remote.Key. It needs All.
	Find *Find
	// Renames changes the names of the parts, and Decoding their content, or that of a value with no parts.
	Renames  []Rename
	Decoding Decoding
}

// pullOf returns what a value reads from a store, or nil.
func pullOf(v Value) *Pull {
	if pulled, ok := v.(*Pulled); ok {
		return &pulled.Pull
	}
	if generated := AsGenerated(v); generated != nil {
		return generated.Shared
	}
	return nil
}

// id names what is pulled in the ledger, so that the content of one remote secret is never taken for another's.
func (p *Pull) id() string {
	text := fmt.Appendf(nil, "%q %q %q %t", p.Remote.String(), p.Version, p.Property, p.All)
	// The first release had only the fields above, and its ids must stay as they are.
	if p.Find != nil {
		text = fmt.Appendf(text, " find %s %q %t", p.Find.String(), p.Find.TrimPrefix, p.Find.EachProperty)
	}
	for _, rename := range p.Renames {
		text = fmt.Appendf(text, " rename %q %q", rename.From.String(), rename.To)
	}
	if p.Decoding != "" {
		text = fmt.Appendf(text, " decode %s", p.Decoding)
	}
	if p.Metadata {
		text = append(text, " metadata"...)
	}
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:12])
}

// request asks for what the pull reads, at some interval.
func (p *Pull) request(interval time.Duration) ReadRemote {
	request := ReadRemote{Remote: p.Remote, Version: p.Version, Metadata: p.Metadata, Interval: interval}
	if p.Find != nil {
		request.Search = &p.Find.Search
	}
	return request
}

// FirstReads returns what a recipe that has no ledger, or whose sync is due, will ask of stores.
func (r *Recipe) FirstReads() (requests []ReadRemote) {
	for _, v := range r.Fetched() {
		if r.Sync.Due != "" && r.Sync.Fault == nil && r.Invalid == nil && v.Remote.Refusal == nil {
			requests = append(requests, v.Request())
		}
	}
	for _, v := range r.Values {
		if pull := pullOf(v); pull != nil && pull.Remote.Refusal == nil {
			requests = append(requests, pull.request(pull.Interval))
		}
	}
	return requests
}

// readPull returns what is known of a remote secret. It never gives an older version than was taken before.
func (in *Inputs) readPull(pull *Pull) pool.Reading {
	in.addSource(pull.source())
	if pull.Remote.Refusal != nil {
		return pool.Reading{Problem: pull.Remote.Refusal}
	}
	if pull.Find != nil {
		return in.readMatches(pull)
	}
	return in.readOnwardFrom(pull, in.remoteVersions[pull.id()])
}

// readOnwardFrom reads one remote secret, and refuses a version that is older than taken.
func (in *Inputs) readOnwardFrom(pull *Pull, taken ledger.RemoteVersion) pool.Reading {
	reading := in.readWhenDue(pull)
	if pull.wentBackwards(reading, taken) {
		return in.refuseOlder(pull, reading, taken)
	}
	return reading
}

// readWhenDue lets the pool put off its first read, if the ledger's content may stand in until then.
func (in *Inputs) readWhenDue(pull *Pull) pool.Reading {
	request := pull.request(pull.Interval)
	request.HeldSince = in.heldSince[pull]
	return in.readRemote(request)
}

// readRemote does not block other requests, so that all of a recipe's stores are asked in one round.
func (in *Inputs) readRemote(request ReadRemote) pool.Reading {
	reading, answered := in.snapshot.Answers.Readings[request.Key()]
	if answered {
		return reading
	}
	if !in.blocked {
		in.requests = append(in.requests, request)
	}
	return pool.Reading{Pending: true}
}

func hasSucceeded(reading pool.Reading) bool {
	return reading.Known && !reading.Pending && reading.Problem == nil
}

// wentBackwards reports whether the store's current version has a lower number than the one that was taken from it.
func (p *Pull) wentBackwards(reading pool.Reading, taken ledger.RemoteVersion) bool {
	followsCurrent := p.Version == "" || p.Version == "latest"
	if !hasSucceeded(reading) || !followsCurrent || taken.StoreSpec != p.Remote.StoreSpec {
		return false
	}
	return 0 < reading.Version.Number && reading.Version.Number < taken.Number
}

// refuseOlder keeps a replica that is behind from moving a value backwards. Only a
// remote secret that was deleted and created again may count from 1 again.
func (in *Inputs) refuseOlder(pull *Pull, reading pool.Reading, taken ledger.RemoteVersion) pool.Reading {
	created := reading.Version.Created
	takenIsInFuture := taken.Created.After(in.snapshot.Now.Add(clockTolerance))
	if created.IsZero() || taken.Created.IsZero() || takenIsInFuture {
		// With no times to go by, it is the same remote secret if it still has the version that was taken.
		byNumber := in.readRemote(ReadRemote{Remote: pull.Remote, Version: strconv.FormatInt(taken.Number, 10), Interval: min(pull.Interval, olderRecheck)})
		if byNumber.Pending {
			return byNumber
		}
		if byNumber.Absent {
			return reading
		}
	} else if created.After(taken.Created) {
		return reading
	}

	if reading.Repeats < olderReadsTolerated {
		in.readRemote(pull.request(0)) // With no interval, the store is read again at once.
		return pool.Reading{Pending: true}
	}
	in.readRemote(pull.request(olderRecheck))
	return pool.Reading{Problem: problem.Wait(problem.Stale,
		"%s gives version %d as the current one, after version %d; let its replicas catch up, or if it was restored, write a new version there",
		pull.Remote, reading.Version.Number, taken.Number)}
}

// recordRemoteVersion notes in the ledger which version a value has been taken from.
func (d *Draft) recordRemoteVersion(pull *Pull, version store.Version) {
	id := pull.id()
	if version.Number == 0 {
		delete(d.Ledger.RemoteVersions, id)
		return
	}
	recorded := d.Ledger.RemoteVersions[id]
	isRecorded := version.Number == recorded.Number && pull.Remote.StoreSpec == recorded.StoreSpec
	if isRecorded && !version.Created.After(recorded.Created) {
		return
	}
	d.remoteChanged = true
	if d.Ledger.RemoteVersions == nil {
		d.Ledger.RemoteVersions = map[string]ledger.RemoteVersion{}
	}
	d.Ledger.RemoteVersions[id] = ledger.RemoteVersion{Number: version.Number, Created: version.Created.UTC(), StoreSpec: pull.Remote.StoreSpec}
}
