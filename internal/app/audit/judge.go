package audit

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/rotation"
	"keyward.dev/keyward/internal/rollout/pods"
	"keyward.dev/keyward/internal/rollout/workload"
)

const (
	// rotationGrace is how long the controller may take over a rotation before that is overdue.
	rotationGrace = 5 * time.Minute
	// mostNamed is how many values, copies or consumers a message names.
	mostNamed = 3
)

// Policy says when a credential is flagged.
type Policy struct {
	// ExpiringWithin is how near an expiry must be to count.
	ExpiringWithin Period
	// MaxAge, unless zero, is the age at which a value is overdue whatever its schedule.
	MaxAge Period
}

// Period is a flag that takes a duration as manifests write it, such as 90d.
type Period struct {
	text   string
	length time.Duration
}

// Set implements pflag.Value.
func (p *Period) Set(text string) error {
	length, err := rotation.ParseDuration(text)
	if err != nil {
		return err
	}
	if length == 0 {
		return errors.New("it is empty; give a duration such as 90d")
	}
	*p = Period{text, length}
	return nil
}

func (p *Period) String() string { return p.text }

// Type implements pflag.Value.
func (*Period) Type() string { return "duration" }

// verdict is the result of one check. The zero value says that the flag does not apply.
type verdict struct {
	message string
	// isUnchecked says that the flag may apply. It has no meaning beside a message.
	isUnchecked bool
}

// judge completes a credential with its flags. It does no I/O.
func (p Policy) judge(f *facts, now time.Time) Credential {
	verdicts := map[Flag]verdict{
		Expired: f.expired(now), Overdue: p.overdue(f, now), Expiring: p.expiring(f, now),
		StalePod: f.stalePod(), StaleCopy: f.staleCopy(), Unused: f.unused(), Unmanaged: f.unmanaged(),
	}
	c := f.Credential
	c.Findings = []Finding{}
	for _, flag := range Flags {
		switch v := verdicts[flag]; {
		case v.message != "":
			c.Findings = append(c.Findings, Finding{flag, problem.Printable(v.message)})
		case v.isUnchecked:
			c.Unchecked = append(c.Unchecked, flag)
		}
	}
	return c
}

// describeValues joins what describe says of each value, and adds the remedy. It is empty if describe says nothing.
func (f *facts) describeValues(describe func(Value) string) string {
	var clauses []string
	for _, value := range f.Values {
		if clause := describe(value); clause != "" {
			clauses = append(clauses, value.Name+" "+clause)
		}
	}
	if len(clauses) == 0 {
		return ""
	}
	return problem.List(clauses, mostNamed) + "; " + f.remedy()
}

func (f *facts) remedy() string {
	switch {
	case f.ManagedBy == nil:
		return "replace it"
	case f.isCopy:
		return "replace it at its source"
	case f.ownerIsFailing:
		return "mend " + f.ManagedBy.String() + ", which is not ready"
	case f.rotates:
		return fmt.Sprintf("see `keyward status -n %s`, or replace it with `keyward rotate`", f.Namespace)
	}
	return "have " + f.ManagedBy.String() + " replace it"
}

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

func (f *facts) expired(now time.Time) verdict {
	message := f.describeValues(func(v Value) string {
		if v.Expiry.IsZero() || v.Expiry.After(now) {
			return ""
		}
		return "expired on " + day(v.Expiry)
	})
	return verdict{message, f.hasUnreadExpiry || f.ownerIsHidden}
}

func isLate(v Value, now time.Time) bool {
	return !v.NextRotation.IsZero() && now.Sub(v.NextRotation) > rotationGrace
}

func (p Policy) overdue(f *facts, now time.Time) verdict {
	message := f.describeValues(func(v Value) string {
		switch {
		case isLate(v, now):
			return "was due for rotation on " + day(v.NextRotation)
		case p.MaxAge.length > 0 && !v.Since.IsZero() && now.Sub(v.Since) > p.MaxAge.length:
			return fmt.Sprintf("has not changed since %s, which is more than %s", day(v.Since), p.MaxAge.text)
		}
		return ""
	})
	return verdict{message, f.ownerIsHidden}
}

// expiring passes over a value that is to be renewed in time. Otherwise every short-lived token would be flagged for ever.
func (p Policy) expiring(f *facts, now time.Time) verdict {
	message := f.describeValues(func(v Value) string {
		isNear := v.Expiry.After(now) && v.Expiry.Sub(now) <= p.ExpiringWithin.length
		isScheduled := !v.NextRotation.IsZero() && v.NextRotation.Before(v.Expiry)
		willBeRenewed := isScheduled && !isLate(v, now) && !f.ownerIsFailing
		if !isNear || willBeRenewed {
			return ""
		}
		return "expires on " + day(v.Expiry)
	})
	return verdict{message, f.hasUnreadExpiry || f.ownerIsHidden}
}

// holdsFormerValue is false for a consumer whose pods are only draining or starting, as that passes by itself.
func (c Consumer) holdsFormerValue() bool {
	if len(c.Pods) == 0 {
		return c.State == string(workload.Behind) || c.State == string(workload.Stuck)
	}
	return slices.ContainsFunc(c.Pods, func(holder pods.Holder) bool { return !holder.Cause.PassesByItself() })
}

func (f *facts) stalePod() verdict {
	var names []string
	for _, consumer := range f.Consumers {
		if consumer.holdsFormerValue() {
			names = append(names, consumer.String())
		}
	}
	if len(names) == 0 {
		return verdict{isUnchecked: f.hasUnseenPods}
	}
	return verdict{message: fmt.Sprintf("%s may still have a former value; `keyward trace %s -n %s` says what to restart", problem.List(names, mostNamed), f.Name, f.Namespace)}
}

func (f *facts) staleCopy() verdict {
	if len(f.staleCopies) == 0 {
		return verdict{isUnchecked: f.hasUnseenCopies}
	}
	return verdict{message: fmt.Sprintf("the content of %s is not the source's; `keyward trace %s -n %s` says why", problem.List(f.staleCopies, mostNamed), f.Name, f.Namespace)}
}

func (f *facts) unused() verdict {
	switch {
	case len(f.Consumers) > 0, f.isMissing:
		return verdict{}
	case f.hasUnseenConsumers, f.hasUnseenPods, f.hasUnseenCopies:
		return verdict{isUnchecked: true}
	}
	return verdict{message: "no workload, ServiceAccount, Ingress, Gateway or object of Keyward's names it or a copy; before you delete it, make sure that no program reads it through the API"}
}

func (f *facts) unmanaged() verdict {
	switch {
	case f.formerOwner != nil:
		return verdict{message: f.formerOwner.String() + " wrote it and no longer keeps it; apply that again, or delete the Secret"}
	case f.ManagedBy == nil:
		return verdict{message: "nothing rotates or repairs it; let a ManagedSecret adopt it, or pull it from a store"}
	}
	return verdict{isUnchecked: f.ownerIsHidden}
}
