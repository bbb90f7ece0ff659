package generators

import (
	"cmp"
	cryptorand "crypto/rand"
	"encoding/base32"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	api "keyward.dev/keyward/api/compat/externalsecrets/generators"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/value"
)

const (
	keyPassword    = "password"
	defaultLength  = 24
	defaultSymbols = "~!@#$%^&*()_+`-={}|[]\\:\"<>?,./"

	maxSymbolBytes = 4096
	maxSecretKeys  = 256
	// maxCharacters is for the passwords of all keys together.
	maxCharacters = 64 << 10
	// unguessableBits is as Generator.IsUnguessable says.
	unguessableBits = 64
)

var encodings = map[string]func([]byte) string{
	"raw":       func(password []byte) string { return string(password) },
	"base64":    base64.StdEncoding.EncodeToString,
	"base64url": base64.URLEncoding.EncodeToString,
	"base32":    base32.StdEncoding.EncodeToString,
	"hex":       hex.EncodeToString,
}

// password makes one for each of its keys.
type password struct {
	keys                     []string
	letters, digits, symbols class
	allowsRepeat             bool
	encoding                 string
}

// class is how many characters are drawn from a set.
type class struct {
	count int
	from  []rune
}

func definePassword(spec api.PasswordSpec) (definition, error) {
	length := spec.Length
	if length <= 0 {
		length = defaultLength
	}
	if err := checkPasswordSize(spec, length); err != nil {
		return definition{}, err
	}
	p := password{
		keys:         spec.SecretKeys,
		letters:      class{from: []rune(value.Lowercase + value.Uppercase)},
		digits:       class{ptr.Deref(spec.Digits, length/4), []rune(value.Digits)},
		symbols:      class{ptr.Deref(spec.Symbols, length/4), distinct(cmp.Or(spec.SymbolCharacters, defaultSymbols))},
		allowsRepeat: spec.AllowRepeat,
		encoding:     cmp.Or(spec.Encoding, "raw"),
	}
	if len(p.keys) == 0 {
		p.keys = []string{keyPassword}
	}
	if spec.NoUpper {
		p.letters.from = []rune(value.Lowercase)
	}
	switch digits, symbols := p.digits.count, p.symbols.count; {
	case encodings[p.encoding] == nil:
		return definition{}, invalid("there is no encoding %.40q; use raw, base64, base64url, base32 or hex", p.encoding)
	case digits < 0 || symbols < 0:
		return definition{}, invalid("digits and symbols cannot be negative")
	case digits > length || symbols > length-digits:
		return definition{}, invalid("%d digits and %d symbols do not fit in a length of %d; lower one of them, or raise the length", digits, symbols, length)
	}
	p.letters.count = length - p.digits.count - p.symbols.count
	if err := p.checkEnoughCharacters(); err != nil {
		return definition{}, err
	}
	return definition{generator: p, isUnguessable: p.bits() >= unguessableBits}, nil
}

func checkPasswordSize(spec api.PasswordSpec, length int) error {
	switch {
	case length > value.MaxPasswordLength:
		return invalid("the length is %d, and a password can have at most %d characters", length, value.MaxPasswordLength)
	case len(spec.SymbolCharacters) > maxSymbolBytes:
		return invalid("symbolCharacters is longer than %d bytes; shorten it", maxSymbolBytes)
	case len(spec.SecretKeys) > maxSecretKeys || len(spec.SecretKeys)*length > maxCharacters:
		return invalid("secretKeys asks for more than %d passwords, or more than %d characters in all; split the generator", maxSecretKeys, maxCharacters)
	}
	for i, key := range spec.SecretKeys {
		if key == "" || len(key) > validation.DNS1123SubdomainMaxLength || slices.Contains(spec.SecretKeys[:i], key) {
			return invalid("secretKeys[%d] is empty, too long or there twice; give each key a name of its own", i)
		}
	}
	return nil
}

