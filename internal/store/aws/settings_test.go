package aws_test

import (
	"fmt"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/aws"
	"keyward.dev/keyward/internal/store/storetest"
)

var mark = store.Tag{Name: "managed-by", Value: "tool"}

func configure(t *testing.T, config aws.Config, settings store.Settings) store.Writer {
	t.Helper()
	c, err := settings.Configure(connect(t, config))
	want(t, err, "")
	return c.(store.Writer)
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func tagsOn(t *testing.T, c store.Writer, key string) map[string]string {
	t.Helper()
	description, err := c.(store.Describer).Describe(t.Context(), key, "")
	want(t, err, "")
	return description.Tags
}

func secretSettings(t *testing.T, url string) {
	const policy = `{"Version": "2012-10-17", "Statement": []}`
	proxy, other, key := storetest.NewProxy(t, url), outsider(url), storetest.NewKey()
	c := configure(t, static(proxy.URL), aws.SecretSettings{
		Tagging: aws.Tagging{Mark: mark, Tags: map[string]string{"team": "shop", "old": "x"}}, IsBinary: true,
		Description: "ours", KMSKey: "alias/ours", Policy: sensitive.FromString(policy), Replicas: []string{"us-east-2"},
	})
	first := publish(t, c, key, "A")
	writes := proxy.Count(storetest.Write)
	same(t, "the version after a check", publish(t, c, key, "A"), first)
	same(t, "the writes after a check", proxy.Count(storetest.Write), writes)
	value, err := other.GetSecretValue(t.Context(), &secretsmanager.GetSecretValueInput{SecretId: &key})
	want(t, err, "")
	same(t, "the binary value and its labels", fmt.Sprint(string(value.SecretBinary), value.VersionStages), "A[AWSCURRENT]")
	described, err := other.DescribeSecret(t.Context(), &secretsmanager.DescribeSecretInput{SecretId: &key})
	want(t, err, "")
	same(t, "the settings", []any{*described.Description, *described.KmsKeyId, len(described.ReplicationStatus)}, "[ours alias/ours 1]")

	// A policy of which the settings say nothing stays.
	c = configure(t, static(url), aws.SecretSettings{Tagging: aws.Tagging{Mark: mark, Tags: map[string]string{"team": "data"}}, Replicas: []string{"us-east-2"}, DeletesAtOnce: true})
	publish(t, c, key, "B")
	same(t, "the tags", tagsOn(t, c, key), "map[managed-by:tool team:data]")
	kept, err := other.GetResourcePolicy(t.Context(), &secretsmanager.GetResourcePolicyInput{SecretId: &key})
	want(t, err, "")
	same(t, "the policy", sdk.ToString(kept.ResourcePolicy), policy)
	want(t, storetest.Withdraw(t.Context(), c, key, "us"), "")
	if _, err := other.RestoreSecret(t.Context(), &secretsmanager.RestoreSecretInput{SecretId: &key}); err == nil {
		t.Error("a secret that was to be deleted at once can be restored")
	}

	for reason, tags := range map[problem.Reason][]types.Tag{"": {{Key: &mark.Name, Value: &mark.Value}}, problem.Conflict: nil} {
		key := storetest.NewKey()
		_, err := other.CreateSecret(t.Context(), &secretsmanager.CreateSecretInput{Name: &key, SecretBinary: []byte("A"), Tags: tags})
		want(t, err, "")
		published, err := store.Publish(t.Context(), configure(t, static(url), aws.SecretSettings{Tagging: aws.Tagging{Mark: mark}}),
			store.Publication{Key: key, Owner: "us", Payload: storetest.Raw("A")})
		want(t, err, reason)
		same(t, "a version is added to what another tool wrote", published.Added, false)
	}
}

func parameterSettings(t *testing.T, url string) {
	key := storetest.NewKey()
	last := func() string {
		history, err := parameterOutsider(url).GetParameterHistory(t.Context(), &ssm.GetParameterHistoryInput{Name: &key})
		want(t, err, "")
		p := history.Parameters[len(history.Parameters)-1]
		return fmt.Sprint(p.Version, " ", p.Type, " ", sdk.ToString(p.KeyId), " ", sdk.ToString(p.Description))
	}
	c := configure(t, ofParameters(url), aws.ParameterSettings{
		Tagging: aws.Tagging{Mark: mark, Tags: map[string]string{"old": "x"}}, Type: "SecureString", KMSKey: "alias/ours", Description: "ours",
	})
	publish(t, c, key, "A")
	publish(t, c, key, "A")
	same(t, "the parameter", last(), "1 SecureString alias/ours ours")

	// Settings that name no type do not weaken the encryption.
	c = configure(t, ofParameters(url), aws.ParameterSettings{Tagging: aws.Tagging{Mark: mark, Tags: map[string]string{"team": "shop"}}, Description: "new"})
	publish(t, c, key, "B")
	same(t, "the parameter", last(), "2 SecureString alias/ours new")
	same(t, "the tags", tagsOn(t, c, key), "map[managed-by:tool team:shop]")
	want(t, storetest.Withdraw(t.Context(), c, key, "us"), "")
	publish(t, c, key, "C")
	same(t, "a new parameter", last(), "1 String  new")

	key = storetest.NewKey()
	_, err := parameterOutsider(url).PutParameter(t.Context(), &ssm.PutParameterInput{Name: &key, Value: new("A"), Type: ssmtypes.ParameterTypeString})
	want(t, err, "")
	_, err = store.Publish(t.Context(), c, store.Publication{Key: key, Owner: "us", Payload: storetest.Raw("B")})
	want(t, err, problem.Conflict)
}
