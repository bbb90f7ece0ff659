package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/ledger"
)

// This file brings a ledger and its backup together. For each value the newer side wins. Where
// neither follows from the other, both stay as they are until someone chooses.

// ConflictAnnotation is on a ledger, and says which side to keep. It names the state
// of the backup that was meant, so one that is left in place decides no later conflict.
const ConflictAnnotation = kube.Domain + "backup-conflict"

// side is the ledger or the backup.
type side string

const (
	undecided   side = ""
	clusterSide side = "keep-cluster"
	backupSide  side = "use-backup"
)

// wholeData stands among the names of values for a Secret's data that was set by hand.
const wholeData = "the Secret's data"

// mergeResult is a ledger that has the newer of each value.
type mergeResult struct {
	ledger *ledger.Ledger
	// taken names the values whose content has come from the backup, and conflicts those that have no winner.
	taken, conflicts []string
}

// mergeBackup gives the draft the newer values, or returns the conflict.
func (d *decider) mergeBackup() *problem.Problem {
	own := d.Ledger
	backup := backupOf(d.snapshot.Backup.Content, d.Recipe)
	if d.snapshot.Ledger == nil && own.Empty() {
		// Hashes and keystores stay as they were only under the key by which they are found.
		own = own.Clone()
		own.Key = backup.Key
		if d.Mark == nil || d.Mark.Ledger == "" {
			own.ID = backup.ID
		}
	}
	result := merge(own, backup, d.chosenSide(backup), d.nextRevision(), d.Now)
	if len(result.conflicts) > 0 {
		return d.backupConflict(backup, result.conflicts)
	}
	d.Ledger = result.ledger
	if len(result.taken) > 0 {
		d.supersedeSecret(own)
		d.announceTaken(own, result.taken)
	}
	return nil
}

func choiceOf(chosen side, backup *ledger.Ledger) string {
	return fmt.Sprintf("%s.%s.%d", chosen, backup.ID, backup.Revision())
}

func (d *decider) chosenSide(backup *ledger.Ledger) side {
	for _, candidate := range []side{clusterSide, backupSide} {
		if stored := d.snapshot.Ledger; stored != nil && stored.Annotations[ConflictAnnotation] == choiceOf(candidate, backup) {
			return candidate
		}
	}
	return undecided
}

func (d *decider) backupConflict(backup *ledger.Ledger, names []string) *problem.Problem {
	ref := ledger.Ref(d.Recipe.Owner)
	return problem.Stall(problem.BackupConflict, "the backup store has another %s than this cluster, and both are left as they are. "+
		"To get the backup's, run: kubectl annotate --overwrite secret %s -n %s %s=%s; to keep this cluster's, give the value %s instead",
		problem.List(names, mostNamed), ref.Name, ref.Namespace, ConflictAnnotation, choiceOf(backupSide, backup), choiceOf(clusterSide, backup))
}

// supersedeSecret keeps what was made from the former values from being taken for current. own is the ledger before the merge.
func (d *decider) supersedeSecret(own *ledger.Ledger) {
	if d.LedgerIsBehind() && d.hasEveryShownRevision() {
		// Only tokens have changed since the backup, so no value needs to be read back from the Secret.
		d.Ledger.Edition = d.Mark.Edition + 1
	}
	missedRequest := slices.ContainsFunc(d.Ledger.Answers, func(answer ledger.Answer) bool {
		_, wasAnswered := own.Answered(answer.Token)
		return !wasAnswered
	})
	if missedRequest {
		// That request may have replaced tokens too, after a leak. New ones serve as well.
		maps.DeleteFunc(d.Ledger.Entries, func(_ string, entry *ledger.Entry) bool { return isToken(entry.Current.Parameters) })
	}

	switch {
	case d.Ledger.Synced != nil:
		record := *d.Ledger.Synced
		record.Unverified = true
		record.Rotations = nil // The backup has the values that the present tokens asked for.
		d.Ledger.Synced = &record
	case d.Recipe.Sync != nil && d.SecretIsBehind():
		// With no record, the Secret's older content would be taken over.
		d.Ledger.Synced = &ledger.Synced{Secret: d.Secret.Name, Unverified: true}
		d.Ledger.PulledChanges = d.Mark.PulledChanges
	}
}

