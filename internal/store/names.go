package store

import (
	"regexp"

	"keyward.dev/keyward/internal/base/problem"
)

var ownerName = regexp.MustCompile(`^[A-Za-z0-9_./:-]{1,200}$`)

// checkOwner matters most for the empty name, which would match every secret that is not ours.
func checkOwner(owner string) error {
	if !ownerName.MatchString(owner) {
		return problem.Stall(problem.InvalidSpec, "the owner %q must be 1 to 200 ASCII letters, digits and -_./: characters", owner)
	}
	return nil
}
