package plan

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/render"
)

const (
	// maxMarkedSources keeps the mark small. Only trace and the search for cycles use them.
	maxMarkedSources = 200
	maxSyncWarnings  = 5
)

// syncState is the part of a Draft that only a recipe with a Sync uses.
type syncState struct {
	// record is the next Ledger.Synced, if there is one.
	record    ledger.Synced
	hasRecord bool
	// layout is nil if layoutErr says why there is none.
	layout    Layout
	layoutErr error
	claim     Claim

	// rotates says that this draft gives every generated value a new version.
	rotates bool
	// makesNoFirstVersion says that nothing is being rendered, so a value that the ledger lacks is not needed.
	makesNoFirstVersion bool
	// tookOver says that the record's content has just been taken from the Secret, and changed that it has just been rendered anew.
	tookOver, changed bool
	outcome           SyncOutcome
}

// decideSynced is the second half of Decide, for a recipe with a Sync.
func (d *decider) decideSynced() error {
	err := firstError(
		d.checkSpec,
		d.claimSecret,
		d.resolveLayout,
		d.resolveValues,
		d.checkForCycle,
		d.correctFutureTimes,
		d.composeSynced,
	)
	switch {
	case d.inputs.isIncomplete():
		return err
	case err == nil:
		return d.publishSynced()
	}
	d.decision.Action = Preserve
	if d.snapshot.LedgerFailure == nil {
		d.decision.Ledger = d.restoreLedger()
	}
	return d.withFirstExpiry(err)
}

func (d *decider) resolveLayout() error {
	if sync := d.Recipe.Sync; sync.Fault == nil {
		d.sync.layout, d.sync.layoutErr = sync.Syncer.Layout(d.inputs)
	} else {
		d.sync.layoutErr = sync.Fault
	}
	if d.inputs.isIncomplete() {
		return errIncomplete
	}
	return nil
}

// composeSynced brings the ledger up to date. A sync that fails is the draft's failure and no error, so that the Secret is still repaired.
func (d *decider) composeSynced() error {
	d.Draft = *d.clone()
	d.detectOlderLedger()
	if stored := d.Ledger.Synced; stored != nil {
		d.sync.record, d.sync.hasRecord = *stored, true
	}
	if failure := d.snapshot.LedgerFailure; failure != nil {
		return d.keepStoredContent(failure)
	}
	d.recallAnswers()
	d.takeOver()
	d.carryValuesOver()
	d.noteInputs()
	if err := firstError(d.forgetSpentCredentials, d.tendLeases); err != nil {
		return err
	}

	err := d.readValuesBack()
	if err == nil {
		err = d.syncIfDue()
	}
	if err != nil {
		d.failure = problem.From(d.withFirstExpiry(err))
	}
	d.storeRecord()
	_, err = encodeWithinLimit(ledger.Ref(d.Recipe.Owner), d.Ledger)
	return err
}

// keepStoredContent is for a ledger that cannot be written. Only what it already has may be published.
func (d *decider) keepStoredContent(failure *LedgerFailure) error {
	d.lastGood = failure.LastGood
	if d.snapshot.Ledger == nil || d.storedIsOlder || !encodesTo(d.Ledger, failure.LastGood) || d.LedgerIsBehind() {
		return failure.Cause
	}
	d.failure = problem.From(failure.Cause)
	return nil
}

func (d *Draft) storeRecord() {
	d.Ledger.Synced = nil
	record := d.sync.record
	if d.Recipe.Unpublished {
		// Only the tokens matter, which keep generated values from changing twice.
		record = ledger.Synced{Rotations: record.Rotations}
	}
	if d.sync.hasRecord && (!d.Recipe.Unpublished || len(d.Ledger.Entries) > 0) {
		d.Ledger.Synced = &record
	}
}

// noteInputs records what was not known when the content was made, and the tokens that ask for nothing.
func (d *Draft) noteInputs() {
	record := &d.sync.record
	specs, inputs := d.storeDigests()
	record.StoreSpecs = cmp.Or(record.StoreSpecs, specs)
	record.StoreInputs = cmp.Or(record.StoreInputs, inputs)
	record.Shape = cmp.Or(record.Shape, d.shape())
	if !d.isAskedToRotate() {
		record.Rotations = d.nextRotations()
	}
	if !d.sync.hasRecord || d.isNewOwner() {
		record.Refreshes = d.Recipe.Refreshes
	}
}

