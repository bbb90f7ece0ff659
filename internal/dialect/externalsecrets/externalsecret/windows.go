package externalsecret

import (
	"errors"
	"fmt"
	"strings"
	"time"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/produce/rotation"
)

const (
	maxWindows        = 64
	maxScheduleLength = 256
)

// windows is an ExternalSecret's syncWindows. The zero value denies nothing.
type windows struct {
	areAllowed bool
	all        []window
}

type window struct {
	starts rotation.Schedule
	length time.Duration
}

// parseWindows leaves out a window that cannot be used, as the operator does, and warns of it.
func parseWindows(spec *api.SyncWindows) (parsed windows, warnings []*problem.Problem) {
	if spec == nil || len(spec.Windows) == 0 {
		return windows{}, nil
	}
	parsed.areAllowed = spec.Kind == "allow"
	var faults []error
	if len(spec.Windows) > maxWindows {
		faults = append(faults, fmt.Errorf("only the first %d windows count", maxWindows))
	}
	for i, w := range spec.Windows[:min(len(spec.Windows), maxWindows)] {
		one, err := parseWindow(w)
		if err != nil {
			faults = append(faults, fmt.Errorf("windows[%d] is skipped: %w", i, err))
			continue
		}
		parsed.all = append(parsed.all, one)
	}
	if parsed.areAllowed && len(parsed.all) == 0 {
		faults = append([]error{errors.New("no window can open, so the interval brings no refresh")}, faults...)
	}
	return parsed, dialect.Doubts("syncWindows", faults...)
}

func parseWindow(spec api.SyncWindow) (window, error) {
	length, err := time.ParseDuration(string(spec.Duration))
	switch {
	case err != nil || length < 0 || length > rotation.MaxDuration:
		return window{}, fmt.Errorf("%.64q is not a duration, such as 90m", spec.Duration)
	case len(spec.Schedule) > maxScheduleLength:
		return window{}, fmt.Errorf("its schedule is longer than %d bytes", maxScheduleLength)
	}
	expression, zone := strings.TrimSpace(spec.Schedule), ""
	if rest, hasZone := strings.CutPrefix(strings.TrimPrefix(expression, "CRON_"), "TZ="); hasZone {
		zone, expression, _ = strings.Cut(rest, " ")
	}
	if strings.Contains(expression, "@every") || strings.Contains(expression, "TZ=") {
		return window{}, fmt.Errorf("schedule %q names no fixed times; use five cron fields", spec.Schedule)
	}
	starts, err := rotation.ParseCron(expression, zone)
	return window{starts, length}, err
}

// at reports whether timed refreshes are allowed now. If they are not, recheck is the first time at which they may be, or zero.
func (w windows) at(now time.Time) (isOpen bool, recheck time.Time) {
	var nextStart, lastEnd time.Time
	for _, one := range w.all {
		// Both ends belong to a window.
		switch start := one.starts.Next(now.Add(-one.length - time.Nanosecond)); {
		case start.IsZero():
		case !start.After(now):
			if end := start.Add(one.length); end.After(lastEnd) {
				lastEnd = end
			}
		case nextStart.IsZero() || start.Before(nextStart):
			nextStart = start
		}
	}
	isInside := !lastEnd.IsZero()
	switch {
	case isInside == w.areAllowed:
		return true, time.Time{}
	case w.areAllowed:
		return false, nextStart
	}
	return false, lastEnd.Add(time.Second)
}
