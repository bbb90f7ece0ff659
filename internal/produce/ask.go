package produce

import (
	"strconv"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/store/pool"
)

const (
	// olderReadsTolerated is how many reads in a row may give an older version before that is reported.
	olderReadsTolerated = 3
	// olderRecheck is how soon such a store is then asked again.
	olderRecheck = 30 * time.Second
)

func readerUser(owner owned.Owner) pool.User {
	return pool.User{Namespace: owner.Namespace, Name: owner.Kind + "/" + owner.Name}
}

// ask returns what is known of a value's secret, and has the owner woken when that may have changed.
func (p *pass) ask(v Value) pool.Reading {
	pull := v.Pull
	p.addSource(pull.Remote.Ref())
	if pull.Remote.Refusal != nil {
		return pool.Reading{Problem: pull.Remote.Refusal}
	}
	reading := p.get(pull.Remote, pull.Version, pull.Interval)
	if taken := p.book.RemoteVersions[pull.id()]; pull.hasLowerNumber(reading, taken) {
		return p.refuseOlder(pull, reading, taken)
	}
	return reading
}

func (p *pass) get(place pool.RemoteSecret, version string, interval time.Duration) pool.Reading {
	p.asked.Insert(place.Question(version))
	reading := p.Reader.Get(place, version, interval, readerUser(p.recipe.Owner), p.refresh)
	p.wakeAt(reading.Again)
	return reading
}

// hasLowerNumber reports whether the store gives a lower version as the current one than has been taken from it.
func (p *Pull) hasLowerNumber(reading pool.Reading, taken ledger.RemoteVersion) bool {
	answered := reading.Known && !reading.Pending && reading.Problem == nil
	followsCurrent := p.Version == "" || p.Version == "latest"
	return answered && followsCurrent && taken.StoreSpec == p.Remote.StoreSpec && 0 < reading.Version.Number && reading.Version.Number < taken.Number
}

// refuseOlder keeps a value from moving backwards, as a replica of its store that is
// behind would have it. Only a secret that was deleted and made again may count from 1 again.
func (p *pass) refuseOlder(pull *Pull, reading pool.Reading, taken ledger.RemoteVersion) pool.Reading {
	created := reading.Version.Created
	if created.IsZero() || taken.Created.IsZero() || taken.Created.After(p.now.Add(clockTolerance)) {
		// With no times to go by, the secret is the same one if it still has the version that was taken.
		byNumber := p.get(pull.Remote, strconv.FormatInt(taken.Number, 10), min(pull.Interval, olderRecheck))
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
		p.get(pull.Remote, pull.Version, 0)
		return pool.Reading{Pending: true}
	}
	p.get(pull.Remote, pull.Version, olderRecheck)
	return pool.Reading{Problem: problem.Wait(problem.Stale,
		"%s gives version %d as the current one, after version %d; let its replicas catch up, or if it was restored, write a new version there",
		pull.Remote, reading.Version.Number, taken.Number)}
}

// noteRemoteVersion records which version of its store a value has been taken from.
func (d *draft) noteRemoteVersion(v Value) {
	version, id := d.needs[v.Name].reading.Version, v.Pull.id()
	recorded := d.book.RemoteVersions[id]
	switch {
	case version.Number == 0:
		delete(d.book.RemoteVersions, id)
	case version.Number != recorded.Number || version.Created.After(recorded.Created) || v.Pull.Remote.StoreSpec != recorded.StoreSpec:
		if d.book.RemoteVersions == nil {
			d.book.RemoteVersions = map[string]ledger.RemoteVersion{}
		}
		d.book.RemoteVersions[id] = ledger.RemoteVersion{Number: version.Number, Created: version.Created.UTC(), StoreSpec: v.Pull.Remote.StoreSpec}
	}
}