// isNewOwner reports whether the ledger was last written for an earlier object of the owner's name, or for none.
func (d *Draft) isNewOwner() bool { return d.Ledger.Owner != d.Recipe.UID }

func (d *Draft) isAskedToRotate() bool {
	for name, token := range d.Recipe.Sync.Rotations {
		if last, known := d.sync.record.Rotations[name]; known && token != "" && token != last {
			return !d.isNewOwner()
		}
	}
	return false
}

// nextRotations keeps the last token where there is none now, so that putting it back asks for nothing.
func (d *Draft) nextRotations() map[string]string {
	next := map[string]string{}
	for name, token := range d.Recipe.Sync.Rotations {
		next[name] = cmp.Or(token, d.sync.record.Rotations[name])
	}
	return next
}

func (d *Draft) keyedDigest(text string) string {
	mac := hmac.New(sha256.New, d.Ledger.Key.Reveal())
	mac.Write([]byte(text))
	return fmt.Sprintf("%x", mac.Sum(nil)[:12])
}

// shape is empty while there is no layout.
func (d *Draft) shape() string {
	if d.sync.layout == nil {
		return ""
	}
	return d.keyedDigest(d.sync.layout.Fingerprint())
}

// isSyncDue has every reason for which the stores are read.
func (d *Draft) isSyncDue() bool {
	sync, record := d.Recipe.Sync, &d.sync.record
	specs, inputs := d.storeDigests()
	isOpen := func(token string) bool { return !slices.Contains(record.Refreshes, token) }
	switch {
	case sync.Due != "", d.isAskedToRotate():
		return true
	case d.Recipe.Unpublished:
		return false
	case !d.sync.hasRecord, record.Unverified, slices.ContainsFunc(d.Recipe.Refreshes, isOpen):
		return true
	case specs == "":
		return false
	}
	return sync.Follows >= FollowSettings && specs != record.StoreSpecs || sync.Follows >= FollowCredentials && inputs != record.StoreInputs
}

// isRenderingDue reports whether the content must be made again from the values that were last read.
func (d *Draft) isRenderingDue() bool {
	followsNewLayout := d.Recipe.Sync.Follows >= FollowSettings && d.shape() != d.sync.record.Shape
	return !d.Recipe.Unpublished && d.sync.hasRecord && (followsNewLayout || d.isRenamed())
}

func (d *Draft) isRenamed() bool { return d.sync.record.Secret != d.Recipe.Ref().Name }

// syncIfDue makes the sync that is due. With or without one, values are rotated on request and renewed before they expire.
func (d *Draft) syncIfDue() error {
	isDue := d.isSyncDue()
	if d.sync.layout == nil {
		d.sync.outcome.Failed = isDue
		if isDue || d.needsLayout() {
			return d.sync.layoutErr
		}
		return nil
	}

	var cause error
	if isDue {
		cause = d.try((*Draft).syncNow)
		if cause == nil || problem.Is(cause, problem.Progressing) {
			return cause
		}
		d.sync.outcome.Failed = true
	} else {
		cause = d.checkStores()
	}
	readFailed := isReadFailure(cause)
	// A template that is edited along with a sync that fails must not be published before its values.
	mayRender := !isDue && d.isRenderingDue()
	if err := d.try(func(trial *Draft) error { return trial.tendValues(mayRender) }); cause == nil {
		cause, readFailed = err, isReadFailure(err)
	}
	d.sync.outcome.ReadFailed = readFailed
	return cause
}

// needsLayout reports whether the lack of one matters although no sync is due.
func (d *Draft) needsLayout() bool {
	expires := slices.ContainsFunc(d.sync.record.Values, func(name string) bool {
		entry := d.Ledger.Entries[name]
		return entry != nil && !entry.Current.Term.NotAfter.IsZero()
	})
	sync := d.Recipe.Sync
	return sync.Fault != nil || sync.Follows > FollowNothing || expires || d.isRenderingDue() || len(d.openRequests()) > 0
}

