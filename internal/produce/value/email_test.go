package value_test

import (
	"testing"
	"time"

	"keyward.dev/keyward/internal/produce/value"
)

func TestACertificateIsRenewedWhenItsSpecsAddressesChange(t *testing.T) {
	key, err := value.NewKeySpec(value.ECDSA, 256)
	if err != nil {
		t.Fatal(err)
	}
	with := func(addresses ...string) value.Certificate {
		return value.Certificate{DNSNames: []string{"a.test"}, EmailAddresses: addresses, Duration: time.Hour, Key: key, KeyFormat: value.PKCS8}
	}
	env := value.Env{Now: time.Now(), NewKey: value.KeySpec.Generate}
	made := with("ann@a.test")
	parts, err := made.Generate(env)
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		madeBy, spec value.Certificate
		isUnfit      bool
	}{
		"the same":        {made, made, false},
		"another":         {made, with("bob@a.test"), true},
		"none any more":   {made, with(), true},
		"adopted with it": {with(), with(), false},
	} {
		env.MadeWith = test.madeBy.Parameters()
		if unfit := test.spec.Life(parts, env).Unfit; (unfit != "") != test.isUnfit {
			t.Errorf("%s: unfit is %q", name, unfit)
		}
	}
}
