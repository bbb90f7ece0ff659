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
	Remote   pool.RemoteSecret
	Version  string
	Interval time.Duration
	// Property takes one property of a JSON object, and All takes each of them.
	Property string
	All      bool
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
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %t", p.Remote.String(), p.Version, p.Property, p.All))
	return fmt.Sprintf("%x", sum[:12])
}

// readPull returns what is known of a remote secret. It never gives an older version than was taken before.
func (in *Inputs) readPull(pull *Pull) pool.Reading {
	in.addSource(pull.Remote.Ref())
	if pull.Remote.Refusal != nil {
		return pool.Reading{Problem: pull.Remote.Refusal}
	}
	reading := in.readRemote(ReadRemote{pull.Remote, pull.Version, pull.Interval})
	if taken := in.remoteVersions[pull.id()]; pull.wentBackwards(reading, taken) {
		return in.refuseOlder(pull, reading, taken)
	}
	return reading
}

// readRemote does not block other requests, so that all of a recipe's stores are asked in one round.
func (in *Inputs) readRemote(request ReadRemote) pool.Reading {
	reading, answered := in.snapshot.Answers.Readings[request.Key()]
	if answered {
		in.wake = sooner(in.wake, reading.Again, in.snapshot.Now)
		return reading
	}
	if !in.blocked {
		in.requests = append(in.requests, request)
	}
	return pool.Reading{Pending: true}
}

// wentBackwards reports whether the store's current version has a lower number than the one that was taken from it.
func (p *Pull) wentBackwards(reading pool.Reading, taken ledger.RemoteVersion) bool {
	answered := reading.Known && !reading.Pending && reading.Problem == nil
	followsCurrent := p.Version == "" || p.Version == "latest"
	if !answered || !followsCurrent || taken.StoreSpec != p.Remote.StoreSpec {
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
		byNumber := in.readRemote(ReadRemote{pull.Remote, strconv.FormatInt(taken.Number, 10), min(pull.Interval, olderRecheck)})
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
		in.readRemote(ReadRemote{pull.Remote, pull.Version, 0}) // With no interval, the store is read again at once.
		return pool.Reading{Pending: true}
	}
	in.readRemote(ReadRemote{pull.Remote, pull.Version, olderRecheck})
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
	if d.Ledger.RemoteVersions == nil {
		d.Ledger.RemoteVersions = map[string]ledger.RemoteVersion{}
	}
	d.Ledger.RemoteVersions[id] = ledger.RemoteVersion{Number: version.Number, Created: version.Created.UTC(), StoreSpec: pull.Remote.StoreSpec}
}
