package e2e

import (
	"errors"
	"strings"
	"testing"

	"keyward.dev/keyward/test/harness"
)

func TestTheBinaryAloneIsEnough(t *testing.T) {
	h := harness.Alone(t)
	h.Launch("--compat=", "--leader-elect=true")
	h.Eventually(func() error {
		if !strings.Contains(h.Log(), "keyward manifests --crds-only") {
			return errors.New("the log does not say that the CRDs are missing")
		}
		return nil
	})

	crds, err := h.Keyward("manifests", "--crds-only")
	must(t, err)
	h.Kubectl(crds, "apply", "-f", "-")
	h.Eventually(func() error {
		_, err := h.TryKubectl(h.Example("quickstart.yaml", "databases", "shop"), "apply", "-f", "-")
		return err
	})
	h.AwaitSecret("~shop/database", nil)
	h.Kubectl("", "get", "lease", "-n", "keyward-system", "keyward")
}

func TestUninstallingDeletesNoSecret(t *testing.T) {
	h := harness.Alone(t, "--compat=all")
	h.Start()
	h.Namespace("~data")
	h.Namespace("~shop", "~data")
	value := produced(h, onePassword+"  deletionPolicy: Delete")
	delivered(h, toShop)
	secret, ledger, copied := h.Secret(db), h.Secret(dbLedger), h.Secret(shopDB)

	crds, err := h.Keyward("manifests", "--crds-only")
	must(t, err)
	h.Kubectl(crds, "delete", "-f", "-")
	h.Stop()
	h.Kubectl(crds, "apply", "-f", "-")
	h.Start()
	h.Untouched(secret, ledger, copied)

	equal(t, "the value after reinstalling", produced(h, onePassword+"  deletionPolicy: Delete"), value)
	delivered(h, toShop)
	h.Delete(delivery, db)
	h.AwaitGone("secret", shopDB)
}

func TestSwitchingADialectOffDeletesNoSecret(t *testing.T) {
	h := harness.New(t)
	h.Apply(h.Example("secretgen/token-import.yaml", "robots", "pipelines"))
	copied := h.AwaitSecret("~pipelines/deployer-token", nil)
	h.Stop()
	h.Delete("secretexport", "~robots/deployer-token")
	h.Start("--compat=replicator")
	h.Untouched(copied)
}

func TestWatchNamespaces(t *testing.T) {
	h := withShop(t)
	h.Namespace("~other", "~data")
	delivered(h, toShopAndOther)
	outside := h.Secret("~other/db")

	h.Stop()
	setSource(h, second)
	h.Start("--watch-namespaces=~data,~shop")
	h.AwaitData(shopDB, second)
	h.AwaitNotReady(delivery, db, "NotWatched", "~other", "--watch-namespaces")
	h.Untouched(outside)

	// A copy whose owner is out of sight is not an orphan.
	h.Stop()
	h.Start("--watch-namespaces=~other")
	h.Untouched(outside)
}

func TestUnrelatedSecretsAreNeverRead(t *testing.T) {
	h := harness.Stopped(t)
	h.Namespace("~data")
	h.Object("secret", "~data/unrelated", `stringData: {password: none-of-our-business}`)
	h.Start()
	produced(h, onePassword)
	h.Patch("secret", "~data/unrelated", `{stringData: {password: still-not-our-business}}`)
	h.Settle()
	for _, call := range h.Proxy.Calls(func(c harness.Call) bool { return strings.Contains(c.Path+"/", "/secrets/") }) {
		whole := !strings.Contains(call.Header.Get("Accept"), "PartialObjectMetadata")
		if whole && !call.IsWrite() && !strings.Contains(call.Path, "/secrets/db") {
			t.Errorf("%v read whole Secrets", call)
		}
	}
}
