package render

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"regexp"

	"golang.org/x/crypto/bcrypt"

	"keyward.dev/keyward/internal/sensitive"
)

const (
	// maxSalted bounds the slow calls in one rendering. Each takes tens of milliseconds.
	maxSalted      = 32
	bcryptCost     = 10
	bcryptMaxInput = 72
)

// Salts keeps the output of salted functions the same from one rendering to
// the next, for as long as their input is the same.
type Salts struct {
	// Key keys the digests by which results are found.
	Key sensitive.Value
	// Known is the results of the last rendering.
	Known sensitive.Data
	// Published is the Secret's present data. A result that is not Known but is
	// found there, and checks out, is used again.
	Published sensitive.Data
	// Used collects the results of this rendering, to be Known next time.
	Used sensitive.Data

	checks int
	// blank, if set, stands in for every result.
	blank string
}

// salted is one call of a function whose output is random.
type salted struct {
	input []string
	// find returns the pieces of published content that could be its output.
	find  func(content []byte) [][]byte
	check func(output []byte) bool
	make  func() ([]byte, error)
}

func (s *Salts) result(call salted) (string, error) {
	if s.blank != "" {
		return s.blank, nil
	}
	mac := hmac.New(sha256.New, s.Key.Reveal())
	_, _ = fmt.Fprintf(mac, "%q", call.input)
	id := fmt.Sprintf("%x", mac.Sum(nil)[:16])

	result, ok := s.Used[id]
	if ok {
		return string(result.Reveal()), nil
	}
	if len(s.Used) == maxSalted {
		return "", safeError(fmt.Sprintf("the template makes more than %d salted results", maxSalted))
	}
	if result, ok = s.Known[id]; !ok {
		output := s.published(call)
		if output == nil {
			var err error
			if output, err = call.make(); err != nil {
				return "", err
			}
		}
		result = sensitive.New(output)
	}
	if s.Used == nil {
		s.Used = sensitive.Data{}
	}
	s.Used[id] = result
	return string(result.Reveal()), nil
}

func (s *Salts) published(call salted) []byte {
	for _, key := range sortedKeys(s.Published) {
		for _, candidate := range call.find(s.Published[key].Reveal()) {
			if s.taken(candidate) {
				continue
			}
			if s.checks++; s.checks > 2*maxSalted {
				return nil
			}
			if call.check(candidate) {
				return candidate
			}
		}
	}
	return nil
}

// taken reports whether candidate is known to be the result of another input.
func (s *Salts) taken(candidate []byte) bool {
	for _, results := range []sensitive.Data{s.Known, s.Used} {
		for _, result := range results {
			if result.Equal(sensitive.New(candidate)) {
				return true
			}
		}
	}
	return false
}

// bcryptHash leaves out costs above 12, which would take seconds or days to check.
var bcryptHash = regexp.MustCompile(`\$2[aby]\$(0[4-9]|1[0-2])\$[./A-Za-z0-9]{53}`)

func (r *run) bcrypt(password string) (string, error) {
	if len(password) > bcryptMaxInput {
		return "", safeError(fmt.Sprintf("bcrypt takes at most %d bytes", bcryptMaxInput))
	}
	return r.salts.result(salted{
		input: []string{"bcrypt", password},
		find:  func(content []byte) [][]byte { return bcryptHash.FindAll(content, 2*maxSalted) },
		check: func(hash []byte) bool { return bcrypt.CompareHashAndPassword(hash, []byte(password)) == nil },
		make:  func() ([]byte, error) { return bcrypt.GenerateFromPassword([]byte(password), bcryptCost) },
	})
}
