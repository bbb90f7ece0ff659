// Package job is an account at any service, which a user's own Jobs change and check.
//
// The Jobs are made from a suspended CronJob that names the ManagedSecret and the usernames. Whoever
// can write that CronJob can run its pods anyway, so the ManagedSecret's author gains no right.
//
// An account has one Job at a time, always under the same name. So a process that takes over finds
// what the last one left, and two changes never run at once. run.go has the life of that Job.
package job

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/account"
)

const (
	// ExitRefused is the exit code by which a Job says no. Common tools do not use it, so a script that fails does not give it by chance.
	ExitRefused = 115

	// DefaultTimeout is how long one Job may take.
	DefaultTimeout = 5 * time.Minute
	// MaxTimeout is the most that a spec may ask for.
	MaxTimeout = 30 * time.Minute

	// mostJobsInACall allows for retiring, checking and ending the sessions of all the logins that a ledger keeps.
	mostJobsInACall = 40
)

// Account is a login that the Jobs of one CronJob manage.
type Account struct {
	// Owner is the name of the ManagedSecret, which is in the CronJob's namespace.
	Namespace, Owner, CronJob string
	Username                  string
	// AlternateUsername, unless empty, takes turns with Username.
	AlternateUsername string
	Timeout           time.Duration
}

// Identity implements account.Account.
func (a Account) Identity() string {
	return fmt.Sprintf("job://%s/%s/%s", a.Namespace, a.CronJob, a.Username)
}

// NextUsername implements account.Account.
func (a Account) NextUsername(current string) string {
	if current == a.Username && a.AlternateUsername != "" {
		return a.AlternateUsername
	}
	return a.Username
}

// CallTimeout is never meant to be reached, because each Job has a timeout of its own.
func (a Account) CallTimeout() time.Duration { return mostJobsInACall * a.patience() }

// Validate says what is wrong with the spec.
func (a Account) Validate() error {
	isSeparator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) || unicode.IsControl(r) }
	switch {
	case a.Username == "" || strings.ContainsFunc(a.Username+a.AlternateUsername, isSeparator):
		return problem.Stall(problem.InvalidSpec, "a username cannot be empty, or have a comma, a space or a control character")
	case a.Username == a.AlternateUsername:
		return problem.Stall(problem.InvalidSpec, "alternateUsername is the same as username; remove it if that user can have two passwords at once")
	case a.Timeout < time.Second || a.Timeout > MaxTimeout:
		return problem.Stall(problem.InvalidSpec, "timeout must be from 1s to %v", MaxTimeout)
	}
	return nil
}

// Cluster is where the Jobs run.
type Cluster struct {
	// Live reads Jobs and CronJobs from the API server, and Writer writes Jobs.
	Live   client.Reader
	Writer client.Writer
	// Secrets keeps the passwords out of its errors.
	Secrets *kube.Cluster
}

// New returns the server for one call of the engine. It is not safe for concurrent use.
func New(a Account, cluster Cluster) account.Server { return &server{Account: a, cluster: cluster} }

type server struct {
	Account
	cluster Cluster
	// done has the digests of the changes that this call has made. Each Job's Secret repeats
	// them, so that after a crash the call carries on where it was, and does not start again.
	done []string
}

// Set retires first, because a service may allow only two passwords at once.
func (s *server) Set(ctx context.Context, wanted account.Wanted) error {
	if err := wanted.Validate(); err != nil {
		return err
	}
	working := step{current: wanted.Current, isFirst: wanted.IsFirst}
	if wanted.Former != nil {
		working.former = *wanted.Former
	}
	var steps []step
	for _, login := range wanted.Retired {
		if !s.isReplacedBy(wanted.Working(), login) {
			steps = append(steps, working.of(actionRetire, login))
		}
	}
	return s.change(ctx, append(steps, working.of(actionSet, wanted.Current))...)
}

// isReplacedBy reports whether a login ends when another is set. Where users take turns, each has
// one password, and a Job that retires it may well disable the user.
func (s *server) isReplacedBy(working []account.Login, login account.Login) bool {
	return s.AlternateUsername != "" && slices.ContainsFunc(working, func(other account.Login) bool { return other.Username == login.Username })
}

func (s *server) Check(ctx context.Context, login account.Login) (account.Verdict, error) {
	if !login.IsKnown() {
		return account.NotProbed, nil
	}
	switch isRefused, err := s.run(ctx, step{action: actionCheck, login: login}); {
	case err != nil:
		return account.Undecided, err
	case isRefused:
		return account.Refused, nil
	}
	return account.Accepted, nil
}

func (s *server) EndSessions(ctx context.Context, login account.Login) error {
	return s.change(ctx, step{action: actionEndSessions, login: login})
}

// Remove retires each login, with none that must keep working.
func (s *server) Remove(ctx context.Context, logins ...account.Login) error {
	var steps []step
	for _, login := range logins {
		steps = append(steps, step{action: actionRetire, login: login})
	}
	return s.change(ctx, steps...)
}

func (s *server) change(ctx context.Context, steps ...step) error {
	for _, next := range steps {
		isRefused, err := s.run(ctx, next)
		if err != nil {
			return err
		}
		if isRefused {
			return problem.Retry(problem.AccountDenied, "Job %s refused to %s for the user %q, with exit code %d; its log may say why",
				s.jobPath(), next.action.phrase(), next.login.Username, ExitRefused)
		}
		s.done = append(s.done, next.digest())
	}
	return nil
}
