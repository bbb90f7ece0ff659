package controller

import (
	"slices"
	"testing"
)

func TestOnlyUnchangedPagesOfTheProgramAreReleased(t *testing.T) {
	const smaps = `1000-2000 r-xp 00000000 fe:00 10   /keyward
Anonymous:   0 kB
2000-3000 r--p 00001000 fe:00 10   /keyward
Anonymous:   8 kB
3000-4000 rw-p 00002000 fe:00 10   /keyward
Anonymous:   0 kB
4000-5000 r--p 00000000 fe:00 11   /lib/keyward
Anonymous:   0 kB
5000-6000 ---p 00000000 00:00 0
Anonymous:   0 kB
`
	if got, want := unchangedMappings(smaps, "/keyward"), []addressSpan{{0x1000, 0x2000}}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}