// distinct drops repeats, which would be drawn more often than the rest.
func distinct(characters string) []rune {
	return slices.Compact(slices.Sorted(slices.Values([]rune(characters))))
}

func (p password) checkEnoughCharacters() error {
	if p.allowsRepeat {
		return nil
	}
	tooFew := func(name string, wanted, available int) error {
		return invalid("it asks for %d %s, and only %d different ones can be had; set allowRepeat, or ask for fewer", wanted, name, available)
	}
	if p.letters.count > len(p.letters.from) {
		return tooFew("letters", p.letters.count, len(p.letters.from))
	}
	if p.digits.count > len(p.digits.from) {
		return tooFew("digits", p.digits.count, len(p.digits.from))
	}
	if available := len(p.spareSymbols(p.symbols.from)); p.symbols.count > available {
		return tooFew("symbols", p.symbols.count, available)
	}
	return nil
}

// spareSymbols keeps as many symbols as leave enough letters and digits, since a symbol can be one of those too.
func (p password) spareSymbols(symbols []rune) (spare []rune) {
	spareLetters, spareDigits := len(p.letters.from)-p.letters.count, len(p.digits.from)-p.digits.count
	for _, symbol := range symbols {
		left := 0
		switch {
		case slices.Contains(p.letters.from, symbol):
			spareLetters--
			left = spareLetters
		case slices.Contains(p.digits.from, symbol):
			spareDigits--
			left = spareDigits
		}
		if left >= 0 {
			spare = append(spare, symbol)
		}
	}
	return spare
}

// bits leaves out what the order of the classes adds.
func (p password) bits() (bits float64) {
	for _, c := range []class{p.letters, p.digits, p.symbols} {
		choices := len(c.from)
		for range c.count {
			bits += math.Log2(float64(choices))
			if !p.allowsRepeat {
				choices--
			}
		}
	}
	return bits
}

func (p password) Parts() []string { return p.keys }

func (p password) Parameters() string {
	return fmt.Sprintf("passwords %q: %d of %d letters, %d digits, %d of %q, repeat=%t, %s", slices.Sorted(slices.Values(p.keys)),
		p.letters.count, len(p.letters.from), p.digits.count, p.symbols.count, string(p.symbols.from), p.allowsRepeat, p.encoding)
}

func (p password) Generate(value.Env) (sensitive.Data, error) {
	random := rand.New(secureSource{})
	parts := make(sensitive.Data, len(p.keys))
	for _, key := range p.keys {
		draw := p.drawDistinct
		if p.allowsRepeat {
			draw = p.drawAny
		}
		characters := shuffled(random, draw(random))
		parts[key] = sensitive.FromString(encodings[p.encoding]([]byte(string(characters))))
	}
	return parts, nil
}

func (p password) drawAny(random *rand.Rand) (drawn []rune) {
	for _, c := range []class{p.letters, p.digits, p.symbols} {
		for range c.count {
			drawn = append(drawn, c.from[random.IntN(len(c.from))])
		}
	}
	return drawn
}

func (p password) drawDistinct(random *rand.Rand) []rune {
	drawn := p.spareSymbols(shuffled(random, p.symbols.from))[:p.symbols.count]
	for _, c := range []class{p.letters, p.digits} {
		unused := slices.DeleteFunc(shuffled(random, c.from), func(character rune) bool { return slices.Contains(drawn, character) })
		drawn = append(drawn, unused[:c.count]...)
	}
	return drawn
}

func shuffled(random *rand.Rand, characters []rune) []rune {
	result := slices.Clone(characters)
	random.Shuffle(len(result), func(i, j int) { result[i], result[j] = result[j], result[i] })
	return result
}

// secureSource takes every number from crypto/rand. math/rand only turns them into choices without bias.
type secureSource struct{}

func (secureSource) Uint64() uint64 {
	var bytes [8]byte
	_, _ = cryptorand.Read(bytes[:]) // It never fails: the runtime ends the process instead.
	return binary.LittleEndian.Uint64(bytes[:])
}
