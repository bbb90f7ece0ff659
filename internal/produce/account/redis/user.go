package redis

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/account/wire"
)

// hash is a password's SHA-256, in lower-case hex.
type hash string

func hashOf(password sensitive.Value) hash {
	sum := sha256.Sum256(password.Reveal())
	return hash(hex.EncodeToString(sum[:]))
}

func (h hash) Matches(password sensitive.Value) bool { return h == hashOf(password) }

// user is what one node says of the account.
type user struct {
	hashes                  []hash
	isOff, takesAnyPassword bool
	// isAdministrator is true if it may change users, and so give itself anything.
	isAdministrator bool
}

var errMalformed = errors.New("a malformed reply")

// parseUser reads the reply to ACL GETUSER, which is nil for a user that does not exist.
func parseUser(reply any) (*user, error) {
	if reply == nil {
		return nil, nil
	}
	pairs, _ := reply.([]any)
	fields := map[string]any{}
	for pair := range slices.Chunk(pairs, 2) {
		if name, ok := pair[0].(string); ok && len(pair) == 2 {
			fields[name] = pair[1]
		}
	}
	flags, hasFlags := fields["flags"].([]any)
	passwords, hasPasswords := fields["passwords"].([]any)
	commands, hasCommands := fields["commands"].(string)
	if !hasFlags || !hasPasswords || !hasCommands {
		return nil, errMalformed
	}
	u := &user{isOff: slices.Contains(flags, "off"), takesAnyPassword: slices.Contains(flags, "nopass"), isAdministrator: maySetUsers(commands)}
	for _, password := range passwords {
		text, ok := password.(string)
		if !ok {
			return nil, errMalformed
		}
		u.hashes = append(u.hashes, hash(text))
	}
	return u, nil
}

// maySetUsers follows a user's command rules, of which the last that applies wins.
func maySetUsers(commands string) (may bool) {
	for rule := range strings.FieldsSeq(commands) {
		if slices.Contains([]string{"@all", "@admin", "@dangerous", "@slow", "acl", "acl|setuser"}, rule[1:]) {
			may = rule[0] == '+'
		}
	}
	return may
}

// rules returns those with which ACL SETUSER gives the user the wanted passwords in one step, or nil if it has them.
func (u *user) rules(wanted account.Wanted) []string {
	hashes := account.Hashes(wanted, u.hashes, hashOf)
	if slices.Equal(hashes, u.hashes) {
		return nil
	}
	rules := []string{"resetpass"}
	for _, h := range hashes {
		rules = append(rules, "#"+string(h))
	}
	return rules
}

// checkSet refuses a Set that must not be made on this node.
func (n node) checkSet(username string, wanted account.Wanted) error {
	name := "the user " + quote(username) + " at " + n.address
	switch {
	case n.user == nil:
		// ACL SETUSER would create it, with no rights.
		return wire.Failed(n.address, "it has no user %s; correct the name, or create the user on every node, with its rights and no password", quote(username))
	case !wanted.IsFirst:
		return nil
	case n.user.isOff:
		return n.isOff(username)
	case n.user.takesAnyPassword:
		return wire.Failed(n.address, "the user %s is nopass, so its clients may be sending any password or none, and setting one would shut them out; "+
			"give it a password and name that login under `existing`, or if it has no clients, run: ACL SETUSER %[1]s resetpass", quote(username))
	case n.user.isAdministrator && wanted.KeepsUnknown():
		return wire.Protected(name, "may change users, as an administrator does")
	}
	return account.CheckFirst(wanted, name, n.user.hashes)
}

func (n node) isOff(username string) error {
	return wire.Failed(n.address, "the user %s is off; to let it log in, run: ACL SETUSER %[1]s on", quote(username))
}

var plainWord = regexp.MustCompile(`^[\w.:@-]+$`)

// quote writes a name as redis-cli reads it. It is for messages: commands carry each argument apart.
func quote(name string) string {
	if plainWord.MatchString(name) {
		return name
	}
	return strconv.Quote(name)
}
