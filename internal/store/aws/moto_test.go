package aws_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
)

// One moto serves all of these, as it is slow to start.
func TestMoto(t *testing.T) {
	url := start(t)
	t.Run("contract", func(t *testing.T) {
		storetest.Run(t, storetest.Subject{
			Upstream:      url,
			Connect:       func(t *testing.T, url string) store.Writer { return connect(t, static(url)) },
			CompareAndSet: true,
			SetTags: func(t *testing.T, key string, tags map[string]string) {
				for name, value := range tags {
					_, err := outsider(url).TagResource(t.Context(), &secretsmanager.TagResourceInput{SecretId: &key, Tags: []types.Tag{{Key: &name, Value: &value}}})
					want(t, err, "")
				}
			},
			SetFormat: func(t *testing.T, key, format string) {
				_, err := outsider(url).TagResource(t.Context(), &secretsmanager.TagResourceInput{
					SecretId: &key, Tags: []types.Tag{{Key: new("keyward.dev/format"), Value: &format}},
				})
				want(t, err, "")
			},
		})
	})
	for name, test := range map[string]func(*testing.T, string){
		"text and binary": textAndBinary, "rollback": rollback, "awaiting deletion": awaitingDeletion,
		"a write after the last look": writeAfterTheLastLook, "web identity": webIdentity,
		"the settings of a secret": secretSettings, "the settings of a parameter": parameterSettings,
		"managed secrets": managedSecrets, "a role of another account": roleOfAnotherAccount,
		"the first label is removed": firstLabelIsRemoved, "a leftover first label": leftoverFirstLabel, "a replicated secret": replicatedSecret,
	} {
		t.Run(name, func(t *testing.T) { test(t, url) })
	}
}

// outsider is another user of the account.
func outsider(url string) *secretsmanager.Client {
	return secretsmanager.New(secretsmanager.Options{Region: region, BaseEndpoint: &url, Credentials: credentials.NewStaticCredentialsProvider("a", "b", "")})
}

func publish(t *testing.T, c store.Writer, key, value string) string {
	t.Helper()
	published, err := store.Publish(t.Context(), c, store.Publication{Key: key, Owner: "us", Payload: storetest.Raw(value)})
	want(t, err, "")
	return published.Version
}

func textAndBinary(t *testing.T, url string) {
	key := storetest.NewKey()
	for _, value := range []string{"text", "\xff"} {
		publish(t, connect(t, static(url)), key, value)
		out, err := outsider(url).GetSecretValue(t.Context(), &secretsmanager.GetSecretValueInput{SecretId: &key})
		want(t, err, "")
		if (out.SecretString != nil) != (value == "text") || (out.SecretBinary != nil) == (value == "text") {
			t.Errorf("%q is stored as %+v", value, out)
		}
	}
}

func rollback(t *testing.T, url string) {
	client, key := connect(t, static(url)), storetest.NewKey()
	a, b := publish(t, client, key, "A"), publish(t, client, key, "B")
	for _, value := range []string{"B", "C"} {
		_, err := outsider(url).UpdateSecretVersionStage(t.Context(), &secretsmanager.UpdateSecretVersionStageInput{
			SecretId: &key, VersionStage: new("AWSCURRENT"), RemoveFromVersionId: &b, MoveToVersionId: &a,
		})
		want(t, err, "")
		version := publish(t, client, key, value)
		out, err := outsider(url).GetSecretValue(t.Context(), &secretsmanager.GetSecretValueInput{SecretId: &key, VersionId: &version, VersionStage: new("AWSCURRENT")})
		want(t, err, "")
		if *out.SecretString != value || (version == b) != (value == "B") {
			t.Errorf("publishing %s gave version %s with %s", value, version, *out.SecretString)
		}
	}
}

func awaitingDeletion(t *testing.T, url string) {
	client, key := connect(t, static(url)), storetest.NewKey()
	version := publish(t, client, key, "A")
	want(t, storetest.Withdraw(t.Context(), client, key, "us"), "")
	if _, err := store.GetOrCreate(t.Context(), client, key, "us", storetest.Raw("B")); !errors.Is(err, store.ErrUnreadable) {
		t.Errorf("get or create: %v", err)
	}
	_, err := store.Publish(t.Context(), client, store.Publication{Key: key, Owner: "them", Adopt: true, Payload: storetest.Raw("B")})
	want(t, err, problem.Conflict)
	if got := publish(t, client, key, "A"); got != version {
		t.Errorf("got version %s, want the restored %s", got, version)
	}
}

func writeAfterTheLastLook(t *testing.T, url string) {
	proxy, key := storetest.NewProxy(t, url), storetest.NewKey()
	client := connect(t, static(proxy.URL))
	want(t, client.(store.Creator).Create(t.Context(), key, store.Record{}), "")
	proxy.Inject(func(call storetest.Call) storetest.Fault {
		if strings.HasSuffix(call.Header.Get("X-Amz-Target"), "PutSecretValue") {
			if _, err := outsider(url).PutSecretValue(t.Context(), &secretsmanager.PutSecretValueInput{SecretId: &key, SecretString: new("theirs")}); err != nil {
				t.Error(err)
			}
		}
		return storetest.Pass
	})
	v, err := store.GetOrCreate(t.Context(), client, key, "us", storetest.Raw("ours"))
	if got := string(v.Payload.Bytes.Reveal()); err != nil || got != "theirs" {
		t.Errorf("got %q, %v", got, err)
	}
}

func webIdentity(t *testing.T, url string) {
	setAmbient(t)
	proxy := storetest.NewProxy(t, url)
	c := anonymous(proxy.URL)
	c.STSEndpoint, c.WebIdentity = proxy.URL, &amazon.WebIdentity{
		RoleARN: "arn:aws:iam::123456789012:role/app",
		Tokens: func(_ context.Context, audience string) (sensitive.Value, error) {
			return sensitive.FromString("token-for-" + audience), nil
		},
	}
	publish(t, connect(t, c), storetest.NewKey(), "A")
	if logins := proxy.Count(storetest.Login); logins != 1 {
		t.Errorf("got %d logins", logins)
	}
	wantSignedBy(t, proxy, "ASIA")

	proxy.Inject(storetest.Always(http.StatusForbidden, storetest.Login))
	want(t, connect(t, c).Check(t.Context()), problem.StoreDenied)
}
