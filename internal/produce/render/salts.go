package render

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"regexp"
	"time"

	"golang.org/x/crypto/bcrypt"

	"keyward.dev/keyward/internal/base/sensitive"
)

const (
	// maxSalted bounds the slow calls in one rendering. Each takes tens of milliseconds.
	maxSalted      = 32
	bcryptCost     = 10
	bcryptMaxInput = 72
	// maxHashes is how many are picked out of the Secret. One result may be there many times.
	maxHashes = 1024
	// maxCheckRounds bounds the search for hashes in the Secret, to the work of 64 hashes of our own.
	maxCheckRounds = 2 * maxSalted << bcryptCost
)

var errTooManySalted = safeError(fmt.Sprintf("the template makes more than %d salted results", maxSalted))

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
	// Now is when a Session's new results are made, and tells it that a certificate is due. Zero means the system's clock.
	Now time.Time

	// hashes is the bcrypt hashes in Published, once searched is set.
	hashes   [][]byte
	searched bool
	// checkRounds is the work that has gone into checking them.
	checkRounds int
	// forecast makes no result that is not Known.
	forecast bool
	// blank, if set, stands in for every result.
	blank string
}

// salted is one call of a function whose output is random.
type salted struct {
	input []string
	// make is called only if the output for this input is not known.
	make func() ([]byte, error)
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
		return "", errTooManySalted
	}
	result, ok = s.Known[id]
	if !ok {
		output, err := s.output(call)
		if err != nil {
			return "", err
		}
		result = sensitive.New(output)
	}
	if s.Used == nil {
		s.Used = sensitive.Data{}
	}
	s.Used[id] = result
	return string(result.Reveal()), nil
}

func (s *Salts) output(call salted) ([]byte, error) {
	if s.forecast {
		// It is as long as a bcrypt hash, for a template that slices one.
		return []byte(rand.Text() + rand.Text() + rand.Text())[:60], nil
	}
	return call.make()
}

// hashesIn returns the bcrypt hashes in a Secret's data.
func hashesIn(data sensitive.Data) (hashes [][]byte) {
	for _, key := range sortedKeys(data) {
		hashes = append(hashes, bcryptHash.FindAll(data[key].Reveal(), maxHashes-len(hashes))...)
	}
	return hashes
}

// publishedHash returns a bcrypt hash of password from the Secret, or nil. It also returns nil if the run gives up.
func (r *run) publishedHash(password string) []byte {
	s := r.salts
	if !s.searched {
		s.searched = true
		s.hashes = hashesIn(s.Published)
	}
	for _, hash := range s.hashes {
		cost, err := bcrypt.Cost(hash)
		if err != nil || s.taken(hash) {
			continue
		}
		s.checkRounds += 1 << max(cost, bcryptCost)
		if s.checkRounds > maxCheckRounds || r.proceed(true) != nil {
			return nil
		}
		if bcrypt.CompareHashAndPassword(hash, []byte(password)) == nil {
			return hash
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
	return r.salts.result(salted{input: []string{"bcrypt", password}, make: func() ([]byte, error) {
		if hash := r.publishedHash(password); hash != nil {
			return hash, nil
		}
		if err := r.proceed(true); err != nil {
			return nil, err
		}
		return bcrypt.GenerateFromPassword([]byte(password), bcryptCost)
	}})
}
