package produce

import (
	"crypto"
	"maps"
	"slices"
	"strings"
	"time"

	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/value"
)

// tenure says whose the Secret is.
type tenure int

const (
	absent tenure = iota
	ours
	// adopted is someone else's until this pass has published.
	adopted
	// foreign is someone else's, and stays so.
	foreign
)

// draft works out the next ledger and Secret from what was read. It does no I/O
// of its own.
type draft struct {
	recipe *Recipe
	now    time.Time
	// output is the Secret, or nil, and mark is this owner's on it, or nil.
	output *kube.Object
	mark   *owned.Mark
	tenure tenure
	// wiped says that the Secret is ours, and someone has taken our metadata off it.
	wiped bool

	// These are by the name of the value that needs them.
	inputs  render.Values
	needs   map[string]need
	newKey  func(name string, spec value.KeySpec) (crypto.Signer, error)
	sources []kube.Ref
	// offer puts a value at its home.
	offer func(pool.RemoteSecret, store.Payload)
	// stragglers is what does not have output yet, and awaiting says that a value waits for them.
	stragglers stragglers
	awaiting   bool
	// spread, unless nil, is the template with a key for each pulled property.
	spread render.Template

	// book starts as the ledger that was read, or an empty one.
	book *ledger.Ledger
	// outdated names the values of which book has only a version that has since been
	// replaced. missedPurge says that book is from before a purge.
	outdated    sets.Set[string]
	missedPurge bool
	// clockBehindBy is zero unless now is well before the API server's time.
	clockBehindBy time.Duration
	// awaitsStores says that no last good content is published before its store has been asked.
	awaitsStores bool
	held         holdBack
	// revision is given to the values that this draft makes.
	revision int64

	secretType corev1.SecretType
	data       sensitive.Data
	// setback is a problem that does not keep the current values from being published.
	setback, caveat *problem.Problem
	// fresh says that this draft has changed a value, and purged that it has forgotten some.
	fresh, purged bool
	// more says that it has left a change for the next.
	more bool
	// undecided says that a store has yet to answer, so there is nothing to report.
	undecided bool
	// news is true once book has been stored.
	news []event.Notice
	// wake is when time alone will call for another pass, or zero.
	wake time.Time
}

// need is the CA, the account or the remote secret that a value needs, or why it cannot be had.
// That matters to no other value.
type need struct {
	authority *value.Authority
	account   *value.Account
	reading   pool.Reading
	err       error
}

func (d *draft) addSource(ref kube.Ref) {
	if !slices.Contains(d.sources, ref) {
		d.sources = append(d.sources, ref)
	}
}

func (d *draft) wakeAt(t time.Time) {
	if t.After(d.now) && (d.wake.IsZero() || t.Before(d.wake)) {
		d.wake = t
	}
}

// note keeps the first caveat, except that a mere warning gives way to any other.
func (d *draft) note(reason problem.Reason, format string, args ...any) {
	if d.caveat == nil || d.caveat.Reason == problem.Doubtful && reason != problem.Doubtful {
		d.caveat = problem.Stall(reason, format, args...)
	}
}

// compose brings book up to date, and sets the Secret's type and data.
func (d *draft) compose() error {
	d.noticeOlderLedger()
	d.recallAnswers()
	if d.recipe.Policy.AcceptEdits {
		return d.composeVerbatim()
	}
	if d.tenure == adopted && d.output.Type != d.recipe.Type {
		return problem.Stall(problem.AdoptionFailed, "%s has type %s, not %s; give the template that type", d.output.Ref, d.output.Type, d.recipe.Type)
	}
	if err := d.takePulled(); err != nil {
		return err
	}
	if err := d.recoverValues(); err != nil {
		return err
	}
	if err := d.advance(); err != nil {
		return err
	}
	if err := d.renderData(); err != nil || d.tenure != adopted {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(d.data)) {
		if there, present := d.output.Data[key]; present && !there.Equal(d.data[key]) {
			return problem.Stall(problem.AdoptionFailed, "adopting %s would change its key %s, so it is left as it is; make the template match that key, or remove the key", d.output.Ref, key)
		}
	}
	return nil
}

// advance makes every change of value that is due, or none. If none can be made
// now but the ledger has all its values, the Secret is still kept in repair.
func (d *draft) advance() error {
	before := *d
	d.book, d.news, d.revision = d.book.Clone(), slices.Clone(d.news), d.nextRevision()
	err := d.held.cause
	if !d.held.generated {
		err = d.changeValues()
	}
	if err == nil {
		// It takes one request, and leaves an adopted value as it is.
		_, open := d.answers()
		d.more = d.more || open || d.tenure == adopted
		return nil
	}
	*d = before
	lacksValue := d.book.Verbatim == nil && slices.ContainsFunc(d.recipe.generated(), func(v Value) bool { return d.book.Entries[v.Name] == nil })
	if lacksValue || len(d.outdated) > 0 {
		return err
	}
	d.setback = problem.From(err)
	return nil
}

// values returns what templates see: the inputs, and the generated values that the ledger has.
func (d *draft) values() render.Values {
	values := render.Values{}
	maps.Copy(values, d.inputs)
	for _, v := range d.recipe.generated() {
		entry := d.book.Entries[v.Name]
		if entry == nil {
			continue
		}
		values[v.Name] = d.withBundle(v, entry.Current.Parts)
		if until := overlapEnd(v, entry); d.now.Before(until) {
			values[render.Previous(v.Name)] = d.withBundle(v, entry.History[0].Parts)
			d.wakeAt(until)
		}
	}
	return values
}

func (d *draft) renderData() error {
	salts := &render.Salts{Key: d.book.Key, Known: d.book.Salted}
	if d.output != nil {
		salts.Published = d.output.Data
	}
	data, warnings, err := d.template().RenderWithWarnings(d.values(), salts)
	if err != nil {
		for _, v := range d.recipe.generated() {
			if entry := d.book.Entries[v.Name]; entry != nil && !hasParts(entry.Current.Parts, v.Generator.Parts()) {
				return problem.Stall(problem.ChangePending, "value %s is still of its former kind, which the template cannot use; rotate it", v.Name)
			}
		}
		return err
	}
	if len(warnings) > 0 {
		d.note(problem.Doubtful, "%s", problem.List(warnings, 3))
	}
	d.secretType, d.data, d.book.Salted = d.recipe.Type, data, salts.Used
	return checkKeys(d.secretType, data)
}

func hasParts(parts sensitive.Data, names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { _, ok := parts[name]; return !ok })
}

func checkKeys(secretType corev1.SecretType, data sensitive.Data) error {
	if key, malformed := kube.MalformedKey(secretType, data); malformed {
		return problem.Stall(problem.InvalidSpec, "key %s must hold a JSON object, as the Secret's type is %s", key, secretType)
	}
	if missing := kube.MissingKeys(secretType, func(key string) bool { _, ok := data[key]; return ok }); len(missing) > 0 {
		return problem.Stall(problem.InvalidSpec, "a Secret of type %s needs the key %s; add it to the template, or choose another type",
			secretType, strings.Join(slices.Sorted(maps.Keys(missing)), " and "))
	}
	return nil
}

// howToRotate is the command that gives the owner's values new ones.
func (d *draft) howToRotate() string { return "keyward rotate " + d.commandTarget() }

// commandTarget names the owner as the command line takes it.
func (d *draft) commandTarget() string {
	return strings.ToLower(d.recipe.Kind) + "/" + d.recipe.Name + " -n " + d.recipe.Namespace
}
