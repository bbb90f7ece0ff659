package render

import (
	"fmt"
	"strconv"
	"time"
)

// instant is what a program takes for the present: the time at which it first ran with this dot.
// The real time would change the Secret at each rendering, and restart its readers.
func (c *Call) instant() (time.Time, error) {
	if !c.now.instant.IsZero() {
		return c.now.instant, nil
	}
	if c.IsReadingBack() {
		return time.Time{}, errCannotReadBack
	}
	mac := c.newMAC()
	size, _ := fmt.Fprintf(mac, "clock %q%q%q%q", c.now.place.Section, c.now.place.Key, c.now.program.source, c.now.dot)
	if err := c.run.charge(size); err != nil {
		return time.Time{}, err
	}
	text, err := c.keep(idOf(mac), 0, nil, func() (string, error) { return strconv.FormatInt(c.clock().UnixNano(), 10), nil })
	if err != nil {
		return time.Time{}, err
	}
	if !c.kept.isBrief {
		c.Warn("its clock shows when the template or its keys last changed, and does not move with each refresh")
	}
	nanoseconds, err := strconv.ParseInt(text, 10, 64)
	c.now.instant = time.Unix(0, nanoseconds)
	return c.now.instant, err
}

// zoneSteps is for reading a time zone from its file.
const zoneSteps = 100

func dateInZone(c *Call, layout string, when any, zone string) (string, error) {
	switch when.(type) {
	case time.Time, int, int32, int64:
	default:
		// Sprig takes anything else for the present.
		now, err := c.instant()
		if err != nil {
			return "", err
		}
		when = now
	}
	if zone != "Local" && zone != "UTC" {
		if err := c.run.step(zoneSteps, 1); err != nil {
			return "", err
		}
	}
	return sprigFunctions["dateInZone"].(func(string, any, string) string)(layout, when, zone), nil
}

func date(c *Call, layout string, when any) (string, error) {
	return dateInZone(c, layout, when, "Local")
}

func htmlDate(c *Call, when any) (string, error) { return date(c, time.DateOnly, when) }

func htmlDateInZone(c *Call, when any, zone string) (string, error) {
	return dateInZone(c, time.DateOnly, when, zone)
}

func ago(c *Call, when any) (string, error) {
	now, err := c.instant()
	then := now
	switch when := when.(type) {
	case time.Time:
		then = when
	case int64:
		then = time.Unix(when, 0)
	case int:
		then = time.Unix(int64(when), 0)
	}
	return now.Sub(then).Round(time.Second).String(), err
}

func durationRound(c *Call, length any) (string, error) {
	if since, isTime := length.(time.Time); isTime {
		now, err := c.instant()
		if err != nil {
			return "", err
		}
		length = int64(now.Sub(since))
	}
	return sprigFunctions["durationRound"].(func(any) string)(length), nil
}
