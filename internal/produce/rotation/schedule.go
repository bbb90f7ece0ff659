package rotation

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a schedule must not depend on what the host has installed

	"github.com/robfig/cron/v3"
)

// Schedule says when something falls due.
type Schedule interface {
	// Next returns the first due time after since, or zero if there is none.
	Next(since time.Time) time.Time
}

// Every is due when that long has passed.
type Every time.Duration

// Next implements Schedule.
func (e Every) Next(since time.Time) time.Time { return since.Add(time.Duration(e)) }

type zoned struct {
	schedule cron.Schedule
	zone     *time.Location
}

// Next skips the hour that repeats when summer time ends.
func (z zoned) Next(since time.Time) time.Time {
	since = since.In(z.zone)
	next := z.schedule.Next(since)
	for !next.IsZero() && next.Format(time.DateTime) <= since.Format(time.DateTime) {
		next = z.schedule.Next(next)
	}
	return next
}

// ParseCron reads five cron fields, or a word such as @weekly, in an IANA time
// zone. An empty zone is UTC.
func ParseCron(expression, zone string) (Schedule, error) {
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "Local" {
		return nil, fmt.Errorf("there is no time zone %q; use a name such as Europe/Berlin", zone)
	}
	if strings.Contains(expression, "TZ=") || strings.Contains(expression, "@every") {
		return nil, fmt.Errorf("schedule %q: use the fields timeZone and every for that", expression)
	}
	schedule, err := cron.ParseStandard(strings.TrimSpace(expression))
	if err != nil {
		return nil, fmt.Errorf("schedule %q: %w", expression, err)
	}
	// The search looks five years ahead. The five years after this date include a 29 February.
	if schedule.Next(time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, fmt.Errorf("schedule %q is never due", expression)
	}
	return zoned{schedule, location}, nil
}

// MaxDuration is the longest that any duration may be.
const MaxDuration = 100 * 365 * day

const day = 24 * time.Hour

// ParseDuration reads a duration from one second to a hundred years, such as
// 90d or 1h30m. An empty text gives zero.
func ParseDuration(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	days, rest, hasDays := strings.Cut(text, "d")
	if !hasDays {
		days, rest = "0", text
	}
	count, daysErr := strconv.ParseUint(days, 10, 16)
	duration, err := time.ParseDuration("0s" + rest)
	if daysErr != nil || err != nil || duration > MaxDuration {
		return 0, fmt.Errorf("%q is not a duration of up to 100 years, such as 90d or 1h30m", text)
	}
	duration += time.Duration(count) * day
	if duration < time.Second || duration > MaxDuration {
		return 0, fmt.Errorf("%q is not from one second to 100 years", text)
	}
	return duration, nil
}