// try leaves the draft as it was if the step fails, or if its result would not fit in the ledger.
func (d *Draft) try(step func(*Draft) error) error {
	trial := d.clone()
	if err := step(trial); err != nil {
		return err
	}
	trial.releaseFormerLeases()
	trial.storeRecord()
	if _, err := encodeWithinLimit(ledger.Ref(d.Recipe.Owner), trial.Ledger); err != nil {
		return err
	}
	*d = *trial
	return nil
}

// releaseFormerLeases asks for no further decision unless it has changed something. The Secret may keep a former value until its next sync.
func (d *Draft) releaseFormerLeases() {
	again, before := d.again, maps.Clone(d.Ledger.Leases)
	_ = d.releaseLeases() // It never fails.
	isSame := func(a, b ledger.Lease) bool { return a.RevokeAt.Equal(b.RevokeAt) }
	if !d.sync.changed && maps.EqualFunc(before, d.Ledger.Leases, isSame) {
		d.again = again
	}
}

// syncNow reads the remote values, makes the generated ones that are due, and renders the content.
func (d *Draft) syncNow() error {
	before := d.sync.record
	if err := d.fetch(); err != nil {
		return err
	}
	d.sync.rotates = d.isAskedToRotate()
	if err := d.ChangeValues(); err != nil {
		return err
	}
	if d.sync.rotates && d.failure != nil {
		return d.failure
	}

	if !d.keepsOpaqueContent(before) {
		if err := d.renderContent(); err != nil {
			return err
		}
	}
	record := &d.sync.record
	record.StoreSpecs, record.StoreInputs = d.storeDigests()
	record.Rotations = d.nextRotations()
	record.Refreshes = d.Recipe.Refreshes
	d.sync.hasRecord = true
	d.sync.outcome.Completed = true
	return nil
}

// tendValues is for the time between syncs. It renders if a value has changed, or if it is told to.
func (d *Draft) tendValues(mustRender bool) error {
	if !mustRender {
		d.sync.makesNoFirstVersion = true
		if err := d.ChangeValues(); err != nil || !d.ValuesChanged {
			return err
		}
		d.sync.makesNoFirstVersion = false
	}
	if d.lacksFetchedValue() {
		if err := d.fetch(); err != nil {
			return err
		}
	}
	if mustRender || d.lacksAValue() {
		if err := d.ChangeValues(); err != nil {
			return err
		}
	}
	d.sync.hasRecord = true
	return d.renderContent()
}

// layoutValues returns the remote values as they were last read, and the generated ones that the ledger has.
func (d *Draft) layoutValues() render.Values {
	values := render.Values{}
	maps.Copy(values, d.sync.record.Read)
	for _, v := range d.Recipe.Generated() {
		if entry := d.Ledger.Entries[v.Name()]; entry != nil {
			values[v.Name()] = entry.Current.Parts
		}
	}
	return values
}

// layoutResult is the result of rendering a layout.
type layoutResult struct {
	Rendered
	salted sensitive.Data
}

func (d *Draft) renderLayout() (layoutResult, error) {
	layout, values := d.sync.layout, d.layoutValues()
	salts := render.Salts{Key: d.Ledger.Key, Known: d.Ledger.Salted, Now: d.Now}
	if content := d.sync.record.Content; content != nil {
		salts.Published = content.Data
	}
	work := func(effort render.Effort) (layoutResult, error) {
		salts := salts // Each attempt collects its own results.
		rendered, err := layout.Render(effort, values, &salts)
		return layoutResult{rendered, salts.Used}, err
	}
	return quicklyOrInBackground(d.inputs, work, func() queue.Computation {
		key := render.Template{}.RenderingID(values, &salts) + d.shape()
		return queue.Computation{Key: key, Size: values.Size() + salts.Known.Size() + salts.Published.Size()}
	})
}

