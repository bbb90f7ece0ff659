package plan_test

import (
	"fmt"
	"testing"
	"time"
)

func TestAnOlderLedgerDoesNotEndAnOverlap(t *testing.T) {
	for name, requests := range map[string][]string{
		"a rotation":               {""},
		"two rotations":            {"", ""},
		"a rollback to its value":  {"", "; rollback"},
		"a rotation after a purge": {"; purge", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, daily, url, previous)
			s.settle()
			older := s.objects[ledgerRef]
			for i, options := range requests {
				s.request(fmt.Sprint("request-", i, options))
				s.settle()
			}
			current, former := s.key("url"), s.key("old")

			s.put(older)
			s.restart()
			s.settle()
			s.want("the current value", s.key("url"), current)
			s.want("the former value", s.key("old"), former)

			s.wait(2 * time.Hour)
			s.settle()
			s.want("the former value after the overlap", "db://"+s.key("old"), current)

			s.request("undo; rollback")
			s.settle()
			s.want("the value after a rollback", s.key("url"), "db://"+former)
		})
	}
}
