package providers

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/kube"
)

func TestPushesToVaultAWSAndGoogle(t *testing.T) {
	const (
		vault      = "vault: {server: https://v.test, path: secret}"
		openBao    = "openBao: {server: https://v.test, path: secret, version: v1}"
		secrets    = "aws: {service: SecretsManager, region: eu-west-1, prefix: app/}"
		parameters = "aws: {service: ParameterStore, region: eu-west-1}"
		google     = "gcpsm: {projectID: shop}"

		all    = "remoteRef: {remoteKey: db}"
		text   = "secretKey: a, " + all
		member = "secretKey: a, remoteRef: {remoteKey: db, property: p.q}"
	)
	policy := kube.Ref{Kind: kube.ConfigMap, Namespace: "shop", Name: "policy"}
	for _, c := range []struct {
		provider, match, metadata, value string
		// want is parts of what describePush gives, or with a leading ! of the error.
		want []string
	}{
		{vault, "remoteRef: {remoteKey: secret/db}", "", "<é>", []string{`db// {"a":"<é>"} {{managed-by external-secrets}} 0`}},
		{vault, text, "", `{"n": 1.50, "b": [1e3]}`, []string{` {"b":[1000],"n":1.5} `}},
		{vault, text, "", "plain", []string{"!name a property"}},
		{vault, member, "", "a\xff\xfeb", []string{"db//p.q a\ufffd\ufffdb ", "} 1"}},
		{openBao, all, "ignored: true", "\xff", []string{"{\"a\":\"\ufffd\"}", "} 2"}},

		{secrets, text, "", "\xff", []string{"app/db// \xff ", " true secret 'managed-by:external-secrets' ", "} 0"}},
		{secrets, member, "secretPushFormat: string, tags: {t: v}, description: d, kmsKeyId: k, replicationLocations: [us-east-2]", "1", []string{"app/db//p.q 1 ", "map[t:v]} false d k ", "[us-east-2]"}},
		{secrets, all, "resourcePolicy: {policySourceRef: {kind: ConfigMap, name: policy, key: good}}", "1", []string{`{"a":"1"}`}},
		{secrets, all, "resourcePolicy: {policySourceRef: {kind: ConfigMap, name: policy, key: bad}}", "1", []string{"!must be JSON"}},
		{secrets, all, "resourcePolicy: {policySourceRef: {kind: ConfigMap, name: policy, key: none}}", "1", []string{"!no resource policy"}},
		{secrets, all, "resourcePolicy: {policySourceRef: {kind: Pod, name: policy}}", "1", []string{"!a ConfigMap or a Secret"}},
		{secrets, all, "secretPushFormat: text", "1", []string{"!binary or string"}},
		{secrets, all, "tags: {managed-by: me}", "1", []string{"!reserved"}},
		{secrets, all, "secretType: String", "1", []string{`!unknown field "secretType"`}},
		{secrets, "remoteRef: {remoteKey: db, property: 'a.#'}", "", "1", []string{"!taken as a path"}},
		{"aws: {service: SecretsManager, region: eu-west-1, secretsManager: {recoveryWindowInDays: 7}}", all, "", "1", []string{" 7 false}"}},
		{"aws: {service: SecretsManager, region: eu-west-1, secretsManager: {recoveryWindowInDays: 7, forceDeleteWithoutRecovery: true}}", all, "", "1", []string{"!keep one"}},

		{parameters, all, "", "\xff", []string{`db/db/ {"a":"/w=="} `, "} 0"}},
		{parameters, all, "encodeAsDecoded: true, secretType: SecureString, kmsKeyID: k, tier: {type: Advanced, policies: [{type: Expiration}]}", "<", []string{`{"a":"<"}`, `SecureString k Advanced [{"type":"Expiration"}]`, "} 0"}},
		{parameters, member, "kmsKeyID: k, tier: {policies: [{}]}", "1", []string{"db/db/ 1 ", "} 3"}},
		{parameters, all, "secretType: Secure", "1", []string{"!type is one of"}},

		{google, text, "", "\xff", []string{"db// \xff ", " false [] [] } 0"}},
		{google, all, "labels: {l: v}, annotations: {k: v}, topics: [projects/p/topics/t], replicationLocation: us-east1", "1", []string{"map[l:v] map[k:v] true [projects/p/topics/t] [us-east1]"}},
		{google, all, "mergePolicy: Merge, replicationLocation: us-east1, replicationLocations: [us-west1]", "1", []string{"false [] [us-west1]"}},
		{google, member, "labels: {l: v}", "1", []string{"!both metadata and a property"}},
		{google, all, "labels: {Upper: v}", "1", []string{"!does not suit Google"}},
	} {
		manifest := "match: {" + c.match + "}"
		if c.metadata != "" {
			manifest += fmt.Sprintf("\nmetadata: {apiVersion: %s, kind: %s, spec: {%s}}", metadataVersion, metadataKind, c.metadata)
		}
		var entry push.Data
		var spec api.Provider
		if err := yaml.UnmarshalStrict([]byte(manifest), &entry); err != nil {
			t.Fatal(err)
		}
		if err := yaml.Unmarshal([]byte(c.provider), &spec); err != nil {
			t.Fatal(err)
		}
		provider, refusal := For(spec)
		if refusal != nil {
			t.Fatal(refusal)
		}
		got, err := describePush(PusherOf(PushStore{Spec: spec, Reader: provider.Reader, Namespace: "shop"}), entry, Source{
			Data:   dataOfTexts(map[string]string{"a": c.value}),
			Inputs: map[kube.Ref]*kube.Object{policy: {Data: dataOfTexts(map[string]string{"good": "{}", "bad": "{"})}},
		})
		if err != nil {
			got = err.Error()
		}
		for _, want := range c.want {
			if part, wantsError := strings.CutPrefix(want, "!"); wantsError != (err != nil) || !strings.Contains(got, part) {
				t.Errorf("%s, %s: got %q, want %q in it", c.provider, manifest, got, want)
			}
		}
	}
}
