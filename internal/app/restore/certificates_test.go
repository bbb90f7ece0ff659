package restore

import (
	"crypto/x509/pkix"
	"slices"
	"testing"
	"time"

	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/value"
)

func TestADisplacedRootStaysTrustedBesideOneThatCameInStages(t *testing.T) {
	key, err := value.NewKeySpec(value.ECDSA, 256)
	if err != nil {
		t.Fatal(err)
	}
	withRoot := func(staging ledger.Staging) *ledger.Ledger {
		root := value.Certificate{Subject: pkix.Name{CommonName: "ca"}, IsCA: true, Duration: time.Hour, Key: key, KeyFormat: value.PKCS8}
		parts, err := root.Generate(value.Env{Now: time.Now(), NewKey: value.KeySpec.Generate})
		if err != nil {
			t.Fatal(err)
		}
		content := ledger.New()
		content.Put("ca", ledger.Version{Revision: 1, Parts: parts, Staging: staging})
		return content
	}
	saved, live := withRoot(ledger.Staging{Stage: ledger.Done}), withRoot(ledger.Staging{})
	staging := comparison{saved: saved, live: live}.stack(saved.Entries["ca"], live.Entries["ca"], false).Current.Staging
	displaced := certificateIn(live.Entries["ca"].Current).Raw
	if staging.Stage != ledger.Reissuing || len(staging.FormerRoots) != 1 || !slices.Equal(staging.FormerRoots[0], displaced) {
		t.Errorf("the stage is %s, with %d former roots", staging.Stage, len(staging.FormerRoots))
	}
}
