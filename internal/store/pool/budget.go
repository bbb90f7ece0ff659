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

func sizeOf(reading Reading) int {
	size := sizeOfVersion(reading.Version)
	for _, match := range reading.Matches {
		size += len(match.Name) + sizeOfVersion(match.Version)
	}
	return size
}

func sizeOfVersion(version store.Version) int {
	return version.Payload.Bytes.Len() + version.Fields.Len() + version.Description.Size()
}

// charge gives bytes back if they are negative.
func (b budget) charge(user User, bytes int) {
	for _, account := range []User{user, {Namespace: user.Namespace}} {
		b[account] += bytes
		if b[account] == 0 {
			delete(b, account)
		}
	}
}

// passOn charges an answer to another of its users, after its payer has released it.
// The next read checks whether that user has room.
func (b budget) passOn(a *answer) {
	size := sizeOf(a.last)
	b.charge(a.payer, -size)
	for user := range a.users {
		a.payer = user
		b.charge(user, size)
		return
	}
}

// payerAmong returns any of users that has room. A user that is over its budget then does not keep a key from others who read it too.
func (b budget) payerAmong(users sets.Set[User], bytes int) (payer User, found bool) {
	for user := range users {
		userHasRoom := b[user]+bytes <= maxBytesPerUser
		namespaceHasRoom := b[User{Namespace: user.Namespace}]+bytes <= maxBytesPerNamespace
		if userHasRoom && namespaceHasRoom {
			return user, true
		}
	}
	return User{}, false
}

func overBudget(remote RemoteSecret) *problem.Problem {
	return problem.Stall(problem.TooLarge, "with %s, the remote secrets would pass %d MiB for this object or %d MiB for its namespace; read fewer or smaller ones",
		remote, maxBytesPerUser>>20, maxBytesPerNamespace>>20)
}
