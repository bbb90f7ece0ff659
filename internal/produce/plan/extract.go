package plan

import (
	"bytes"
	"encoding/base64"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

const (
	// maxParts limits the parts of a search that takes each property.
	maxParts = 10_000
	// maxRenamed is the longest that a name may be before and after each rename.
	maxRenamed = 1024
	// maxRenameSteps bounds the work of all renames of one value, which is done in the owner's job.
	maxRenameSteps = 20_000_000
)

// Rename replaces each match of From in a name. In To, $1 and ${name} stand for its groups.
type Rename struct {
	From *pattern.Search
	To   string
}

// Decoding is how content is written in a store. It is empty for content that is taken as it is.
type Decoding string

// The decodings. The ids in ledgers depend on these words.
const (
	Base64    Decoding = "Base64"
	Base64URL Decoding = "Base64URL"
)

// decode allows a byte order mark, line breaks, and content with or without padding.
func (d Decoding) decode(content sensitive.Value) (decoded sensitive.Value, ok bool) {
	if d == "" {
		return content, true
	}
	encoding := base64.RawStdEncoding
	if d == Base64URL {
		encoding = base64.RawURLEncoding
	}
	text := bytes.TrimSpace(bytes.TrimPrefix(content.Reveal(), []byte("\ufeff")))
	b, err := encoding.AppendDecode(nil, bytes.TrimRight(text, "=\r\n"))
	return sensitive.New(b), err == nil
}

// extract returns what the value asks for of a reading. For a value with parts, that is a JSON object of them.
func (p *Pulled) extract(reading pool.Reading) (sensitive.Value, *problem.Problem) {
	if !p.All {
		return p.contentOf(p.Remote, reading.Version)
	}
	parts := &partSet{value: p, data: sensitive.Data{}, names: map[string]string{}, steps: maxRenameSteps}
	if p.Find == nil {
		if failure := parts.addProperties("", p.Remote, reading.Version); failure != nil {
			return sensitive.Value{}, failure
		}
	}
	for _, match := range reading.Matches {
		if failure := parts.addMatch(match); failure != nil {
			return sensitive.Value{}, failure
		}
	}
	return store.ObjectOf(parts.data).Bytes, nil
}

// contentOf returns one secret or its Property, decoded.
func (p *Pulled) contentOf(remote pool.RemoteSecret, version store.Version) (sensitive.Value, *problem.Problem) {
	content := version.Payload.Bytes
	if p.Property != "" {
		var err error
		content, err = version.Property(p.Property)
		if err != nil {
			return sensitive.Value{}, explainProperties(remote, err)
		}
	}
	decoded, ok := p.Decoding.decode(content)
	if !ok {
		return sensitive.Value{}, problem.Stall(problem.InvalidSource, "what is read from %s is not %s; correct it, or do not decode it", remote, p.Decoding)
	}
	return decoded, nil
}

func explainProperties(remote pool.RemoteSecret, err error) *problem.Problem {
	if missing, isMissing := errors.AsType[*store.MissingProperty](err); isMissing {
		return problem.Wait(problem.InputMissing, "%s %v", remote, missing)
	}
	if problem.Is(err, problem.TooLarge) {
		return remote.Explain(err)
	}
	return problem.Stall(problem.InvalidSource, "%s is not a JSON object, so it has no properties", remote)
}

// partSet collects the parts of one value under their final names, which are called keys here.
type partSet struct {
	value *Pulled
	data  sensitive.Data
	// names has the name from which each key was made.
	names map[string]string
	steps pattern.Steps
}

func (s *partSet) addMatch(match pool.Match) *problem.Problem {
	find := s.value.Find
	remote := find.Secret(s.value.Remote, match.Name)
	name := strings.TrimPrefix(match.Name, find.TrimPrefix)
	if find.EachProperty {
		return s.addProperties(name+"/", remote, match.Version)
	}
	content, failure := s.value.contentOf(remote, match.Version)
	if failure != nil {
		return failure
	}
	return s.add(name, content)
}

func (s *partSet) addProperties(prefix string, remote pool.RemoteSecret, version store.Version) *problem.Problem {
	properties, err := version.Properties()
	if err != nil {
		return explainProperties(remote, err)
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		content, ok := s.value.Decoding.decode(properties[name])
		if !ok {
			return problem.Stall(problem.InvalidSource, "property %.80q of %s is not %s; correct it, or do not decode it", name, remote, s.value.Decoding)
		}
		if failure := s.add(prefix+name, content); failure != nil {
			return failure
		}
	}
	return nil
}

func (s *partSet) add(name string, content sensitive.Value) *problem.Problem {
	key, failure := s.keyFor(name)
	if failure != nil {
		return failure
	}
	if other, taken := s.names[key]; taken {
		return problem.Stall(problem.KeyConflict, "%.200q and %.200q of %s would both have the key %.200q; rename one of them", other, name, s.value.described(), key)
	}
	if s.value.AsKeys && len(validation.IsConfigMapKey(key)) > 0 {
		return problem.Stall(problem.InvalidSource, "%.80q of %s would have the key %.80q, which a Secret cannot have; rename it, or name the keys in template.data", name, s.value.described(), key)
	}
	if s.value.Find != nil && len(s.data) == maxParts {
		return problem.Stall(problem.TooLarge, "%s have more than %d properties; narrow the search", s.value.described(), maxParts)
	}
	s.names[key] = name
	s.data[key] = content
	return nil
}

var notInKeys = regexp.MustCompile(`[^-._a-zA-Z0-9]`)

// keyFor renames a part. The name of a secret that was found then has _ for each character that a key cannot have.
func (s *partSet) keyFor(name string) (string, *problem.Problem) {
	key := name
	for _, rename := range s.value.Renames {
		if len(key) <= maxRenamed {
			key = rename.From.Replace(key, rename.To, &s.steps)
		}
		if len(key) > maxRenamed {
			return "", problem.Stall(problem.TooLarge, "%.80q of %s has more than %d bytes as it is renamed; use shorter names", name, s.value.described(), maxRenamed)
		}
	}
	if s.steps.RanOut() {
		return "", problem.Stall(problem.TooLarge, "renaming the parts of %s takes too much work; use fewer or simpler expressions", s.value.described())
	}
	if s.value.Find != nil {
		key = notInKeys.ReplaceAllString(strings.TrimPrefix(key, "/"), "_")
	}
	return key, nil
}
