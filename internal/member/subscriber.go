package member

import (
	"context"

	"keyward.dev/keyward/internal/base/problem"
)

// Subscriber is an engine or a dialect that works on members. All three functions
// are required. For one member they are called in order, and never at the same time.
type Subscriber struct {
	// Connected is called with each new connection, once its caches have synced. The
	// job that it returns, unless nil, runs until the connection ends. A dry run
	// does not run it, so whatever writes to the member belongs in the job.
	Connected func(member string, connection *Connection) (job func(context.Context))
	// Disconnected says that the member cannot be used, and why. Its jobs have returned by
	// then. A nil cause means that a new attempt is under way, and its result will follow.
	Disconnected func(member string, cause *problem.Problem)
	// Removed says that the member is no longer registered.
	Removed func(member string)
}

type subscribers []Subscriber

// connected tells each subscriber of a connection, and returns their jobs.
func (all subscribers) connected(c *Connection) (jobs []func(context.Context)) {
	for _, subscriber := range all {
		if job := subscriber.Connected(c.member, c); job != nil {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// serve is connected, and also starts the jobs.
func (all subscribers) serve(c *Connection) {
	for _, job := range all.connected(c) {
		c.run(job)
	}
}

// disconnected puts the member's name before the cause, since subscribers show it in the status of other objects.
func (all subscribers) disconnected(member string, cause *problem.Problem) {
	if cause != nil {
		message := problem.Printable("member " + member + ": " + cause.Message)
		cause = &problem.Problem{Class: cause.Class, Reason: cause.Reason, Message: message}
	}
	for _, subscriber := range all {
		subscriber.Disconnected(member, cause)
	}
}

func (all subscribers) removed(member string) {
	for _, subscriber := range all {
		subscriber.Removed(member)
	}
}
