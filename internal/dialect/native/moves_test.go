package native

import "testing"

func TestAllowsMove(t *testing.T) {
	for text, want := range map[string]bool{
		"": false, "shop": true, "web, shop": true, "sh*": true, "shops": false, "db": false,
		"db=shop": true, "d?=*": true, "db=web": false, "other=shop": false, "=shop": false, "db=": false, "shop=db": false,
	} {
		if got := allowsMove(text, "db", "shop"); got != want {
			t.Errorf("%q lets db move to shop: %t", text, got)
		}
	}
}
