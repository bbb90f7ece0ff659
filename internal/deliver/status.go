package deliver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store/pool"
)

const (
	// reportDebounce lets a burst of outcomes become one status write.
	reportDebounce = 25 * time.Millisecond
	// reportProgress is how long copies may be behind before status says so, and
	// says so again. A change that is delivered sooner needs no status write at all.
	reportProgress = time.Second
	// refusalPause is how long a refusal's words stand. They may differ at each
	// attempt, and the status write that showed them would bring the next at once.
	refusalPause = 30 * time.Second
	// maxListed bounds the targets that a status or an Event names.
	maxListed = 10
	// maxAnnounced bounds the failed targets of a route that get an Event each.
	maxAnnounced = 100
)

// Status is how a route stands.
type Status struct {
	Route *Route
	// Wanted targets should hold a copy, Current ones do, and Skipped ones are
	// selected but get none.
	Wanted, Current, Skipped int
	// Progressing says that some targets have yet to be served.
	Progressing bool
	// Problem is the first thing that is wrong, or nil.
	Problem *problem.Problem
	// Failures is the first few failed targets, of Failed in all.
	Failures []Failure
	Failed   int
	// Warnings hold nothing up. They are left out while the route is Progressing.
	Warnings []*problem.Problem
	// Published has the route's Publications that have been served, by their Ref.
	Published map[kube.Ref]Published
	// Refused is what the last Report could not store. This one must try again, as
	// its success is taken to mean that the problem is over.
	Refused *problem.Problem
}

// Published is how a remote secret stands.
type Published struct {
	// Version holds the current value. It is empty if that is not known.
	Version   string
	Withdrawn bool
	// Imminent says that it will be written as soon as it is not Unrecorded.
	Imminent bool
	Problem  *problem.Problem
}

// Failure is what is wrong with one target.
type Failure struct {
	Target  kube.Ref
	Problem *problem.Problem
}

// summary is a Status, and what reporting it involves.
type summary struct {
	Status
	sources   []*source
	repaired  []kube.Ref
	announced []Failure
	// due is false while it is too early to say anything.
	due bool
	// ticking says that time alone will make another report due.
	ticking bool
}

// behind has owner's status say so, if the write that one of its targets needs takes long.
func (e *Engine) behind(owner owned.Owner) {
	if e.board.behind(owner, e.Clock.Now()) {
		e.reports.AddAfter(reportProgress, owner)
	}
}

// report is the job that shows one route's status.
func (e *Engine) report(ctx context.Context, owner owned.Owner) error {
	s, found := e.board.summarize(owner, e.Clock.Now())
	if !found {
		return nil
	}
	if s.ticking {
		e.reports.AddAfter(reportProgress/2, owner)
	}
	if !s.due {
		return nil
	}
	route := s.Route
	if len(s.repaired) > 0 {
		e.Events.Record(ctx, route.Reference(), event.Normal("Repaired", "Restored the content of %s, which had been edited or deleted", listed(s.repaired)))
	}

	var retry error
	supplied := e.ownSupplyOf(ctx, route, s.sources)
	// The source's problem comes first, and counts even with no target.
	s.Problem = cmp.Or(route.Invalid, supplied.problem, s.Problem)
	if supplied.problem != nil && supplied.problem.Class == problem.Transient {
		retry = supplied.problem
	}
	if !s.Progressing {
		warnings, err := e.warningsOf(ctx, route, supplied)
		if err != nil {
			return fmt.Errorf("reviewing %s: %w", owner, err)
		}
		s.Warnings = warnings
		e.warnSourceOfPull(ctx, s)
	}
	news, err := e.dialects[owner.API].Report(ctx, s.Status)
	if e.board.noteReport(owner, err, e.Clock.Now()); err != nil {
		retry = fmt.Errorf("reporting on %s: %w", owner, err)
	} else if s.Refused != nil {
		e.reports.AddAfter(reportDebounce, owner) // status still names it
	}
	// What was news is none in the retry.
	if !s.Progressing && (err == nil || news) {
		problems := append([]*problem.Problem{s.Problem}, s.Warnings...)
		for _, f := range s.announced {
			problems = append(problems, f.Problem)
		}
		e.Events.Announce(ctx, route.Reference(), e.board.announcer(owner), news, problems...)
	}
	return retry
}

