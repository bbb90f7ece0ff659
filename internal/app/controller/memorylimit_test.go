package controller

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/go-logr/logr/funcr"
)

const gib = 1 << 30

// startWithLimit starts as a process would that has that GOMEMLIMIT, and returns the lines of its log.
func startWithLimit(t *testing.T, goMemLimit int64, container memlimit.Provider) *[]string {
	t.Helper()
	t.Setenv("AUTOMEMLIMIT", "")
	if err := os.Unsetenv("AUTOMEMLIMIT"); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOMEMLIMIT", "")
	if goMemLimit != math.MaxInt64 {
		t.Setenv("GOMEMLIMIT", fmt.Sprint(goMemLimit))
	}
	former := debug.SetMemoryLimit(goMemLimit)
	t.Cleanup(func() { debug.SetMemoryLimit(former) })
	var lines []string
	followMemoryLimit(t.Context(), funcr.New(func(_, line string) { lines = append(lines, line) }, funcr.Options{}), container)
	return &lines
}

func TestTheMemoryLimitAtTheStart(t *testing.T) {
	const none = math.MaxInt64
	failing := func(err error) memlimit.Provider { return func() (uint64, error) { return 0, err } }
	for _, test := range []struct {
		name       string
		goMemLimit int64
		container  memlimit.Provider
		want       int64
		logged     string
	}{
		{"a container with a limit", none, memlimit.Limit(10 * gib), 9 * gib, `"bytes"=9663676416`},
		{"GOMEMLIMIT", 20 * gib, memlimit.Limit(10 * gib), 20 * gib, `"bytes"=21474836480`},
		{"a container with no limit", none, failing(memlimit.ErrNoLimit), none, "no memory limit"},
		{"no cgroup", none, failing(memlimit.ErrNoCgroup), none, "no memory limit"},
		{"another system than Linux", none, failing(memlimit.ErrCgroupsNotSupported), none, "no memory limit"},
		{"no /proc", none, failing(fs.ErrNotExist), none, "no memory limit"},
		{"a limit that cannot be read", none, failing(errors.New("malformed")), none, "set GOMEMLIMIT instead"},
	} {
		t.Run(test.name, func(t *testing.T) {
			lines := *startWithLimit(t, test.goMemLimit, test.container)
			if got := debug.SetMemoryLimit(-1); got != test.want {
				t.Errorf("the limit is %d, want %d", got, test.want)
			}
			if len(lines) != 1 || !strings.Contains(lines[0], test.logged) {
				t.Errorf("the log is %q, want one line with %s", lines, test.logged)
			}
		})
	}
}

func TestTheMemoryLimitFollowsAResize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var container atomic.Uint64
		container.Store(10 * gib)
		lines := startWithLimit(t, math.MaxInt64, func() (uint64, error) { return container.Load(), nil })
		container.Store(20 * gib)
		time.Sleep(2 * memoryLimitRefresh)
		synctest.Wait()
		if got := debug.SetMemoryLimit(-1); got != 18*gib || len(*lines) != 1 {
			t.Errorf("the limit is %d and the log is %q, want 18 GiB and one line", got, *lines)
		}
	})
}
