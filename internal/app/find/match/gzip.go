package match

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
)

const (
	// MaxUnpacked is how many bytes are unpacked from one piece of content. Helm's largest releases have about a tenth of that.
	MaxUnpacked = 64 << 20
	// minPacked is the least length of an encoded run that can hold a gzip stream.
	minPacked = 32
	// Only one window of what is unpacked is in memory at a time. It overlaps the last, so that a value is whole in one of them.
	window     = 1 << 20
	minOverlap = 128 << 10
	// streamCost is the work that is charged for opening a stream, which may then turn out not to be one.
	streamCost = 64 << 10
)

var gzipMagic = []byte{0x1f, 0x8b, 0x08}

// gzipped searches each gzip stream in content.
func (s *search) gzipped(content []byte, depth int) ([]string, bool) {
	for s.work <= maxWork {
		start := bytes.Index(content, gzipMagic)
		if start < 0 {
			return nil, false
		}
		s.work += streamCost
		if encodings, found := s.stream(content[start:], depth); found {
			return encodings, true
		}
		content = content[start+1:]
	}
	s.gap = "it has too many layers of encodings"
	return nil, false
}

func (s *search) stream(packed []byte, depth int) ([]string, bool) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, false // Other bytes look like the start of a stream by chance.
	}
	reader.Multistream(false)
	overlap := max(minOverlap, 4*len(s.forms[0].content))
	var unpacked bytes.Buffer
	for s.unpacked <= MaxUnpacked {
		count, err := unpacked.ReadFrom(io.LimitReader(reader, window))
		s.unpacked += int(count)
		if encodings, found := s.decoded("gzip", unpacked.Bytes(), depth); found {
			return encodings, true
		}
		if err != nil && unpacked.Len() >= minRemembered {
			s.gap = "its gzip data is damaged or cut short"
		}
		if err != nil || count < window {
			return nil, false
		}
		unpacked.Next(max(unpacked.Len()-overlap, 0))
	}
	s.gap = fmt.Sprintf("it unpacks to more than %d MiB", MaxUnpacked>>20)
	return nil, false
}
