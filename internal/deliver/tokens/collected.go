package tokens

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// KubeconfigKey is the key of a collected token's Secret.
const KubeconfigKey = "kubeconfig"

// Token is a minted token on its way to the hub, or the reason why it is not collected.
type Token struct {
	Owner owned.Owner
	// To is the Secrets on the hub that get it.
	To []kube.Ref
	// Content is nil if there is a Problem. Version is that of the Secret that it was read from.
	Content *owned.Content
	Version string
	Problem *problem.Problem
}

// ContentOf returns the content of a Secret on the hub that holds a kubeconfig.
func ContentOf(kubeconfig sensitive.Value) *owned.Content {
	return &owned.Content{Type: corev1.SecretTypeOpaque, Data: sensitive.Data{KubeconfigKey: kubeconfig}}
}

func (t Token) equals(other Token) bool {
	isSameResult := t.Content == other.Content && ptr.Equal(t.Problem, other.Problem)
	return isSameResult && t.Owner == other.Owner && slices.Equal(t.To, other.To)
}

// Collected holds the tokens that have been read from members. The job of the Secret on the
// member puts each here, so that no worker of the hub ever waits on a member. The zero value is empty.
type Collected struct {
	mu     sync.Mutex
	tokens map[kube.Ref]Token
}

// Get returns what has been collected from a Secret on a member. It is zero if nothing has.
func (c *Collected) Get(minted kube.Ref) Token {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.tokens[minted]
}

// For is Get for one owner. If it has no token there, the result has the problem to show.
func (c *Collected) For(owner owned.Owner, minted kube.Ref) Token {
	if token := c.Get(minted); token.Owner == owner {
		return token
	}
	return Token{Problem: problem.Wait(problem.Progressing, "%s has no token to collect yet", minted)}
}

// Set replaces what has been collected from a Secret, and returns the Secrets on the hub that
// must follow. A zero token removes it.
func (c *Collected) Set(minted kube.Ref, token Token) (affected []kube.Ref) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := c.tokens[minted]
	switch {
	case last.equals(token):
		return nil
	case len(token.To) == 0:
		delete(c.tokens, minted)
	case c.tokens == nil:
		c.tokens = map[kube.Ref]Token{minted: token}
	default:
		c.tokens[minted] = token
	}
	return slices.Concat(last.To, token.To)
}

// Forget removes the tokens of a member, and returns the Secrets on the hub that must follow.
func (c *Collected) Forget(member string) (affected []kube.Ref) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for minted, token := range c.tokens {
		if minted.Member == member {
			affected = append(affected, token.To...)
			delete(c.tokens, minted)
		}
	}
	return affected
}
