package store

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/test/released"
)

func TestReleasedRecordsOpenWhole(t *testing.T) {
	released.Each(t, func(t *testing.T, release released.Release) {
		lists := 0
		for _, secret := range release.Stored(t).Remote {
			owner, versions := secret.Record()
			if err := checkOwner(owner); owner != "" && err != nil {
				t.Errorf("%s in %s: %v", secret.Key, secret.Store, err)
			}
			if strings.HasPrefix(versions, "claim.") {
				checkReleasedClaim(t, versions)
				continue
			}
			if got := parseHistory(versions).String(); got != versions {
				t.Errorf("%s in %s lists the versions %q, which are read as %q", secret.Key, secret.Store, versions, got)
			}
			if versions != "" {
				lists++
			}
		}
		if lists == 0 {
			t.Error("the golden file has no list of versions")
		}
	})
}

// checkReleasedClaim checks a record of the form claim.<expiry>.<nonce>. Another cluster may still run the release that wrote it.
func checkReleasedClaim(t *testing.T, claim string) {
	seconds, err := strconv.ParseInt(strings.Split(claim, ".")[1], 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	expiry := time.Unix(seconds, 0)
	if !claimHolds(claim, expiry.Add(-time.Second)) || claimHolds(claim, expiry) {
		t.Errorf("%s does not hold until %v", claim, expiry)
	}
}

// Vault stores only objects, so it has an envelope around raw bytes. The other services have the same content without.
func TestReleasedEnvelopesOpenWhole(t *testing.T) {
	released.Each(t, func(t *testing.T, release released.Release) {
		stored := release.Stored(t)
		for key, isObject := range map[string]bool{"raw": false, "published": true, "binary": true} {
			version, err := VersionOfObject("1", sensitive.FromString(stored.RemoteSecret(t, "vault", key).Payload))
			want := Payload{Bytes: sensitive.FromString(stored.RemoteSecret(t, "aws", key).Payload), Object: isObject}
			if err != nil || !version.Payload.Bytes.Equal(want.Bytes) || !version.holds(want) {
				t.Errorf("%s is read as %q, want %q; %v", key, version.Payload.Bytes.Reveal(), want.Bytes.Reveal(), err)
			}
		}

		version := Version{Payload: Payload{Bytes: sensitive.FromString(stored.RemoteSecret(t, "aws", "binary").Payload)}}
		properties, err := version.Properties()
		if got := properties["binary"].Len(); err != nil || got != 64 {
			t.Errorf("64 bytes that are not UTF-8 are read as %d; %v", got, err)
		}
	})
}
