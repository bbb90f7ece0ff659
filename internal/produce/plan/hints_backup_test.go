package plan_test

import "testing"

func TestAMovedOwnersOwnBackupComesFirst(t *testing.T) {
	former, plain := newMove(t, password)
	s := &backedUpScene{scene: plain}
	s.switchOn()
	s.backup.IsKnown = true
	s.backup.Wait = storeIsAway
	s.expect("Preserve => BackupUnavailable")
	s.backup.Wait = nil
	s.expect("Staged")
	s.want("the move", s.settle(), "Publish => Ready")
	s.want("the value", s.key("password"), former.key("password"))
	s.request("leak; purge")
	s.settle()

	next := s.rebuilt()
	next.putFormer(former)
	s.want("the new cluster", next.settle(), "Publish => Ready")
	s.want("its value", next.key("password"), s.key("password"))
}

func TestALateMoveOutlivesACrashAfterItsBackup(t *testing.T) {
	former, plain := newMove(t, password)
	s := &backedUpScene{scene: plain}
	s.switchOn()
	s.backup.IsKnown = true
	s.setSpec(password)
	s.settle()
	s.setSpec(password, moved)
	s.expect("Staged")
	s.restart()
	s.want("the move", s.settle(), "Publish => Ready")
	s.want("the value", s.key("password"), former.key("password"))
}

func TestARenameInARebuiltClusterFindsItsBackup(t *testing.T) {
	s := newBackedUpScene(t, named("a", ""))
	s.settle()
	s.options = []option{named("b", "a")}
	next := s.rebuilt()
	s.want("the new cluster", next.settle(), "Publish => Ready")
	s.want("its value", next.key("b"), s.key("a"))

	last := next.rebuilt()
	s.want("one more", last.settle(), "Publish => Ready")
	s.want("its value", last.key("b"), s.key("a"))
}
