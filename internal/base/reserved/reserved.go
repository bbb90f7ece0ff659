// Package reserved recognises the names and the content of Keyward's backups and journals in a
// secret manager, so that no tenant's store, lease or object can reach them.
//
// This holds whether or not this installation has a backup store, because another
// cluster may keep its backups in the same place.
package reserved

import (
	"net/url"
	"regexp"
	"strings"

	"keyward.dev/keyward/internal/base/problem"
)

const (
	// NamePrefix and 32 hexadecimal digits begin the name of each remote secret of a backup.
	NamePrefix = "keyward-backup-"
	// RecordMarker begins its content, before a format number and a checksum.
	RecordMarker = "keyward-backup-record"
	// JournalSuffix follows the key of a home in the key of its journal. Every service allows these characters.
	JournalSuffix = "-keyward-journal"
)

var (
	// namePattern is looked for anywhere in a key, and in any case. So it is found behind a prefix, in an ARN or a path, and at Azure.
	namePattern   = regexp.MustCompile(`(?i)` + NamePrefix + `[0-9a-f]{32}`)
	recordPattern = regexp.MustCompile(RecordMarker + ` [0-9]+ [0-9a-f]{64} `)
	// journalPattern also finds a journal that is quoted in other JSON.
	journalPattern = regexp.MustCompile(`\{\\*"keywardJournal\\*":[0-9]`)
)

// IsName reports whether a key or a path could lead to a backup.
func IsName(key string) bool {
	// A webhook's URL can have the key in it as it is.
	unescaped, _ := url.PathUnescape(key)
	return namePattern.MatchString(key) || namePattern.MatchString(unescaped)
}

// IsJournal reports whether a key is that of a home's journal.
func IsJournal(key string) bool { return strings.HasSuffix(strings.TrimRight(key, "/"), JournalSuffix) }

// CheckName refuses a key or a path that could lead to a backup, or that is a journal's.
func CheckName(key string) error {
	switch {
	case IsName(key):
		return problem.Stall(problem.NotPermitted, "%.200q is among the names that Keyward keeps for its backups; choose another", key)
	case IsJournal(key):
		return problem.Stall(problem.NotPermitted, "%.200q ends in %s, as the journals of homes do; choose another key", key, JournalSuffix)
	}
	return nil
}

// CheckContent refuses an answer that has a backup or a journal in it, under whatever name it was asked for.
func CheckContent(content []byte) error {
	switch {
	case recordPattern.Match(content):
		return problem.Stall(problem.NotPermitted, "the answer holds one of Keyward's backups, which no object may read; choose another key")
	case journalPattern.Match(content):
		return problem.Stall(problem.NotPermitted, "the answer holds the journal of a home, which no object may read; choose another key")
	}
	return nil
}
