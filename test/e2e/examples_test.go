package e2e

import (
	"regexp"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"keyward.dev/keyward/test/harness"
)

func TestQuickstartExample(t *testing.T) {
	h := harness.New(t)
	h.Kubectl(h.Example("quickstart.yaml", "databases", "shop"), "apply", "-f", "-")
	h.Kubectl("", "wait", "-n", "~databases", "--for=condition=Ready", "managedsecret/db", "secretdelivery/db")

	secret := harness.DataOf(h.Secret("~databases/db"))
	url := regexp.MustCompile(`^postgres://app:([a-zA-Z0-9]{32})@db\.example\.test/app$`).FindStringSubmatch(secret["url"])
	if url == nil {
		t.Fatalf("the URL is %q", secret["url"])
	}
	must(t, bcrypt.CompareHashAndPassword([]byte(secret["hash"]), []byte(url[1])))
	equal(t, "the copy", harness.DataOf(h.Secret("~shop/database")), data{"DATABASE_URL": secret["url"]})

	table := h.Kubectl("", "get", "keyward", "-n", "~databases")
	for _, row := range []string{`managedsecret.keyward.dev/db +True +Published`, `secretdelivery.keyward.dev/db +db +True +Delivered +1 +1 +0`} {
		if !regexp.MustCompile(row).MatchString(table) {
			t.Errorf("no row %q in:\n%s", row, table)
		}
	}
}

func TestFillFromExample(t *testing.T) {
	h := harness.New(t)
	h.Kubectl(h.Example("fill-from.yaml", "mailers", "newsletter"), "apply", "-f", "-")
	password := harness.DataOf(h.AwaitSecret("~mailers/smtp", nil))["smtp-password"]
	h.AwaitData("~newsletter/settings", data{"sender": "news@example.test", "smtp-password": password})
	h.AwaitReady(delivery, "~mailers/smtp")
}
