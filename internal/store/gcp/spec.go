package gcp

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"keyward.dev/keyward/internal/base/lazy"
)

// SecretSpec is how a secret should be. What it leaves out stays as it is,
// unless an earlier spec had it: then it is removed.
type SecretSpec struct {
	// Replication is fixed at creation. Nil is automatic for a new secret, and
	// accepts whatever an existing one has.
	Replication *Replication
	// Topics are of the form projects/P/topics/T.
	Topics []string
	// ExpireTime is when Google deletes the secret.
	ExpireTime time.Time
	// TTL is the alternative to ExpireTime. It runs from when it was last changed.
	TTL      time.Duration
	Rotation *Rotation
	// VersionAliases maps aliases to version numbers.
	VersionAliases      map[string]string
	Labels, Annotations map[string]string
}

// Rotation is when Google notifies the topics.
type Rotation struct {
	// NextTime is where the schedule starts. Once it has passed, Google's own is kept.
	NextTime time.Time
	Period   time.Duration
}

// Google's limits. Its own refusals say why only in a body that we do not show.
const (
	maxLabels      = 64
	maxAliases     = 50
	maxLabelLength = 63
	maxTopics      = 10
	maxAnnotations = 16 << 10
)

var (
	// These leave the length out: counted Unicode classes compile to megabytes.
	labelKeyPattern      = regexp.MustCompile(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]*$`)
	labelValuePattern    = regexp.MustCompile(`^[\p{Ll}\p{Lo}\p{N}_-]*$`)
	annotationKeyPattern = lazy.Regexp(`^[a-zA-Z0-9]([\w.-]{0,61}[a-zA-Z0-9])?$`)
	topicPattern         = regexp.MustCompile(`^projects/[^/]+/topics/[^/]+$`)
)

// Check returns what EnsureSecret would refuse before it calls Google.
func (s SecretSpec) Check(key string) error {
	return cmp.Or(s.validate(), (&Client{refusesBackups: true}).Accepts(key, nil))
}

func (s SecretSpec) validate() error {
	return cmp.Or(s.Replication.validate(), s.validateMaps(), s.validateTopics(), s.validateTimes())
}

func (s SecretSpec) validateMaps() error {
	for _, key := range sortedKeys(s.Labels) {
		length := max(utf8.RuneCountInString(key), utf8.RuneCountInString(s.Labels[key]))
		if length > maxLabelLength || !labelKeyPattern.MatchString(key) || !labelValuePattern.MatchString(s.Labels[key]) {
			return invalidSpec("label %q does not suit Google: names and values are up to 63 lower-case letters, digits, hyphens and underscores, and names start with a letter", key)
		}
	}
	size := 0
	for _, key := range sortedKeys(s.Annotations) {
		size += len(key) + len(s.Annotations[key])
		if !annotationKeyPattern().MatchString(key) {
			return invalidSpec("annotation %q does not suit Google: names are up to 63 letters and digits, with hyphens, underscores and dots between", key)
		}
		if slices.Contains(reservedAnnotations, key) {
			return invalidSpec("annotation %q is reserved for Keyward; choose another name", key)
		}
	}
	for _, alias := range sortedKeys(s.VersionAliases) {
		if !aliasPattern().MatchString(alias) || alias == latest || alias == "NEW" {
			return invalidSpec("alias %q does not suit Google: it is a letter and up to 62 letters, digits, hyphens and underscores, but not latest or NEW", alias)
		}
		if !numberPattern.MatchString(s.VersionAliases[alias]) {
			return invalidSpec("alias %q must name a version number from 1", alias)
		}
	}
	switch {
	case len(s.Labels) > maxLabels:
		return invalidSpec("Google allows at most %d labels", maxLabels)
	case size >= maxAnnotations:
		return invalidSpec("Google allows less than 16 KiB of annotations")
	case len(s.VersionAliases) > maxAliases:
		return invalidSpec("Google allows at most %d version aliases", maxAliases)
	}
	return nil
}

func (s SecretSpec) validateTopics() error {
	if len(s.Topics) > maxTopics {
		return invalidSpec("Google allows at most %d topics", maxTopics)
	}
	for _, topic := range s.Topics {
		if !topicPattern.MatchString(topic) {
			return invalidSpec("topic %q is not of the form projects/PROJECT/topics/TOPIC", topic)
		}
	}
	return nil
}

func (s SecretSpec) validateTimes() error {
	switch {
	case s.TTL < 0:
		return invalidSpec("ttl must be positive")
	case s.TTL > 0 && !s.ExpireTime.IsZero():
		return invalidSpec("ttl and expireTime are alternatives; keep one")
	case !s.ExpireTime.IsZero() && s.ExpireTime.Before(time.Now()):
		return invalidSpec("expireTime has passed, and Google deletes a secret at that time; move or remove it")
	case s.Rotation == nil:
		return nil
	case s.Rotation.NextTime.IsZero():
		return invalidSpec("rotation needs a nextRotationTime")
	case s.Rotation.Period != 0 && s.Rotation.Period < time.Hour:
		return invalidSpec("rotationPeriod must be at least 3600s")
	}
	return nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
