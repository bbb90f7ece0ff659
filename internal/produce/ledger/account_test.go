package ledger

import (
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
)

func TestAnAccountIsStoredWithNoPasswordInTheIndex(t *testing.T) {
	login := func(password string) Login {
		return Login{Account: "postgres orders", Username: "orders_a", Password: sensitive.FromString(password)}
	}
	record := Account{
		Server: "db", Current: login("secret 1"), Next: NextLogin{Login: login("secret 2"), Request: "now"}, Former: login(""), FormerOf: 3,
		Retiring: []Login{login("secret 3"), login("secret 4")}, Removal: sensitive.FromString("secret 5"),
	}
	content := New()
	content.PutAccount("db.login", record)
	data, err := content.Encode()
	if err != nil {
		t.Fatal(err)
	}
	if index := string(data["index.json"].Reveal()); strings.Contains(index, "secret ") {
		t.Errorf("the index has a password: %s", index)
	}
	decoded, err := Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	changed := decoded.Account("db.login")
	changed.Retiring[1].Password = sensitive.FromString("another")
	if !decoded.Account("db.login").Equal(record) || changed.Equal(record) || decoded.Empty() {
		t.Errorf("got %+v", decoded.Accounts)
	}
}
