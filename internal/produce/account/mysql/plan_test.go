package mysql

import (
	"slices"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/account"
)

func login(password string) account.Login {
	return account.Login{Username: "app", Password: sensitive.FromString(password)}
}

func userWith(passwords ...string) *user {
	u := &user{name: "u"}
	for _, password := range passwords {
		if password != "" {
			u.hashes = append(u.hashes, nativeHash(sensitive.FromString(password)))
		}
	}
	return u
}

// apply does to a primary and a secondary password what MySQL does.
func apply(state [2]string, clauses []string) [2]string {
	for _, clause := range clauses {
		switch parts := strings.Split(clause, "'"); {
		case clause == "DISCARD OLD PASSWORD":
			state[1] = ""
		case parts[2] == "":
			state[0] = parts[1]
		default:
			state = [2]string{parts[1], state[0]}
		}
	}
	return state
}

func TestEveryStateReachesTheWantedOneAndStays(t *testing.T) {
	former := login("old")
	for _, primary := range []string{"new", "old", "other"} {
		for _, secondary := range []string{"", "new", "old", "other"} {
			for want, wanted := range map[[2]string]account.Wanted{
				{"new", ""}:    {Current: login("new")},
				{"new", "old"}: {Current: login("new"), Former: &former},
			} {
				got := apply([2]string{primary, secondary}, userWith(primary, secondary).twoPasswords(wanted))
				if again := userWith(got[:]...).twoPasswords(wanted); got != want || again != nil {
					t.Errorf("from %q and %q: got %q and then %q, want %q", primary, secondary, got, again, want)
				}
			}
		}
	}
}

func TestAnUnknownPasswordIsKept(t *testing.T) {
	wanted := account.Wanted{Current: login("new"), Former: new(login("")), Retired: []account.Login{login("abandoned")}}
	for _, state := range [][2]string{{"theirs", ""}, {"new", "theirs"}, {"abandoned", "theirs"}, {"intruder", "theirs"}, {"theirs", "abandoned"}} {
		if got := apply(state, userWith(state[:]...).twoPasswords(wanted)); got != [2]string{"new", "theirs"} {
			t.Errorf("from %q: got %q", state, got)
		}
	}
}

func TestStatements(t *testing.T) {
	first := account.Wanted{Current: login("it's"), IsFirst: true}
	for _, c := range []struct {
		priv, wantStatement, wantError string
	}{
		{priv: `{"plugin":"mysql_native_password","account_locked":true}`, wantStatement: "ALTER USER u IDENTIFIED VIA mysql_native_password USING '" + string(nativeHash(first.Current.Password)) + "' ACCOUNT UNLOCK"},
		{priv: `{"plugin":"mysql_native_password"}`, wantError: "no password"},
		{priv: `{"plugin":"mysql_native_password","access":32768}`, wantError: "SUPER"},
		{priv: `{"plugin":"mysql_native_password","auth_or":[{},{"plugin":"ed25519"}]}`, wantError: "does not manage"},
		{priv: `{"plugin":"mysql_native_password","authentication_string":"` + string(nativeHash(login("theirs").Password)) + `"}`, wantError: "someone else's"},
	} {
		u := &user{name: "u"}
		if err := parseMariaDBUser(u, []string{c.priv, "4294967295"}); err != nil {
			t.Fatal(err)
		}
		statement, err := u.alter(first, true)
		if statement != c.wantStatement || (err == nil) != (c.wantError == "") || err != nil && !strings.Contains(err.Error(), c.wantError) {
			t.Errorf("%s: got %q and %v", c.priv, statement, err)
		}
	}
}

func TestHashes(t *testing.T) {
	// That is what `openssl passwd -5` gives.
	if got := shaCrypt([]byte("Hello world!"), []byte("saltstring"), 5000); got != "5B8vYYiY.CVt1RlTTf8KbXBH3hsxY/GNooZaBBGWEc5" {
		t.Errorf("got %s", got)
	}
	rest := strings.Repeat("x", 63)
	readable := slices.DeleteFunc([]hash{hash("$A$005$" + rest), hash("$A$FFF$" + rest), hash("$B$005$" + rest), "$A$005$", "invalid"}, func(h hash) bool { return !h.isReadable() })
	if len(readable) != 1 || readable[0].rounds() != 5000 {
		t.Errorf("these count as readable: %q", readable)
	}
}
