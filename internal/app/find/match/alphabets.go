package match

import (
	"bytes"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
)

// alphabet is an encoding that writes each group of bytes as a group of characters.
type alphabet struct {
	name string
	// standard maps each character to the one that decode takes for it, and any other to zero.
	standard [256]byte
	// A group of that many characters stands for that many bytes.
	characters, bytes int
	decode            func(dst, src []byte) (int, error)
}

const (
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	lower  = "abcdefghijklmnopqrstuvwxyz"
	digits = "0123456789"
)

var alphabets = []*alphabet{
	{"hex", mapping(digits+"abcdefABCDEF", digits+"abcdefabcdef"), 2, 1, hex.Decode},
	{"base32", mapping(upper+"234567", upper+"234567"), 8, 5, base32.StdEncoding.Decode},
	// The last two characters are those of base64url.
	{"base64", mapping(upper+lower+digits+"+/-_", upper+lower+digits+"+/+/"), 4, 3, base64.StdEncoding.Decode},
}

func mapping(from, to string) (standard [256]byte) {
	for i := range len(from) {
		standard[from[i]] = to[i]
	}
	return standard
}

// runs searches each run of an alphabet's characters. White space does not end a run, because PEM and YAML wrap and indent it.
func (s *search) runs(a *alphabet, text []byte, depth int) ([]string, bool) {
	least := s.shortest * a.characters / a.bytes
	start, count := 0, 0
	for i := 0; i <= len(text); i++ {
		switch {
		case i < len(text) && a.standard[text[i]] != 0:
			count++
		case i < len(text) && isSpace(text[i]):
		default:
			// A long value packs into less than its own length.
			if count >= min(least, minPacked) {
				if encodings, found := s.run(a, text[start:i], depth); found {
					return encodings, true
				}
			}
			start, count = i+1, 0
		}
	}
	return nil, false
}

// run tries each place in a group as the start, because other text of the same alphabet may come before what is encoded.
func (s *search) run(a *alphabet, text []byte, depth int) ([]string, bool) {
	run := make([]byte, 0, len(text)+a.characters)
	for _, c := range text {
		if standard := a.standard[c]; standard != 0 {
			run = append(run, standard)
		}
	}
	length := len(run)
	// The filler completes the last group. What it decodes to is cut off again.
	run = append(run, bytes.Repeat([]byte{a.standard['A']}, a.characters)...)
	decoded := make([]byte, len(run))
	for offset := range min(a.characters, length) {
		groups := (length - offset + a.characters - 1) / a.characters
		_, _ = a.decode(decoded, run[offset:offset+groups*a.characters]) // It has only whole groups of the alphabet.
		if encodings, found := s.decoded(a.name, decoded[:(length-offset)*a.bytes/a.characters], depth); found {
			return encodings, true
		}
	}
	return nil, false
}
