package store

import (
	"regexp"
	"strings"

	"keyward.dev/keyward/internal/base/problem"
)

// recordFormat is the format that this build reads and writes. A record that names none has it too.
const recordFormat = "1"

// versionsPart is what this format can have between two separators of Record.Versions.
var versionsPart = regexp.MustCompile(`^([0-9]+(-[0-9]+)?|next\.[0-9]+|claim\.[0-9]+\.[A-Za-z0-9]+)$`)

// CheckFormat refuses a secret whose record has a later format, in which even
// the owner may mean something else. format is the store's text, so it is not quoted.
func CheckFormat(key, format string) error {
	if format == "" || format == recordFormat {
		return nil
	}
	return problem.Retry(problem.LaterFormat, "a later release of Keyward wrote the record on %q, so this one leaves that secret alone; run that release again", key)
}

// checkReadable refuses a secret whose record we would destroy by writing it again.
func (s State) checkReadable(key string) error {
	if err := CheckFormat(key, s.Format); err != nil {
		return err
	}
	if s.Record.isSharedByProperty() {
		return problem.Retry(problem.Conflict, "Keyward sets single properties of %q, so it cannot be written as a whole; choose another key, or remove Keyward's record from that secret", key)
	}
	if !isReadable(s.Record.Versions) {
		return errUnreadableList(key)
	}
	return nil
}

func errUnreadableList(key string) error {
	return problem.Retry(problem.LaterFormat, "the list of versions in the record on %q is from a later release of Keyward, or was edited, so this one leaves that secret alone; "+
		"run that release again, or remove the list from the secret's metadata", key)
}

func isReadable(versions string) bool {
	if versions == "" {
		return true
	}
	if len(versions) > maxRecord {
		return false
	}
	for part := range strings.SplitSeq(versions, separator) {
		if !versionsPart.MatchString(part) {
			return false
		}
	}
	return true
}