// hasEveryShownRevision reports whether the owner's status shows revisions, and none that the ledger has yet to reach.
func (d *decider) hasEveryShownRevision() bool {
	shown := d.Recipe.Past.Revisions
	return len(shown) > 0 && !slices.ContainsFunc(d.Recipe.Generated(), func(v *Generated) bool {
		entry := d.Ledger.Entries[v.Name()]
		return v.isBackedUp() && entry != nil && entry.Current.Revision < shown[v.Name()]
	})
}

func (d *decider) announceTaken(own *ledger.Ledger, taken []string) {
	names := problem.List(taken, mostNamed)
	switch {
	case d.backupHasStaged():
		d.notices = slices.Clone(d.snapshot.Memory.Staged.notices)
	case hasValues(backupOf(own, d.Recipe)):
		d.Announce(event.Warning("RestoredFromBackup", "The backup store has a newer %s than this cluster had, and that is now in use. To go back, use keyward rollback", names))
	default:
		d.Announce(event.Normal("RestoredFromBackup", "Took %s from the backup store", names))
	}
}

// merge changes neither own nor backup. chosen decides the conflicts, whose values then get revisions from nextRevision on.
func merge(own, backup *ledger.Ledger, chosen side, nextRevision int64, now time.Time) mergeResult {
	backup = backup.Clone()
	isLater := backupIsLater(own, backup)
	result := mergeResult{ledger: mergeRecords(own, backup, isLater)}
	nextRevision = max(nextRevision, backup.Revision()+1)
	entries := result.ledger.Entries

	for _, name := range slices.Sorted(maps.Keys(backup.Entries)) {
		ours, theirs := entries[name], backup.Entries[name]
		switch winner := winnerOf(own, backup, name, isLater); {
		case winner == backupSide:
			result.ledger.Replace(name, theirs)
		case winner == clusterSide:
			continue
		case chosen == backupSide:
			result.ledger.Replace(name, supersede(ours, theirs, nextRevision, now))
		case chosen == clusterSide:
			result.ledger.Replace(name, supersede(theirs, ours, nextRevision, now))
		default:
			result.conflicts = append(result.conflicts, name)
		}
		if ours == nil || !ledger.IsSameValue(ours.Current, entries[name].Current) {
			result.taken = append(result.taken, name)
		}
	}
	if isLater && own.ID == backup.ID {
		maps.DeleteFunc(entries, func(name string, entry *ledger.Entry) bool {
			return backup.Entries[name] == nil && !isToken(entry.Current.Parameters) && hasDropped(backup, own, entry)
		})
	}
	result.mergeVerbatim(own, backup, chosen)
	if len(result.taken) > 0 && !own.Empty() {
		result.ledger.Edition = max(result.ledger.Edition, own.Edition+1)
	}
	return result
}

// backupIsLater goes by the values first, because tokens and pulled values raise a ledger's counters too.
func backupIsLater(own, backup *ledger.Ledger) bool {
	ownPart := backupOf(own, nil)
	if !hasValues(ownPart) {
		return true
	}
	order := cmp.Compare(backup.Revision(), ownPart.Revision())
	return order > 0 || order == 0 && own.Precedes(backup)
}

// mergeRecords returns own's values with the later side's records, such as the answered requests.
func mergeRecords(own, backup *ledger.Ledger, backupIsLater bool) *ledger.Ledger {
	if !backupIsLater {
		return own.Clone()
	}
	merged := backup.Clone()
	takeLocalParts(merged, own)
	merged.ID, merged.Key = own.ID, own.Key
	merged.Entries, merged.Verbatim = own.Clone().Entries, own.Verbatim
	merged.Edition = max(own.Edition, backup.Edition)
	merged.Serial = max(own.Serial, backup.Serial)
	merged.PurgedEdition = max(own.PurgedEdition, backup.PurgedEdition)
	merged.Salted = own.Salted
	if own.Key.Equal(backup.Key) && len(backup.Salted) > 0 {
		merged.Salted = maps.Clone(backup.Salted)
		maps.Copy(merged.Salted, own.Salted)
	}
	for _, answer := range own.Answers {
		if _, isKnown := merged.Answered(answer.Token); !isKnown {
			merged.Answer(answer, func(string) bool { return false })
		}
	}
	return merged
}

