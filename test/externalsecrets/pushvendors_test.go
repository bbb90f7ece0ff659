package externalsecrets

import (
	"errors"
	"fmt"
	"testing"

	vaultapi "github.com/hashicorp/vault/api"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/aws"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

// startMoto gives the controller its AWS endpoints. It must come before the harness, whose last checks start the controller again.
func startMoto(t *testing.T) (address string) {
	t.Helper()
	testbed.NeedServer(t, "moto_server")
	moto, err := testbed.StartMoto(t.Context(), t.TempDir())
	must(t, err)
	t.Cleanup(moto.Kill)
	for _, service := range []string{"SECRETSMANAGER", "SSM", "STS"} {
		t.Setenv("AWS_"+service+"_ENDPOINT", moto.Address)
	}
	return moto.Address
}

// addAWSStore gives ~app a SecretStore for one service. It returns a wait for a key to hold a text, or with none to be gone.
func addAWSStore(t *testing.T, h *harness.Harness, name, address string, service aws.Service) (await func(key, want string)) {
	t.Helper()
	h.Object("secret", "~app/aws", "stringData: {id: test, secret: not-a-real-key}")
	serviceName := "SecretsManager"
	if service == aws.ParameterStore {
		serviceName = "ParameterStore"
	}
	h.Object(secretStore, "~app/"+name, "spec: {provider: {aws: {service: "+serviceName+", region: eu-west-1, "+
		"auth: {secretRef: {accessKeyIDSecretRef: {name: aws, key: id}, secretAccessKeySecretRef: {name: aws, key: secret}}}}}}")
	login := sensitive.FromString("test")
	client, err := aws.New(t.Context(), aws.Config{
		Service: service, Region: "eu-west-1", Endpoint: address,
		Identity: amazon.Identity{AccessKeyID: login, SecretAccessKey: login}, Network: egress.Network{LoopbackOnly: true},
	})
	must(t, err)
	return func(key, want string) {
		t.Helper()
		h.Eventually(func() error {
			if _, err := client.Inspect(t.Context(), key); errors.Is(err, store.ErrNotFound) && want == "" {
				return nil
			}
			version, err := client.Read(t.Context(), key, "")
			if err != nil {
				return err
			}
			if got := string(version.Payload.Bytes.Reveal()); got != want {
				return fmt.Errorf("%s in AWS: want %q, have %q", key, want, got)
			}
			return nil
		})
	}
}

func TestPushesToAWSAndToKVVersion1(t *testing.T) {
	address := startMoto(t)
	h := harness.InTurn(t)
	v := newVault(t, h)
	h.Namespace("~app")
	awaitSecret := addAWSStore(t, h, "secrets", address, aws.SecretsManager)
	awaitParameter := addAWSStore(t, h, "parameters", address, aws.ParameterStore)
	v.addStore("~app")
	must(t, v.admin.Sys().Mount("kv1", &vaultapi.MountInput{Type: "kv"}))
	h.Patch(secretStore, "~app/vault", "spec: {provider: {vault: {path: kv1, version: v1}}}")
	h.Object("secret", "~app/source", "stringData: {a: value-of-key-a, b: value-of-key-b}")
	h.Start()

	pushTo(h, "first", "secrets", to("a", "shared", "a"))
	pushTo(h, "parameter", "parameters", to("a", "/shop/a", ""))
	pushTo(h, "kv1", "vault", to("a", "shop", "a"))
	awaitSecret("shared", `{"a":"value-of-key-a"}`)
	awaitParameter("/shop/a", "value-of-key-a")
	awaitSynced(h, pushSecret, "~app/kv1")
	pushed, err := v.admin.Logical().Read("kv1/shop")
	must(t, err)
	equal(t, "the secret in KV 1", pushed.Data, map[string]any{"a": "value-of-key-a", "custom_metadata": map[string]any{"managed-by": "external-secrets"}})

	for _, name := range []string{"first", "parameter", "kv1"} {
		h.Delete(pushSecret, "~app/"+name)
	}
	awaitNoPushRecord(h)
	awaitSecret("shared", "")
	awaitParameter("/shop/a", "")
	left, err := v.admin.Logical().List("kv1")
	must(t, err)
	equal(t, "whether KV 1 is empty", left == nil, true)

	// To restore the secret for another PushSecret would bring the deleted property back.
	pushTo(h, "second", "secrets", to("b", "shared", "b"))
	awaitFailure(h, pushSecret, "~app/second", "Errored", "awaits deletion in AWS and is not ours")
	awaitSecret("shared", "")
	h.Delete(pushSecret, "~app/second")
	pushTo(h, "first", "secrets", to("b", "shared", "b"))
	awaitSecret("shared", `{"b":"value-of-key-b"}`)
}
