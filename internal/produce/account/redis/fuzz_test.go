package redis

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/produce/account/wire"
)

// announced reads replies as the library does, and returns what it would allocate for them.
func announced(replies []byte) (elements, longestString int) {
	for {
		line, rest, isWhole := bytes.Cut(replies, []byte("\r\n"))
		if !isWhole || len(line) == 0 {
			return elements, longestString
		}
		replies = rest
		switch size, _ := strconv.Atoi(string(line[1:])); {
		case size < 0:
		case strings.IndexByte("*%~>|", line[0]) >= 0:
			elements += min(size, maxElements+1)
		case strings.IndexByte("$=!", line[0]) >= 0:
			longestString = max(longestString, size)
			replies = replies[min(min(size, len(replies))+len("\r\n"), len(replies)):]
		}
	}
}

func FuzzGuard(f *testing.F) {
	for _, seed := range []string{"+OK\r\n:1\r\n-ERR\r\n", "*2\r\n$4\r\n*9\r\n\r\n$-1\r\n", "*4096\r\n*1\r\n", "$9223372036854775807\r\n", "%99999999\r\n", "\r\n", "*1\n"} {
		f.Add([]byte(seed), uint8(3))
	}
	f.Fuzz(func(t *testing.T, replies []byte, cut uint8) {
		var whole, inPieces boundedConn
		err := whole.scan(replies)
		at := min(int(cut), len(replies))
		if other := cmp.Or(inPieces.scan(replies[:at]), inPieces.scan(replies[at:])); !errors.Is(other, err) {
			t.Errorf("in one read the verdict is %v, and in two %v", err, other)
		}
		if elements, longest := announced(replies); err == nil && (elements > maxElements || longest > wire.MaxMessage) {
			t.Errorf("the guard lets through %d elements and a string of %d bytes", elements, longest)
		}
	})
}

func FuzzReplies(f *testing.F) {
	f.Add("run_id:a\r\nmaster_host:::1\r\nmaster_port:6379\r\nslave0:ip=db-1,port=6380,state=online\r\n")
	f.Add("id 192.0.2.1:6379@16379 myself,master -\nid ::1:6380@16380,db slave,fail id\nid @ x\n")
	f.Add("+@all -acl + -")
	f.Fuzz(func(t *testing.T, reply string) {
		peers := slices.Concat(parseInfo(reply).peers, parseClusterNodes(reply))
		if len(peers) > 2*(strings.Count(reply, "\n")+1) {
			t.Errorf("the reply names the nodes %q", peers)
		}
		if !maySetUsers(reply+" +@all") || maySetUsers(reply+" -@all") {
			t.Error("the last of a user's rules does not win")
		}
	})
}
