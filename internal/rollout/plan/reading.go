package plan

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/rollout/workload"
)

const (
	// absent stands for the digest of a key that is not there.
	absent = "-"
	// mixed stands for the digest of content that differs from pod to pod. No content matches it.
	mixed = "mixed"
)

// reading records the content of one workload.Use.
type reading struct {
	// Sum is the digest of all the keys that are not in AfterOverlap.
	Sum string `json:"sum"`
	// AfterOverlap has the keys that will change when the overlap of a rotation ends, which must restart no
	// pod. For each it lists the digest of its present content, and then of what it may come to hold.
	AfterOverlap map[string][]string `json:"fading,omitempty"`
	// Keys is the digest of the names of the keys, for a use of all of them. A marker of the first release lacks it.
	Keys string `json:"keys,omitempty"`
	// FreshFrom is pods.Content.FreshFrom in Unix time, as it was when this content was first recorded.
	FreshFrom int64 `json:"from,omitempty"`
	// Assumed says that the pods may have started before this content, and have not been restarted for it.
	Assumed bool `json:"assumed,omitempty"`
}

// freshFrom is zero if there is no telling.
func (r reading) freshFrom() time.Time {
	if r.FreshFrom == 0 {
		return time.Time{}
	}
	return time.Unix(r.FreshFrom, 0)
}

// signer makes one workload's digests. Without the key they allow no guess at a
// value, and they do not show that two workloads or keys have the same value.
type signer struct {
	key sensitive.Value
	// scope is the workload's UID.
	scope string
}

// read records content, which is the keys that use covers.
func (s signer) read(use workload.Use, content map[string]sensitive.Digest, afterOverlap sensitive.Successors) (r reading) {
	for key, digest := range content {
		succession := afterOverlap[key]
		// A copy that lags behind its source does not hold the value that will fade.
		if len(succession.Next) == 0 || succession.Now != digest {
			continue
		}
		accepted := []string{s.signKey(use, key, &digest)}
		for _, next := range succession.Next {
			accepted = append(accepted, s.signKey(use, key, next))
		}
		if r.AfterOverlap == nil {
			r.AfterOverlap = map[string][]string{}
		}
		r.AfterOverlap[key] = accepted
	}
	r.Sum = s.sum(use, content, r.AfterOverlap)
	if use.Key == "" {
		r.Keys = s.sign(fmt.Sprintf("the keys of %s are %q", nameOf(use), slices.Sorted(maps.Keys(content))), nil, nil)
	}
	return r
}

// accepts reports whether content is what r records, or what the end of an overlap makes of that.
func (s signer) accepts(r reading, use workload.Use, content map[string]sensitive.Digest) bool {
	for key, accepted := range r.AfterOverlap {
		if !slices.Contains(accepted, s.signKeyIn(use, key, content)) {
			return false
		}
	}
	return r.Sum == s.sum(use, content, r.AfterOverlap)
}

// matches reports whether content is exactly what r records.
func (s signer) matches(r reading, use workload.Use, content map[string]sensitive.Digest) bool {
	for key, accepted := range r.AfterOverlap {
		if slices.Index(accepted, s.signKeyIn(use, key, content)) != 0 {
			return false
		}
	}
	return r.Sum == s.sum(use, content, r.AfterOverlap)
}

func (s signer) id() string { return s.sign("", nil, nil) }

// sum signs the keys of content that stay the same when the overlap ends.
func (s signer) sum(use workload.Use, content map[string]sensitive.Digest, afterOverlap map[string][]string) string {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(content)), func(key string) bool { return afterOverlap[key] != nil })
	return s.sign(nameOf(use), keys, content)
}

func (s signer) signKeyIn(use workload.Use, key string, content map[string]sensitive.Digest) string {
	if digest, present := content[key]; present {
		return s.signKey(use, key, &digest)
	}
	return absent
}

func (s signer) signKey(use workload.Use, key string, digest *sensitive.Digest) string {
	if digest == nil {
		return absent
	}
	return s.sign(nameOf(use), []string{key}, map[string]sensitive.Digest{key: *digest})
}

func (s signer) sign(label string, keys []string, content map[string]sensitive.Digest) string {
	mac := hmac.New(sha256.New, s.key.Reveal())
	_, _ = fmt.Fprintf(mac, "%q%q", s.scope, label)
	for _, key := range keys {
		_, _ = fmt.Fprintf(mac, "%q", key)
		content[key].Feed(mac)
	}
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:12])
}
