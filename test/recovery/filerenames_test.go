package recovery

import (
	"strings"
	"testing"

	"keyward.dev/keyward/test/harness"
)

func TestAFileFromTheOtherSideOfARename(t *testing.T) {
	const renamed = "spec: {values: {new: {password: {}, renamedFrom: pw}}}"
	h := harness.Alone(t, fileDialects)
	h.Start(fileDialects)
	h.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")
	lose := func(name string) {
		h.Delete("managedsecret", "shop/"+name)
		h.Settle()
		h.Kubectl("", "delete", "secret", "-n", "shop", name, name+".managedsecret.ledger")
		h.Settle()
	}

	// The file is from before a rename and a move, and Git syncs first.
	old := applyReady(h, "shop/db", onlyPassword("pw"))
	oldOfMoved := applyReady(h, "shop/former", onlyPassword("token"))
	file := newBackupFile(t)
	file.save(h)
	lose("db")
	lose("former")
	applyReady(h, "shop/db", renamed, "found no value")
	applyReady(h, "shop/moved", onlyPassword("token")+movedFrom("name: former"), "found no values")
	report, _ := file.restore(h, "1 create, 1 regenerated", "-n", "shop")
	if notes := strings.Join(report.Notes, "\n"); !strings.Contains(notes, "shop/moved") {
		t.Errorf("the notes do not name the object whose move found nothing: %s", notes)
	}
	file.restore(h, "1 replace, 1 unchanged", "-n", "shop", "--replace-regenerated")
	h.AwaitData("shop/db", harness.Data{"new": old["pw"]})
	applyReady(h, "shop/moved", onlyPassword("token"))
	equal(t, "the moved value", applyReady(h, "shop/moved", onlyPassword("token")+movedFrom("name: former")), oldOfMoved)

	// The file is from after a rename and a purge, and etcd from before them.
	applyReady(h, "shop/cache", onlyPassword("pw"))
	h.Settle()
	h.Stop()
	restoreEtcd := h.Snapshot()
	h.Start()
	applyReady(h, "shop/cache", renamed)
	rotateNow(h, "cache", "-n", "shop", "--purge")
	purged := harness.DataOf(h.Secret("shop/cache"))
	h.Crash()
	file.save(h)
	restoreEtcd(func() {})
	h.Start()
	file.restore(h, "1 update, 3 unchanged", "-n", "shop")
	h.AwaitData("shop/cache", harness.Data{"pw": purged["new"]})
	writesNoSecret(h, func() { file.restore(h, "4 unchanged", "-n", "shop") })
	equal(t, "the value once Git has synced", applyReady(h, "shop/cache", renamed), purged)
}
