package pool

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// A tenant chooses what its own store answers, so the answers that stay in memory are limited.
const (
	maxBytesPerUser      = 8 << 20
	maxBytesPerNamespace = 32 << 20
)

// budget counts the bytes of the answers that are held for each user. A user
// with no name stands for its whole namespace.
type budget map[User]int

func sizeOf(version store.Version) int { return version.Payload.Bytes.Len() + version.Fields.Len() }

// charge gives bytes back if they are negative.
func (b budget) charge(user User, bytes int) {
	for _, account := range []User{user, {Namespace: user.Namespace}} {
		b[account] += bytes
		if b[account] == 0 {
			delete(b, account)
		}
	}
}

// payerAmong returns any of users that has room, so that a greedy one takes nothing from those who share its key.
func (b budget) payerAmong(users sets.Set[User], bytes int) (payer User, found bool) {
	for user := range users {
		if b[user]+bytes <= maxBytesPerUser && b[User{Namespace: user.Namespace}]+bytes <= maxBytesPerNamespace {
			return user, true
		}
	}
	return User{}, false
}

func overBudget(place RemoteSecret) *problem.Problem {
	return problem.Stall(problem.TooLarge, "with %s, the remote secrets would pass %d MiB for this object or %d MiB for its namespace; read fewer or smaller ones",
		place, maxBytesPerUser>>20, maxBytesPerNamespace>>20)
}
