package aws_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
)

const firstLabel = "KEYWARD_FIRST"

func wantNoFirstLabel(t *testing.T, url, key string) {
	t.Helper()
	out, err := outsider(url).DescribeSecret(t.Context(), &secretsmanager.DescribeSecretInput{SecretId: &key})
	want(t, err, "")
	for version, labels := range out.VersionIdsToStages {
		if slices.Contains(labels, firstLabel) {
			t.Errorf("version %s has the labels %v", version, labels)
		}
	}
}

func firstLabelIsRemoved(t *testing.T, url string) {
	client, published, home := connect(t, static(url)), storetest.NewKey(), storetest.NewKey()
	publish(t, client, published, "A")
	wantNoFirstLabel(t, url, published)
	_, err := store.GetOrCreate(t.Context(), client, home, "us", storetest.Raw("A"))
	want(t, err, "")
	wantNoFirstLabel(t, url, home)
}

// An earlier release, or a crash, leaves the label. moto drops it at the next
// write where AWS does not, so the test puts it back.
func leftoverFirstLabel(t *testing.T, url string) {
	proxy, key := storetest.NewProxy(t, url), storetest.NewKey()
	client := connect(t, static(proxy.URL))
	first := publish(t, client, key, "A")
	label := func() {
		_, err := outsider(url).UpdateSecretVersionStage(t.Context(), &secretsmanager.UpdateSecretVersionStageInput{
			SecretId: &key, VersionStage: new(firstLabel), MoveToVersionId: &first,
		})
		want(t, err, "")
	}
	label()
	writes := proxy.Count(storetest.Write)
	publish(t, client, key, "A")
	if got := proxy.Count(storetest.Write) - writes; got > 0 {
		t.Errorf("got %d writes for a label on the current version", got)
	}

	second := publish(t, client, key, "B")
	if last := proxy.Calls()[len(proxy.Calls())-1]; !strings.HasSuffix(last.Header.Get("X-Amz-Target"), "UpdateSecretVersionStage") {
		t.Errorf("the label was left on the former value; the last call was %s", last.Header.Get("X-Amz-Target"))
	}

	label()
	proxy.Inject(storetest.Always(http.StatusForbidden, storetest.Write))
	publish(t, client, key, "B")
	proxy.Inject(nil)
	if got := publish(t, client, key, "B"); got != second {
		t.Errorf("got version %s, want %s", got, second)
	}
	wantNoFirstLabel(t, url, key)
}

func replicatedSecret(t *testing.T, url string) {
	client, key := connect(t, static(url)), storetest.NewKey()
	publish(t, client, key, "A")
	_, err := outsider(url).ReplicateSecretToRegions(t.Context(), &secretsmanager.ReplicateSecretToRegionsInput{
		SecretId: &key, AddReplicaRegions: []types.ReplicaRegionType{{Region: new("us-east-2")}},
	})
	want(t, err, "")
	err = storetest.Withdraw(t.Context(), client, key, "us")
	want(t, err, problem.StoreError)
	if !strings.Contains(err.Error(), "remove-regions-from-replication") {
		t.Errorf("got %v", err)
	}

	_, err = outsider(url).RemoveRegionsFromReplication(t.Context(), &secretsmanager.RemoveRegionsFromReplicationInput{
		SecretId: &key, RemoveReplicaRegions: []string{"us-east-2"},
	})
	want(t, err, "")
	want(t, storetest.Withdraw(t.Context(), client, key, "us"), "")
}
