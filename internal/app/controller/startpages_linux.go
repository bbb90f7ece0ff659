package controller

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// releaseStartPages unmaps the pages of the program's own file that have been read so far. Go runs the initialisers of
// every package, also of those that only the command line uses, such as the validators of `keyward check`, and their
// pages would count as resident for ever. A page that is needed again is mapped again. If this fails, nothing is lost.
func releaseStartPages() {
	program, err := os.Executable()
	if err != nil {
		return
	}
	mappings, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		return
	}
	for _, span := range unchangedMappings(string(mappings), program) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, span.start, span.end-span.start, unix.MADV_DONTNEED)
	}
}

type addressSpan struct{ start, end uintptr }

// unchangedMappings returns the read-only mappings of a file. It leaves out one that
// has anonymous pages, since those hold a loader's relocations, which the file cannot give back.
func unchangedMappings(smaps, file string) (spans []addressSpan) {
	var span addressSpan
	isCandidate := false
	for line := range strings.Lines(smaps) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &span.start, &span.end)
			isCandidate = err == nil && !strings.Contains(fields[1], "w") && strings.HasSuffix(line, " "+file+"\n")
		case isCandidate && fields[0] == "Anonymous:" && fields[1] == "0":
			spans = append(spans, span)
		}
	}
	return spans
}