// renderContent makes the record's content from the values as they now are.
func (d *Draft) renderContent() error {
	if unread := d.unreadValues(); len(unread) > 0 {
		return d.cannotReadBack(unread)
	}
	result, err := d.renderLayout()
	if err != nil {
		return err
	}
	record := &d.sync.record
	var content *ledger.Content
	switch {
	case result.Vacancy == "":
		content, err = d.contentOf(result.Rendered)
		if err != nil {
			return err
		}
		d.Ledger.Salted = result.salted
	case result.Vacancy == ledger.LeftAsItWas && !d.isRenamed():
		content = record.Content
	}
	if d.Recipe.Unpublished {
		d.Ledger.Salted = nil
		return nil
	}

	if !content.Equal(record.Content) || d.isRenamed() {
		d.sync.changed = true
		d.Ledger.PulledChanges++
	}
	record.Secret, record.Content, record.Vacancy = d.Recipe.Ref().Name, content, result.Vacancy
	record.Unverified, record.Searched = false, false
	record.Shape = d.shape()
	record.Values = d.generatedNames()
	record.Sources = d.allSources()
	record.Warnings = result.Warnings[:min(len(result.Warnings), maxSyncWarnings)]
	return nil
}

// contentOf refuses what the API server would, so that the ledger keeps the last content that could be published.
func (d *Draft) contentOf(rendered Rendered) (*ledger.Content, error) {
	recipe := *d.Recipe
	recipe.Labels = merged(recipe.Labels, rendered.Labels)
	recipe.Annotations = merged(recipe.Annotations, rendered.Annotations)
	recipe.Type = cmp.Or(recipe.Type, d.presentType())
	if d.Secret != nil && recipe.Policy.Merge && recipe.Type != d.Secret.Type {
		return nil, problem.Stall(problem.TypeMismatch, "%s has type %s, not %s, and is not ours to replace; re-create it, or ask for no type", d.Secret.Ref, d.Secret.Type, recipe.Type)
	}
	if err := cmp.Or(recipe.validate(d.inputs.snapshot.Trusted), checkKeyNames(maps.Keys(rendered.Data))); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(recipe.Annotations)) {
		if !utf8.ValidString(recipe.Annotations[name]) {
			return nil, problem.Stall(problem.TemplateError, "annotation %s would not be text; encode it, as with base64", name)
		}
	}
	whole := d.withOthersKeys(rendered.Data)
	if whole.Size() > corev1.MaxSecretSize {
		return nil, problem.Stall(problem.TooLarge, "the data of %s would pass 1 MiB, which is the most that a Secret can hold; read fewer or smaller values", recipe.Ref())
	}
	if !recipe.Unpublished && !d.awaitsSecret() {
		if err := checkKeys(recipe.Type, whole); err != nil {
			return nil, err
		}
	}
	return &ledger.Content{Type: recipe.Type, Data: rendered.Data, Labels: recipe.Labels, Annotations: recipe.Annotations}, nil
}

// presentType is the type for a recipe that names none.
func (d *Draft) presentType() corev1.SecretType {
	switch content := d.sync.record.Content; {
	case d.Secret != nil:
		return d.Secret.Type
	case content != nil && !d.isRenamed():
		return content.Type
	}
	return corev1.SecretTypeOpaque
}

// generatedNames includes the values that a fault has left with no Generator.
func (d *Draft) generatedNames() (names []string) {
	for _, v := range d.Recipe.Values {
		if AsGenerated(v) != nil {
			names = append(names, v.Name())
		}
	}
	return names
}

// allSources returns the layout's objects and the remote secrets, whether or not this decision has read those.
func (d *Draft) allSources() []kube.Ref {
	sources := slices.DeleteFunc(slices.Clone(d.inputs.sources), func(ref kube.Ref) bool { return ref.Kind == remoteKind })
	for _, v := range d.Recipe.Fetched() {
		if source := v.source(); len(sources) < maxMarkedSources && !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	return sources
}

func merged[M ~map[string]V, V any](below, above M) M {
	all := make(M, len(below)+len(above))
	maps.Copy(all, below)
	maps.Copy(all, above)
	return all
}

// readFailure marks a problem as one with a store.
type readFailure struct{ error }

func (f readFailure) Unwrap() error { return f.error }

func isReadFailure(err error) bool {
	_, is := errors.AsType[readFailure](err)
	return is
}
