package store

import (
	"slices"
	"strconv"
	"strings"
)

const (
	// maxRecord is the limit of Record.Versions.
	maxRecord = 250
	// maxHistory bounds what a damaged record can expand to.
	maxHistory = 10_000

	separator    = "_"
	intentPrefix = "next."
)

// history is Record.Versions, as in "1-4_7_next.8". It may leave out a version
// that we wrote, which is then never retired, but never lists another's.
type history struct {
	// written is in ascending order.
	written []int
	// intent is the number that we were about to write, or 0. It tells our
	// version from another's after a crash or a lost reply.
	intent int
}

// number returns a version's ID as a number, or 0 if the store does not number its versions.
func number(version string) int {
	n, err := strconv.ParseInt(version, 10, 32)
	if err != nil || n < 1 || strconv.FormatInt(n, 10) != version {
		return 0
	}
	return int(n)
}

func parseHistory(text string) history {
	var h history
	for part := range strings.SplitSeq(text, separator) {
		if intent, ok := strings.CutPrefix(part, intentPrefix); ok {
			h.intent = number(intent)
			continue
		}
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		for n, first := number(to), number(from); first > 0 && n >= first && len(h.written) < maxHistory; n-- {
			h.written = append(h.written, n)
		}
	}
	slices.Sort(h.written)
	h.written = slices.Compact(h.written)
	return h
}

func (h history) String() string {
	var parts []string
	for i := 0; i < len(h.written); i++ {
		first, part := i, strconv.Itoa(h.written[i])
		for i+1 < len(h.written) && h.written[i+1] == h.written[i]+1 {
			i++
		}
		if i > first {
			part += "-" + strconv.Itoa(h.written[i])
		}
		parts = append(parts, part)
	}
	if h.intent > 0 {
		parts = append(parts, intentPrefix+strconv.Itoa(h.intent))
	}
	for len(strings.Join(parts, separator)) > maxRecord {
		parts = parts[1:]
	}
	return strings.Join(parts, separator)
}

// add lists a version as ours, and clears the intent.
func (h *history) add(n int) {
	if i, listed := slices.BinarySearch(h.written, n); !listed {
		h.written = slices.Insert(h.written, i, n)
	}
	h.intent = 0
}

// confirm lists a version that has our value as ours, but only if it has the number that we intended to write.
func (h *history) confirm(version string) {
	if h.intent > 0 && h.intent == number(version) {
		h.add(h.intent)
	}
}

// surplus returns our versions that must be retired, so that keep of them remain with the current one.
func (h history) surplus(current, keep int) []int {
	if keep <= 0 {
		return nil
	}
	older, _ := slices.BinarySearch(h.written, current)
	return h.written[:max(older-(keep-1), 0)]
}

func (h history) newest() int {
	if len(h.written) == 0 {
		return 0
	}
	return h.written[len(h.written)-1]
}
