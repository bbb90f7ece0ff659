package restore

import (
	"maps"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/ledger"
)

// merge returns the live ledger with the named values of the saved one. It keeps the live ID and counts on from the live
// edition and revisions. So the controller takes it for the next state of the ledger that it remembers, and publishes it.
func (c comparison) merge(names []string, states map[string]state) *ledger.Ledger {
	merged := c.live.Clone()
	merged.Edition++
	if c.isSameLedger() {
		// It goes no further than that, or it could overtake a still newer state that the controller remembers.
		merged.Edition = max(merged.Edition, c.saved.Edition)
		merged.Serial = max(merged.Serial, c.saved.Serial)
	}
	takesContent := slices.Contains(names, wholeContent)
	for name, saved := range c.saved.Entries {
		isRetired := !saved.Retired.IsZero() && merged.Entries[name] == nil && !c.hasLaterPurge()
		isFormerOfOpaque := takesContent && c.saved.IsOpaque()
		isOfEditedSecret := takesContent && c.live.IsOpaque()
		if slices.Contains(names, name) || isRetired || isFormerOfOpaque || isOfEditedSecret {
			merged.Replace(name, c.stack(saved, c.live.Entries[name], states[name] == older))
			c.takeAccount(merged, name)
		}
	}
	c.repeatPurge(merged)
	merged.TakeHints(c.saved)
	for _, answer := range c.saved.Answers {
		if _, isKnown := merged.Answered(answer.Token); !isKnown {
			merged.Answers = append(merged.Answers, answer)
		}
	}

	// Salted results are named under the key, so with both a hash or a random text comes out as it was.
	if !merged.Key.Equal(c.saved.Key) {
		merged.Key = c.saved.Key
		merged.Salted = nil
	}
	merged.Salted = joined(merged.Salted, c.saved.Salted)
	if c.saved.Verbatim != nil {
		merged.Verbatim = c.saved.Verbatim
	}
	c.mergeSynced(merged, takesContent)
	return merged
}

// takeAccount leaves a live record as it is. From that the controller sees which
// login the server has now, and sets the restored one beside it before publishing that.
func (c comparison) takeAccount(merged *ledger.Ledger, name string) {
	live, saved := merged.Account(name), c.saved.Account(name)
	if !live.Current.IsZero() || saved.Current.IsZero() {
		return
	}
	// The server may have been given first logins that were never published.
	for _, login := range append(live.Retiring, live.Next.Login) {
		saved.Retire(login)
	}
	merged.PutAccount(name, saved)
}

// stack puts the saved versions on top of the live ones that they displace. Something may have
// been set up with one of those meanwhile, so they stay where a rollback can reach them.
func (c comparison) stack(saved, live *ledger.Entry, liveIsOlder bool) *ledger.Entry {
	displaced := slices.DeleteFunc(versionsOf(live), func(v ledger.Version) bool {
		isBeforeSaved := c.isSameLedger() && !v.Since.After(saved.Current.Since) && (liveIsOlder || v.Revision < oldestOf(saved).Revision)
		return hasValue(saved, v) || isBeforeSaved
	})
	versions := versionsOf(saved)
	if len(displaced) > 0 {
		versions = versions[:min(len(versions), ledger.MaxHistory)]
		// An overlap publishes the version below, which must not be a displaced one.
		versions[len(versions)-1].OverlapFrom = time.Time{}
		keepTrusted(&versions[0], displaced[0])
	}
	// The owner's status shows the live revision, and the controller publishes nothing that is below it.
	if len(displaced) > 0 || live != nil && saved.Current.Revision <= live.Current.Revision {
		for i := range versions {
			versions[i].Revision += c.live.Revision()
		}
	}
	versions[0].Origin = restoredOrigin(versions[0].Origin, c.now)
	versions = append(versions, displaced...)
	return &ledger.Entry{Current: versions[0], History: versions[1:min(len(versions), ledger.MaxHistory+1)], Retired: saved.Retired}
}

// restoredOrigin keeps the request that first brought a version, beside the restore that brings it back.
func restoredOrigin(first ledger.Origin, now time.Time) ledger.Origin {
	return ledger.Origin{Cause: ledger.ByRestore, Detail: "from a backup file", Request: first.Request, Reason: first.Reason, At: ledger.Stamp(now)}
}

// repeatPurge forgets the retired values that a purge has removed, which the live ledger has missed.
func (c comparison) repeatPurge(merged *ledger.Ledger) {
	if !c.isSameLedger() || c.saved.PurgedEdition <= c.live.PurgedEdition {
		return
	}
	merged.PurgedEdition = c.saved.PurgedEdition
	maps.DeleteFunc(merged.Entries, func(name string, entry *ledger.Entry) bool {
		return !entry.Retired.IsZero() && c.saved.Entries[name] == nil
	})
}

// mergeSynced has the content of a Secret that changes only in syncs follow the merged values.
func (c comparison) mergeSynced(merged *ledger.Ledger, takesContent bool) {
	if c.saved.Synced == nil {
		return
	}
	needsFilesContent := takesContent && c.hasValuesOnlyInContent()
	if c.live.Synced != nil && !needsFilesContent {
		// The saved content has remote values that may be out of date, so a sync makes it anew.
		synced := *c.live.Synced
		synced.Unverified = true
		merged.Synced = &synced
		return
	}
	synced := *c.saved.Synced
	if c.live.Synced != nil {
		// Other tokens than those that the owner has now would ask for new values.
		synced.Rotations = c.live.Synced.Rotations
		synced.Refreshes = c.live.Synced.Refreshes
	}
	merged.Synced = &synced
	merged.PulledChanges++
	for _, name := range c.unreadValues() {
		if displaced := merged.Entries[name]; displaced != nil {
			merged.Entries[displacedPrefix+name] = displaced
			delete(merged.Entries, name)
		}
	}
}

// displacedPrefix begins the name under which a live value is kept, when the saved one is only in the content.
const displacedPrefix = "displaced-"

func joined(below, above sensitive.Data) sensitive.Data {
	all := sensitive.Data{}
	maps.Copy(all, below)
	maps.Copy(all, above)
	return all
}
