package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

const (
	remoteKind = pool.Kind
	// fetchInterval is the longest that a sync which keeps failing waits for its next read. The engine begins with less.
	fetchInterval = time.Minute
	// maxFetchedBytes bounds the memory of one sync. A template may use only a small part of what is read.
	maxFetchedBytes = 8 * corev1.MaxSecretSize
)

// Fetched returns the values that a sync reads.
func (r *Recipe) Fetched() (all []*Fetched) {
	for _, v := range r.Values {
		if fetched, isFetched := v.(*Fetched); isFetched {
			all = append(all, fetched)
		}
	}
	return all
}

// Request is what a sync asks of the value's store.
func (v *Fetched) Request() ReadRemote { return v.request(fetchInterval) }

// read takes a listing at its word, because the next one may be a long way off.
func (v *Fetched) read(in *Inputs) pool.Reading {
	switch {
	case v.Remote.Refusal != nil:
		return pool.Reading{Problem: v.Remote.Refusal}
	case v.Find != nil:
		return in.readRemote(v.Request())
	}
	pull := v.Pull
	pull.Interval = fetchInterval
	return in.readOnwardFrom(&pull, in.remoteVersions[pull.id()])
}

// fetch reads every remote value into the record. It waits for all of them, so that each attempt reports the same failure.
func (d *Draft) fetch() error {
	values := d.Recipe.Fetched()
	readings := make([]pool.Reading, len(values))
	for i, v := range values {
		readings[i] = v.read(d.inputs)
	}
	if slices.ContainsFunc(readings, func(reading pool.Reading) bool { return reading.Pending }) {
		return ErrStorePending
	}

	read, size := make(map[string]sensitive.Data, len(values)), 0
	var missing []string
	inSpec := sets.New[string]()
	for i, v := range values {
		inSpec.Insert(v.id())
		parts, err := v.Extract(readings[i])
		switch {
		case v.Optional && errors.Is(err, store.ErrNotFound):
			missing = append(missing, v.Name())
			d.announceMissing(v)
			continue
		case err != nil:
			// It is not retried as a job, because the pool of stores repeats the read itself.
			cause := problem.From(err)
			return readFailure{problem.Wait(cause.Reason, "%v", cause)}
		}
		size += parts.Size()
		if size > maxFetchedBytes {
			return problem.Stall(problem.TooLarge, "the values from stores pass %d MiB together; read fewer or smaller ones", maxFetchedBytes>>20)
		}
		read[v.Name()] = merged(parts, nil)
		if !d.Recipe.Unpublished {
			d.recordRemoteVersion(&v.Pull, readings[i].Version)
		}
	}
	maps.DeleteFunc(d.Ledger.RemoteVersions, func(id string, _ ledger.RemoteVersion) bool { return !inSpec.Has(id) })
	d.sync.record.Read, d.sync.record.Missing = read, missing
	return nil
}

func (d *Draft) announceMissing(v *Fetched) {
	reason := d.Recipe.Policy.Events.Missing
	if reason == "" || d.Recipe.Unpublished || slices.Contains(d.sync.record.Missing, v.Name()) {
		return
	}
	if notice := event.Normal(reason, "Did not find %s, so its keys are left out", v.described()); !slices.Contains(d.notices, notice) {
		d.Announce(notice)
	}
}

// lacksFetchedValue is true after a takeover, after an edit of the spec, and if the ledger had no room for them.
func (d *Draft) lacksFetchedValue() bool {
	record := &d.sync.record
	return slices.ContainsFunc(d.Recipe.Fetched(), func(v *Fetched) bool {
		return record.Read[v.Name()] == nil && !slices.Contains(record.Missing, v.Name())
	})
}

// checkStores reports a store that cannot be used, before the next sync has to fail for it.
func (d *Draft) checkStores() error {
	if d.Recipe.Sync.Follows == FollowNothing {
		return nil
	}
	for _, v := range d.Recipe.Fetched() {
		if refusal := v.Remote.Refusal; refusal != nil && refusal.Reason != problem.Progressing {
			return readFailure{problem.Wait(refusal.Reason, "%v", refusal)}
		}
	}
	return nil
}

// storeDigests stand for the settings of the recipe's stores, and for those with their credentials. They are empty while a store cannot be used.
func (d *Draft) storeDigests() (specs, inputs string) {
	allSpecs, allInputs := sets.New[string](), sets.New[string]()
	for _, v := range d.Recipe.Fetched() {
		if v.Remote.Refusal != nil {
			return "", ""
		}
		allSpecs.Insert(fmt.Sprintf("%q %q", v.Remote.Store, v.Remote.StoreSpec))
		allInputs.Insert(fmt.Sprintf("%q %q", v.Remote.Store, v.Remote.StoreInputs))
	}
	if d.sync.layoutErr != nil {
		return "", "" // The recipe may lack some of its values.
	}
	return d.keyedDigest(strings.Join(sets.List(allSpecs), ",")), d.keyedDigest(strings.Join(sets.List(allInputs), ","))
}
