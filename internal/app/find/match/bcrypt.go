package match

import (
	"bytes"
	"fmt"
	"regexp"

	"golang.org/x/crypto/bcrypt"
)

// A bcrypt hash is made to be slow to check, so a Matcher checks only so many different ones, and none above a cost.
const (
	maxHashes   = 200
	maxHashCost = 12
	// maxPassword is the most that bcrypt takes.
	maxPassword = 72
)

var bcryptHash = regexp.MustCompile(`\$2[abxy]?\$\d\d\$[./A-Za-z0-9]{53}`)

// bcryptChecker covers the template functions bcrypt and htpasswd.
type bcryptChecker struct {
	password []byte
	// known has the result for each hash that has been checked.
	known map[string]bool
}

// search reports whether text has a hash of the password. gap, unless empty, says why one was not checked.
func (c *bcryptChecker) search(text []byte) (found bool, gap string) {
	if len(c.password) > maxPassword || !bytes.Contains(text, []byte("$2")) {
		return false, ""
	}
	for _, hash := range bcryptHash.FindAll(text, -1) {
		matches, isKnown := c.known[string(hash)]
		switch cost, _ := bcrypt.Cost(hash); { // A hash with an invalid cost matches nothing.
		case isKnown:
		case cost > maxHashCost:
			gap = fmt.Sprintf("it has a bcrypt hash with a cost above %d", maxHashCost)
		case len(c.known) == maxHashes:
			gap = fmt.Sprintf("it has a bcrypt hash, and only the first %d are checked", maxHashes)
		default:
			matches = bcrypt.CompareHashAndPassword(hash, c.password) == nil
			c.known[string(hash)] = matches
		}
		if matches {
			return true, ""
		}
	}
	return false, gap
}
