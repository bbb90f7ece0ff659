package member

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"keyward.dev/keyward/internal/base/problem"
)

const (
	firstRedial = 200 * time.Millisecond
	lastRedial  = 10 * time.Second
)

// Health is how a member stands.
type Health struct {
	// Version is empty if the member did not answer.
	Version string
	// Hub is our name in the marks there.
	Hub string
	// Problem is nil if it can be used. Caveat then says what cannot be done there, if anything.
	Problem *problem.Problem
	Caveat  string
}

// link connects to a member with one Access, again and again until it is stopped.
type link struct {
	access Access
	stop   func()

	mu sync.Mutex
	// health is nil until the first attempt has ended.
	health *Health
}

func (f *Fleet) startLink(ctx context.Context, name string, access Access, changed func()) *link {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	l := &link{access: access, stop: func() {
		cancel()
		running.Wait()
	}}
	tell := func(health Health) {
		if l.note(health) {
			changed()
		}
	}
	running.Go(func() {
		for delay := firstRedial; ; delay = min(2*delay, lastRedial) {
			began := time.Now()
			served, err := f.use(ctx, name, access, tell)
			if served && time.Since(began) > lastRedial {
				delay = firstRedial
			}
			if ctx.Err() != nil {
				return
			}
			// One failed check is no news: the next attempt says whether the member is down.
			if served {
				f.Deliver.Disconnect(name, nil)
			} else {
				trouble := l.steady(explain(err))
				f.Deliver.Disconnect(name, about(name, trouble))
				if tell(Health{Problem: trouble}); trouble.Class == problem.Stalled {
					return
				}
			}
			pause(ctx, wait.Jitter(delay, 0.2))
		}
	})
	return l
}

// use lends one connection to the engine, for as long as it lasts.
func (f *Fleet) use(ctx context.Context, name string, access Access, tell func(Health)) (served bool, err error) {
	c, err := connect(ctx, name, access, f.Settings, f.AnnotationPrefixes)
	defer c.close()
	if err != nil {
		return false, err
	}
	if serve := f.Deliver.Connect(name, c); !f.surveying {
		c.run(serve)
	}
	return true, c.monitor(tell)
}

// steady keeps the first account of an outage. A member on its way down or up
// fails in several ways, and each would be a write to many objects' status.
func (l *link) steady(trouble *problem.Problem) *problem.Problem {
	if last := l.last(); last != nil && last.Version == "" && last.Problem.Reason == trouble.Reason && trouble.Reason == problem.MemberUnreachable {
		return last.Problem
	}
	return trouble
}

func (l *link) last() *Health {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.health
}

func (l *link) note(health Health) (news bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	last := l.health
	l.health = &health
	return last == nil || last.Version != health.Version || last.Caveat != health.Caveat ||
		(last.Problem == nil) != (health.Problem == nil) || last.Problem != nil && *last.Problem != *health.Problem
}

// about is a member's problem, as its routes show it.
func about(name string, p *problem.Problem) *problem.Problem {
	return &problem.Problem{Class: p.Class, Reason: p.Reason, Message: problem.Printable("member " + name + ": " + p.Message)}
}

// Summary is the message for a member that has no problem.
func (h Health) Summary() string {
	if h.Caveat != "" {
		return "it answers, but " + h.Caveat
	}
	return "it answers, and accepts the credential"
}
