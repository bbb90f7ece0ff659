package account_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/test/testbed"
)

var commandBlocks = regexp.MustCompile("(?s)```(?:sql|redis)\n(.*?)```")

// TestTheGuidesSetUpAnAdminThatSuffices runs each guide's statements, with names of the test's own.
func TestTheGuidesSetUpAnAdminThatSuffices(t *testing.T) {
	for kind, guide := range map[testbed.DatabaseKind]struct {
		page   string
		blocks []int
	}{
		testbed.PostgreSQL: {"postgres.md", []int{0}},
		testbed.MySQL:      {"mysql.md", []int{0, 2}},
		testbed.MariaDB:    {"mysql.md", []int{1, 2}},
		testbed.Valkey:     {"redis.md", []int{0}},
	} {
		t.Run(string(kind), func(t *testing.T) {
			w := newWorld(t, kind)
			page, err := os.ReadFile("../../../docs/guides/databases/" + guide.page)
			w.must(err)
			w.endpoint.Admin = login(w.name+"_admin", "ADMIN-PASSWORD")
			text := strings.NewReplacer("keyward", w.endpoint.Admin.Username, "orders", w.name).Replace(string(page))
			blocks := commandBlocks.FindAllStringSubmatch(text, -1)
			for _, i := range guide.blocks {
				w.exec(strings.Split(strings.TrimSpace(blocks[i][1]), "\n")...)
			}

			former := w.next(account.Login{})
			w.set(account.Wanted{Current: former, IsFirst: true})
			session, current := w.open(former), w.next(former)
			w.set(account.Wanted{Current: current, Former: &former})
			w.wantWorking(current, former)
			w.must(w.server().EndSessions(t.Context(), former))
			w.eventually("the session has ended", func() bool { return !isAlive(w, session) })
			w.must(w.server().Remove(t.Context(), current))
		})
	}
}
