package find

import (
	"cmp"
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

// This file follows marks from each holder to where the value comes from. That can be outside the namespace that was searched.

type fetchResult struct {
	object *object
	err    error
}

// explainer is the state of one call of explain.
type explainer struct {
	*finder
	states map[kube.Ref]State
	// minters has the owners of the members' own tokens that hold the value.
	minters  sets.Set[owned.Owner]
	remedies map[Remedy]urgency
}

func (f *finder) explain(ctx context.Context) {
	e := explainer{f, map[kube.Ref]State{}, sets.New[owned.Owner](), map[Remedy]urgency{}}
	holders := slices.SortedFunc(maps.Values(f.holders), func(a, b *object) int {
		return cmp.Or(cmp.Compare(a.Member, b.Member), secretsFirst(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for _, o := range holders {
		if o.copier != nil && o.copier.isMinted {
			e.minters.Insert(o.copier.owner)
		}
	}
	// A value that someone has pasted is as current as it is where Keyward makes it.
	ofPasted := Unmanaged
	for _, o := range holders {
		o.State = e.stateOf(ctx, o)
		if o.release == nil && (o.State == Current || o.State == Former && ofPasted != Current) {
			ofPasted = o.State
		}
	}
	f.report.Places = []Place{}
	for _, o := range holders {
		if o.State == Unmanaged {
			o.State = ofPasted
		}
		o.MadeBy = o.maker()
		if o.copier != nil && len(o.copier.sources) > 0 {
			o.CopyOf = o.copier.sources[0].String()
		}
		f.report.Places = append(f.report.Places, o.Place)
	}
	f.report.Remedies = slices.AppendSeq([]Remedy{}, maps.Keys(e.remedies))
	slices.SortFunc(f.report.Remedies, func(a, b Remedy) int {
		return cmp.Or(cmp.Compare(e.remedies[a], e.remedies[b]), cmp.Compare(a.Of, b.Of), cmp.Compare(a.Advice, b.Advice))
	})
}

func (o *object) maker() string {
	switch {
	case o.copier != nil:
		return o.copier.owner.String()
	case len(o.producers) > 0:
		return o.producers[0].owner.String()
	case o.release != nil:
		return "Helm release " + o.Namespace + "/" + o.release.name
	}
	return o.controller
}

// stateOf also adds the remedies for a holder.
func (e explainer) stateOf(ctx context.Context, o *object) State {
	if state, isKnown := e.states[o.Ref]; isKnown {
		return state
	}
	// Marks can be forged to form a cycle.
	e.states[o.Ref] = Unknown
	e.states[o.Ref] = e.judge(ctx, o)
	return e.states[o.Ref]
}

func (e explainer) judge(ctx context.Context, o *object) State {
	switch {
	case o.isLedger:
		return e.judgeLedger(ctx, o)
	case o.release != nil:
		e.adviseOnRelease(o)
		if o.release.isDeployed {
			return Current
		}
		return Former
	case len(o.keys) > 0 && o.copier != nil:
		return e.judgeCopy(ctx, o)
	case len(o.keys) > 0 && len(o.producers) > 0:
		return e.judgeProduced(ctx, o)
	}
	e.adviseOnUnmanaged(o)
	return Unmanaged
}

func (e explainer) judgeLedger(ctx context.Context, o *object) State {
	if o.isDamaged || len(o.producers) == 0 {
		e.miss("the revisions of %s, which is damaged or has a later format", o.Ref)
		return Unknown
	}
	state := Unmanaged
	for _, found := range o.entries {
		if found.kind == rendered {
			continue
		}
		e.adviseOnEntry(ctx, o, found)
		if state != Current {
			state = found.state
		}
	}
	return state
}

func (e explainer) judgeCopy(ctx context.Context, o *object) State {
	if e.minters.Has(o.copier.owner) {
		e.adviseOnToken(o.copier.owner)
		return Current
	}
	state, exists := e.judgeSources(ctx, o.copier.sources)
	switch {
	case state != "":
		return state
	case exists:
		e.adviseOnStaleCopy(o)
		return Former
	}
	e.adviseOnOrphan(o)
	return Unknown
}

// judgeSources returns the state of the first source that holds the value, or the empty state if none does.
func (e explainer) judgeSources(ctx context.Context, sources []kube.Ref) (state State, anyExists bool) {
	for _, ref := range sources {
		source, err := e.fetch(ctx, ref)
		switch {
		case err != nil:
			state = Unknown
		case source == nil:
		case len(source.keys) > 0:
			return e.stateOf(ctx, source), true
		default:
			anyExists = true
		}
	}
	return state, anyExists
}

func (e explainer) judgeProduced(ctx context.Context, o *object) State {
	isInDoubt := false
	for _, producer := range o.producers {
		ref := ledger.Ref(producer.owner)
		ref.Member = o.Member
		record, err := e.fetch(ctx, ref)
		isInDoubt = isInDoubt || err != nil
		if record != nil && record.isLedger {
			if state := e.stateOf(ctx, record); state != Unmanaged {
				return state
			}
		}
		if state, _ := e.judgeSources(ctx, producer.sources); state != "" {
			return state
		}
	}
	e.adviseOnProduced(o, isInDoubt)
	if isInDoubt {
		return Unknown
	}
	return Current
}

// fetch returns a Secret or ConfigMap after a search of it, or nil if there is none. It reports a failure in Unseen too.
func (f *finder) fetch(ctx context.Context, ref kube.Ref) (*object, error) {
	if o := f.holders[ref]; o != nil {
		return o, nil
	}
	if result, isKnown := f.fetched[ref]; isKnown {
		return result.object, result.err
	}
	r, isReachable := f.readers[ref.Member]
	if !isReachable || ref.Kind != kube.Secret && ref.Kind != kube.ConfigMap {
		return nil, nil
	}
	var result fetchResult
	switch item, err := r.get(ctx, resources[ref.Kind], ref.Namespace, ref.Name); {
	case apierrors.IsForbidden(err):
		result.err = err
		f.miss("%s, from which the value may come, and which may not be read", ref)
	case err != nil:
		result.err = err
		f.report.Failed = true
		f.miss("%s, from which the value may come: %v", ref, err)
	case item != nil:
		result.object = f.examine(ref, item)
	}
	f.fetched[ref] = result
	return result.object, result.err
}
