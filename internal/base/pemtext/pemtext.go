// Package pemtext reads PEM text without losing a block. encoding/pem passes
// over whatever it cannot decode, so on its own it drops a damaged certificate,
// or two that were joined without a line break, and reports nothing.
package pemtext

import (
	"bytes"
	"encoding/pem"
	"iter"
)

var (
	dashes      = []byte("-----")
	beginMarker = []byte("-----BEGIN ")
	endMarker   = []byte("-----END ")
	newline     = []byte("\n")
)

// Block is one block of PEM text. If it is damaged it has only a Type, which
// could then be any text and must not be shown.
type Block struct {
	pem.Block
	Damaged bool
}

// Blocks returns the blocks of text in order, the damaged ones too. Other text
// between them is allowed, and lines that start with # are comments.
func Blocks(text []byte) iter.Seq[Block] {
	return func(yield func(Block) bool) {
		text := Separate(text)
		// open is the text from the start of an unfinished block on, or nil.
		var open []byte
		rest := text
		for line := range bytes.Lines(text) {
			fromLine := rest
			rest = rest[len(line):]
			switch {
			case bytes.HasPrefix(line, beginMarker):
				if open != nil && !yield(damaged(open)) {
					return
				}
				open = fromLine
			case bytes.HasPrefix(line, endMarker):
				block := damaged(line)
				if open != nil {
					block = decode(open[:len(open)-len(rest)])
				}
				if !yield(block) {
					return
				}
				open = nil
			}
		}
		if open != nil {
			yield(damaged(open))
		}
	}
}

func decode(text []byte) Block {
	block, _ := pem.Decode(text)
	if block == nil {
		return damaged(text)
	}
	return Block{Block: *block}
}

// damaged describes a block by the BEGIN or END line with which text starts.
func damaged(text []byte) Block {
	line, _, _ := bytes.Cut(text, newline)
	_, label, _ := bytes.Cut(line, []byte(" "))
	label, _, _ = bytes.Cut(label, []byte("-"))
	return Block{Block: pem.Block{Type: string(bytes.TrimSpace(label))}, Damaged: true}
}

// Separate adds the line breaks that are missing before and after blocks, so that
// encoding/pem finds them all. Text that lacks none keeps its bytes.
func Separate(text []byte) []byte {
	separated := make([]byte, 0, len(text))
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) {
			separated = append(separated, line...)
			continue
		}
		for {
			// The search starts at the second byte, to pass a marker that starts the line already.
			next := bytes.Index(line[1:], beginMarker) + 1
			if next == 0 {
				break
			}
			separated = append(appendLine(separated, line[:next]), '\n')
			line = line[next:]
		}
		separated = appendLine(separated, line)
	}
	return separated
}

// appendLine moves what follows an END marker to a line of its own.
func appendLine(text, line []byte) []byte {
	afterMarker, isEnd := bytes.CutPrefix(line, endMarker)
	if !isEnd {
		return append(text, line...)
	}
	_, trailer, _ := bytes.Cut(afterMarker, dashes)
	if len(bytes.TrimSpace(trailer)) == 0 {
		return append(text, line...)
	}
	text = append(text, line[:len(line)-len(trailer)]...)
	return append(append(text, '\n'), trailer...)
}

// HasJoinedBlocks reports whether a block starts on the line on which another ends.
func HasJoinedBlocks(text []byte) bool {
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(line, endMarker) && bytes.Contains(line, beginMarker) {
			return true
		}
	}
	return false
}
