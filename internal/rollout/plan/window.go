package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a window must not depend on what the host has installed
)

// Window is the times of the week at which a rollout may begin. The zero value is always.
type Window struct {
	text string
	days [7]bool
	// from and to are minutes after midnight. The window ends on the next day unless to is later than from.
	from, to int
	zone     *time.Location
}

var (
	windowPattern = regexp.MustCompile(`^(?:([A-Za-z,-]+) +)?([01]?\d|2[0-3]):([0-5]\d)-([01]?\d|2[0-4]):([0-5]\d)(?: +(\S+))?$`)
	weekdays      = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}
)

// Set reads a window such as "Mon-Fri 22:00-06:00 Europe/Berlin". The days and the zone are optional.
func (w *Window) Set(text string) error {
	*w = Window{text: strings.TrimSpace(text)}
	if w.text == "" {
		return nil
	}
	parts := windowPattern.FindStringSubmatch(w.text)
	if parts == nil {
		return fmt.Errorf("%.64q is not a window such as \"Mon-Fri 22:00-06:00 Europe/Berlin\"", text)
	}
	minutes := func(hour, minute string) int {
		h, _ := strconv.Atoi(hour) // the pattern has checked both
		m, _ := strconv.Atoi(minute)
		return 60*h + m
	}
	w.from, w.to = minutes(parts[2], parts[3]), minutes(parts[4], parts[5])
	var err error
	w.zone, err = time.LoadLocation(parts[6])
	if err != nil || parts[6] == "Local" {
		return fmt.Errorf("there is no time zone %.64q; use a name such as Europe/Berlin", parts[6])
	}
	if parts[1] == "" {
		parts[1] = "sun-sat"
	}
	for span := range strings.SplitSeq(strings.ToLower(parts[1]), ",") {
		first, last, isRange := strings.Cut(span, "-")
		if !isRange {
			last = first
		}
		day, end := slices.Index(weekdays, first), slices.Index(weekdays, last)
		if day < 0 || end < 0 {
			return fmt.Errorf("%.64q is not a day such as Mon, or a range such as Mon-Fri", span)
		}
		w.days[end] = true
		for ; day != end; day = (day + 1) % len(weekdays) {
			w.days[day] = true
		}
	}
	return nil
}

func (w *Window) String() string { return w.text }

// Type makes a Window a flag.
func (*Window) Type() string { return "window" }

// Opens returns now if the window is open, and otherwise when it next is.
func (w *Window) Opens(now time.Time) time.Time {
	if w.text == "" {
		return now
	}
	year, month, today := now.In(w.zone).Date()
	for day := today - 1; ; day++ {
		start, end := w.timeOn(year, month, day, w.from), w.timeOn(year, month, day, w.to)
		if w.to <= w.from {
			end = w.timeOn(year, month, day+1, w.to)
		}
		weekday := time.Date(year, month, day, 12, 0, 0, 0, w.zone).Weekday()
		switch {
		case !w.days[weekday] || !now.Before(end):
		case !start.Before(end):
			// The whole window is in the hour that is skipped when summer time begins.
		case now.Before(start):
			return start
		default:
			return now
		}
	}
}

// timeOn returns when the zone's clocks show that many minutes after midnight. If they skip that time, it returns when they jump.
func (w *Window) timeOn(year int, month time.Month, day, minutes int) time.Time {
	t := time.Date(year, month, day, 0, minutes, 0, 0, w.zone)
	wanted := time.Date(year, month, day, 0, minutes, 0, 0, time.UTC)
	shown := time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), 0, 0, time.UTC)
	lastJump, nextJump := t.ZoneBounds()
	switch {
	case shown.After(wanted):
		return lastJump
	case shown.Before(wanted):
		return nextJump
	}
	return t
}
