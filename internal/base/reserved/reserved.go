// Package reserved recognises the names and the content of Keyward's backups in a
// secret manager, so that no tenant's store, lease or object can reach them.
//
// This holds whether or not this installation has a backup store, because another
// cluster may keep its backups in the same place.
package reserved

import (
	"net/url"
	"regexp"

	"keyward.dev/keyward/internal/base/problem"
)

const (
	// NamePrefix and 32 hexadecimal digits begin the name of each remote secret of a backup.
	NamePrefix = "keyward-backup-"
	// RecordMarker begins its content, before a format number and a checksum.
	RecordMarker = "keyward-backup-record"
)

var (
	// namePattern is looked for anywhere in a key, and in any case. So it is found behind a prefix, in an ARN or a path, and at Azure.
	namePattern   = regexp.MustCompile(`(?i)` + NamePrefix + `[0-9a-f]{32}`)
	recordPattern = regexp.MustCompile(RecordMarker + ` [0-9]+ [0-9a-f]{64} `)
)

// IsName reports whether a key or a path could lead to a backup.
func IsName(key string) bool {
	// A webhook's URL can have the key in it as it is.
	unescaped, _ := url.PathUnescape(key)
	return namePattern.MatchString(key) || namePattern.MatchString(unescaped)
}

// CheckName refuses a key or a path that could lead to a backup.
func CheckName(key string) error {
	if !IsName(key) {
		return nil
	}
	return problem.Stall(problem.NotPermitted, "%.200q is among the names that Keyward keeps for its backups; choose another", key)
}

// CheckContent refuses an answer that has a backup in it, under whatever name it was asked for.
func CheckContent(content []byte) error {
	if !recordPattern.Match(content) {
		return nil
	}
	return problem.Stall(problem.NotPermitted, "the answer holds one of Keyward's backups, which no object may read; choose another key")
}