func (b *board) summarize(owner owned.Owner, now time.Time) (s summary, found bool) {
	b.mu.Lock()
	defer b.mu.Unlock()

	p := b.routes[owner]
	if p == nil {
		return s, false
	}
	s.Route, s.sources, s.Progressing = p.route, b.sourcesOf(p.route), len(p.pending) > 0
	if connecting := b.summarizeLegs(&s); connecting && p.changed && p.behindSince.IsZero() {
		p.behindSince = now
	}
	// Targets that are merely being checked, as after a restart, are not news.
	s.ticking = s.Progressing && !p.behindSince.IsZero()
	if s.due = !s.Progressing || s.ticking && now.Sub(p.behindSince) >= reportProgress; !s.due {
		return s, true
	}
	// Each status write brings another report, and counting holds the board's lock.
	if p.behindSince = now; !s.Progressing {
		p.behindSince, p.changed = time.Time{}, false
	}
	s.repaired, p.repaired = p.repaired, nil
	s.Refused = p.refused

	var sourceProblem *problem.Problem
	var waiting []Failure
	s.Published = map[kube.Ref]Published{}
	for ref := range p.claims {
		if !p.route.implies(ref) {
			s.Wanted++
		}
	}
	for ref, result := range p.outcomes {
		_, claimed := p.claims[ref]
		if ref.Kind == pool.Kind && !p.pending.Has(ref) {
			s.Published[ref] = Published{result.version, result.state == withdrawn, result.imminent, result.problem}
		}
		switch {
		case result.state == withdrawn && claimed:
			s.Wanted--
		case result.state == skipped && claimed:
			s.Wanted--
			s.Skipped++
		case p.pending.Has(ref) || result.state == skipped || result.state == withdrawn:
		case result.state == current:
			s.Current++
		case result.state == unsupplied:
			sourceProblem = result.problem
		case result.imminent && s.Refused != nil:
			s.Failures = append(s.Failures, Failure{ref, s.Refused})
		case result.problem.Reason == problem.Progressing:
			waiting = append(waiting, Failure{ref, result.problem})
		default:
			s.Failures = append(s.Failures, Failure{ref, result.problem})
		}
	}
	byTarget := func(a, b Failure) int { return byPath(a.Target, b.Target) }
	slices.SortFunc(s.Failures, byTarget)
	s.announced = s.Failures[:min(len(s.Failures), maxAnnounced)]
	s.Failed, s.Failures = len(s.Failures), s.Failures[:min(len(s.Failures), maxListed)]
	switch {
	case sourceProblem != nil:
		s.Problem = sourceProblem
	case s.Failed > 0:
		s.Problem = s.Failures[0].Problem
	case s.Refused != nil:
		s.Problem = s.Refused
	case len(waiting) > 0:
		s.Problem = slices.MinFunc(waiting, byTarget).Problem
	}
	return s, true
}

// summarizeLegs counts the members on which a route has no targets, as they refuse it or cannot be seen.
func (b *board) summarizeLegs(s *summary) (connecting bool) {
	for member, leg := range s.Route.Legs {
		site, whole := b.sites[member], kube.Ref{Member: member}
		switch {
		case leg.Refusal != nil && !leg.Named && leg.Refusal.Class == problem.Waiting:
			s.Skipped++
			continue
		case leg.Refusal != nil:
			s.Failures = append(s.Failures, Failure{whole, leg.Refusal})
		case site != nil && site.open:
			continue
		case site != nil && site.trouble != nil:
			s.Failures = append(s.Failures, Failure{whole, site.trouble})
		default:
			s.Progressing, connecting = true, true
		}
		s.Wanted += leg.least()
	}
	return connecting
}

// noteReport keeps a report's error if it is one for users, until a report succeeds.
func (b *board) noteReport(owner owned.Owner, err error, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	cause, forUsers := errors.AsType[*problem.Problem](err)
	switch p := b.routes[owner]; {
	case p == nil:
	case err == nil:
		p.refused = nil
	case forUsers && (p.refused == nil || now.Sub(p.refusedAt) >= refusalPause):
		p.refused, p.refusedAt = cause, now
	}
}

// announcer returns the owner's record of what it has been told. Only its own
// report job uses it.
func (b *board) announcer(owner owned.Owner) *event.Announced {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p := b.routes[owner]; p != nil {
		return &p.announced
	}
	return &event.Announced{}
}

func byPath(a, b kube.Ref) int {
	return cmp.Or(cmp.Compare(a.Member, b.Member), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
}

func listed(refs []kube.Ref) string {
	slices.SortFunc(refs, byPath)
	var paths []string
	for _, ref := range refs[:min(len(refs), maxListed)] {
		paths = append(paths, ref.Location())
	}
	if len(refs) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(paths, ", "), len(refs)-maxListed)
	}
	return strings.Join(paths, ", ")
}
