package mysql

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"keyward.dev/keyward/internal/base/sensitive"
)

const (
	nativePlugin = "mysql_native_password"
	sha2Plugin   = "caching_sha2_password"
)

// hash is an authentication string of one of those plugins. The empty one matches nothing.
type hash string

// A hash of caching_sha2_password is "$A$", three hex digits for its thousands of rounds, "$", the salt and the digest.
const (
	sha2SaltAt   = len("$A$005$")
	sha2DigestAt = sha2SaltAt + 20
	sha2Size     = sha2DigestAt + 43
	// maxRounds is twenty times MySQL's default. The server chooses the number, and Keyward does the work.
	maxRounds = 100_000
)

var nativeForm = regexp.MustCompile(`^\*[0-9A-Fa-f]{40}$`)

func (h hash) isReadable() bool { return nativeForm.MatchString(string(h)) || h.rounds() > 0 }

// rounds is zero unless it is a hash of caching_sha2_password that may be worked out.
func (h hash) rounds() int {
	if len(h) != sha2Size || h[:3] != "$A$" {
		return 0
	}
	thousands, err := strconv.ParseUint(string(h[3:6]), 16, 16)
	if err != nil || thousands*1000 > maxRounds {
		return 0
	}
	return int(thousands) * 1000
}

func (h hash) Matches(password sensitive.Value) bool {
	if rounds := h.rounds(); rounds > 0 {
		return shaCrypt(password.Reveal(), []byte(h[sha2SaltAt:sha2DigestAt]), rounds) == string(h[sha2DigestAt:])
	}
	return strings.EqualFold(string(h), string(nativeHash(password)))
}

func nativeHash(password sensitive.Value) hash {
	once := sha1.Sum(password.Reveal())
	return hash(fmt.Sprintf("*%X", sha1.Sum(once[:])))
}

// shaCrypt is the SHA-256 scheme of crypt(3). Libraries cut the salt to its 16 bytes, and MySQL's has 20.
func shaCrypt(password, salt []byte, rounds int) string {
	sum := func(parts ...[]byte) []byte {
		digest := sha256.Sum256(bytes.Join(parts, nil))
		return digest[:]
	}
	stretch := func(digest []byte, size int) []byte { return bytes.Repeat(digest, size/len(digest)+1)[:size] }

	alternate := sum(password, salt, password)
	parts := [][]byte{password, salt, stretch(alternate, len(password))}
	for bits := len(password); bits > 0; bits >>= 1 {
		if bits&1 == 1 {
			parts = append(parts, alternate)
		} else {
			parts = append(parts, password)
		}
	}
	digest := sum(parts...)
	mixedPassword := stretch(sum(bytes.Repeat(password, len(password))), len(password))
	mixedSalt := stretch(sum(bytes.Repeat(salt, 16+int(digest[0]))), len(salt))

	state := sha256.New()
	for round := range rounds {
		first, last := digest, mixedPassword
		if round%2 == 1 {
			first, last = last, first
		}
		state.Reset()
		state.Write(first)
		if round%3 != 0 {
			state.Write(mixedSalt)
		}
		if round%7 != 0 {
			state.Write(mixedPassword)
		}
		state.Write(last)
		digest = state.Sum(digest[:0])
	}
	return encodeCrypt(digest)
}

// encodeCrypt writes a digest in crypt's own base64, which takes the bytes in a shuffled order, lowest bits first.
func encodeCrypt(digest []byte) string {
	const alphabet = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	var text []byte
	write := func(bits, characters int) {
		for range characters {
			text = append(text, alphabet[bits&63])
			bits >>= 6
		}
	}
	for group := range 10 {
		at := group * 21
		write(int(digest[at%30])<<16|int(digest[(at+10)%30])<<8|int(digest[(at+20)%30]), 4)
	}
	write(int(digest[31])<<8|int(digest[30]), 3)
	return string(text)
}