// winnerOf says which side has the newer state of a value that the backup has.
func winnerOf(own, backup *ledger.Ledger, name string, backupIsLater bool) side {
	ours, theirs := own.Entries[name], backup.Entries[name]
	switch {
	case ours == nil && !backupIsLater && hasDropped(own, backup, theirs):
		return clusterSide
	case ours == nil:
		return backupSide
	case isToken(ours.Current.Parameters) && ours.Current.Revision > theirs.Current.Revision:
		return clusterSide
	case isToken(ours.Current.Parameters):
		return backupSide
	case ledger.IsSameValue(ours.Current, theirs.Current):
		// A ledger that was rebuilt from the Secret has lost the history, and may have lost count.
		lostHistory := hasLostHistory(ours) && len(theirs.History) > 0 || wasRecovered(ours) && !wasRecovered(theirs)
		if theirs.Current.Revision > ours.Current.Revision || theirs.Current.Revision == ours.Current.Revision && lostHistory {
			return backupSide
		}
		return clusterSide
	case follows(ours, theirs, own.ID == backup.ID && !hasLostHistory(ours)):
		// A value that was read out of a restored Secret gets a new revision, however old it is.
		return clusterSide
	case follows(theirs, ours, own.ID == backup.ID):
		return backupSide
	}
	return undecided
}

// hasLostHistory is also true for a first version, which cannot be told from one that was read out of the Secret.
func hasLostHistory(entry *ledger.Entry) bool {
	return len(entry.History) == 0 && !entry.Current.Purged
}

// follows reports whether later has come from earlier, by rotations.
func follows(later, earlier *ledger.Entry, inOneLedger bool) bool {
	if hasVersion(later, earlier.Current) {
		return later.Current.Revision >= earlier.Current.Revision
	}
	// A history is short, and a purge empties it. But one that reaches back to that revision, and lacks the value, shows that the two have parted.
	hasParted := slices.ContainsFunc(later.History, func(former ledger.Version) bool { return former.Revision <= earlier.Current.Revision })
	return inOneLedger && later.Current.Revision > earlier.Current.Revision && !hasParted
}

func hasVersion(entry *ledger.Entry, version ledger.Version) bool {
	isSame := func(other ledger.Version) bool { return ledger.IsSameValue(other, version) }
	return isSame(entry.Current) || slices.ContainsFunc(entry.History, isSame)
}

// hasDropped reports whether a value that only the earlier ledger has was purged or renamed in the later one.
func hasDropped(later, earlier *ledger.Ledger, entry *ledger.Entry) bool {
	if later.ID == earlier.ID && later.PurgedEdition > earlier.PurgedEdition {
		return true
	}
	for _, other := range later.Entries {
		if hasVersion(other, entry.Current) {
			return true
		}
	}
	return false
}

// supersede makes the winner's value current, with the loser's as the one before it. A rollback can then undo the choice.
func supersede(loser, winner *ledger.Entry, revision int64, now time.Time) *ledger.Entry {
	former, current := loser.Current, winner.Current
	former.Revision, current.Revision = revision, revision+1
	current.OverlapFrom = time.Time{}
	current.Origin = ledger.Origin{Cause: ledger.ByRestore, Detail: "chosen in a conflict with the backup store", At: ledger.Stamp(now)}
	history := append([]ledger.Version{former}, winner.History...)
	return &ledger.Entry{Current: current, History: history[:min(len(history), ledger.MaxHistory)], Retired: winner.Retired}
}

// mergeVerbatim has a Secret's recorded data follow its values. If those are the same, someone has edited the data by hand.
func (r *mergeResult) mergeVerbatim(own, backup *ledger.Ledger, chosen side) {
	ours, theirs := own.Verbatim, backup.Verbatim
	if theirs == nil || len(r.conflicts) > 0 || ours != nil && ours.Data.Equal(theirs.Data) {
		return
	}
	takes := ours == nil || len(r.taken) > 0
	switch {
	case takes:
	case own.ID == backup.ID:
		takes = chosen != clusterSide && backupIsLater(own, backup)
	case (ours.Opaque || theirs.Opaque) && chosen == undecided:
		r.conflicts = append(r.conflicts, wholeData)
	default:
		takes = chosen == backupSide
	}
	if !takes {
		return
	}
	r.ledger.Verbatim = theirs
	if len(r.taken) == 0 {
		r.taken = []string{wholeData}
	}
}
