package recovery

import (
	"strings"
	"testing"

	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

func TestBackupsFollowAnEditOfTheStore(t *testing.T) {
	testbed.NeedServer(t, "vault")
	h := harness.Alone(t, storeDialects)
	first, second := startBackupVault(h), startBackupVault(h)
	first.addTo(h)
	startWithBackups(h, "prod")
	h.Namespace("shop")
	h.Object("managedsecret", "shop/db", storePassword)
	values := harness.DataOf(h.AwaitSecret("shop/db", nil))
	awaitBackedUp(h, "BackedUp")
	for _, name := range []string{"keyward_backups{state=", "keyward_backup_store_up 1", "keyward_cluster_name_in_use 0"} {
		equal(t, "the metrics have "+name, strings.Contains(h.Metrics(), name), true)
	}

	h.Delete("secret", "keyward-system/vault-backup")
	second.addTo(h)
	h.Eventually(func() error {
		_, err := second.admin.KVv2("secret").Get(t.Context(), headOfDB())
		return err
	})
	awaitBackedUp(h, "BackedUp")

	// A backup that was deleted, and can be undeleted, is not taken for absent.
	h.Stop()
	h.Delete("managedsecret", "shop/db")
	h.Delete("secret", "shop/db")
	h.Delete("secret", "shop/db.managedsecret.ledger")
	must(t, second.admin.KVv2("secret").Delete(t.Context(), headOfDB()))
	h.Object("managedsecret", "shop/db", storePassword)
	h.Start()
	h.AwaitNotReady("managedsecret", "shop/db", "BackupUnavailable", "cannot be used")
	must(t, second.admin.KVv2("secret").Undelete(t.Context(), headOfDB(), []int{1}))
	h.AwaitData("shop/db", values)
}
