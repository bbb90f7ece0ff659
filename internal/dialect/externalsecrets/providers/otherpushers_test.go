package providers

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/api/compat/externalsecrets/push"
)

func TestPushesToKubernetesAzureWebhookAndFake(t *testing.T) {
	var (
		local   = PushStore{Spec: api.Provider{Kubernetes: &api.KubernetesProvider{}}}
		shared  = PushStore{Spec: local.Spec, IsClusterWide: true}
		vault   = PushStore{Spec: api.Provider{AzureKV: &api.AzureKVProvider{}}}
		service = PushStore{Spec: api.Provider{Webhook: &api.WebhookProvider{}}}
		inline  = PushStore{Spec: api.Provider{Fake: &api.FakeProvider{}}}
	)
	source := Source{
		Type: "custom", Data: dataOfTexts(map[string]string{"a": "<1>"}),
		Labels:      map[string]string{"team": "shop", "reconcile.external-secrets.io/managed": "true"},
		Annotations: map[string]string{"note": "n", corev1.LastAppliedConfigAnnotation: "hidden", "argocd.argoproj.io/tracking-id": "t"},
	}
	const whole, one = "remoteRef: {remoteKey: db}", "secretKey: a, remoteRef: {remoteKey: db, property: p}"
	for _, c := range []struct {
		store PushStore
		// want is the target, the payload, the settings and the number of warnings.
		match, metadata, want string
	}{
		{local, whole, "", `db// {"a":"<1>"} { custom map[team:shop] map[note:n] false} 0`},
		{local, one, "labels: {team: data, b: c}", `db//p <1> { custom map[b:c team:data] map[note:n] false} 0`},
		{local, "remoteRef: {remoteKey: db, property: p}", "sourceMergePolicy: Replace, targetMergePolicy: Replace, annotations: {b: c}", `db//p {"a":"<1>"} { custom map[] map[b:c] true} 0`},
		{shared, one, "remoteNamespace: other, targetMergePolicy: Ignore, labels: {b: c}", `db/other/db/p <1> {other custom map[] map[] false} 0`},
		{shared, one, "remoteNamespace: default, targetMergePolicy: Ignore", `db//p <1> {default custom map[] map[] false} 0`},
		{local, one, "remoteNamespace: other", "!only with a ClusterSecretStore"},
		{local, one, "sourceMergePolicy: Ignore", "!Merge or Replace"},
		{local, "secretKey: a, " + whole, "", "!needs a property"},

		{vault, "secretKey: a, remoteRef: {remoteKey: secret/DB}", `expirationDate: "2030-01-02T03:04:05Z", contentType: t, tags: {b: c}`,
			`DB/db/ <1> {{managed-by external-secrets} map[b:c] t 2030-01-02 03:04:05 +0000 UTC} 0`},
		{vault, one, "", `db/db/ <1> {{managed-by external-secrets} map[]  0001-01-01 00:00:00 +0000 UTC} 1`},
		{vault, whole, "expirationDate: tomorrow", "!expirationDate must be"},
		{vault, "remoteRef: {remoteKey: cert/db}", "", "!cert/ objects"},
		{vault, "remoteRef: {remoteKey: key/db}", "", "!key/ objects"},

		{service, one, "b: c", `db// <1> {a} 2`},
		{inline, whole, "", `db// {"a":"<1>"} <nil> 0`},
	} {
		text := "match: {" + c.match + "}"
		if c.metadata != "" {
			text += fmt.Sprintf("\nmetadata: {apiVersion: %s, kind: %s, spec: {%s}}", metadataVersion, metadataKind, c.metadata)
		}
		var entry push.Data
		if err := yaml.UnmarshalStrict([]byte(text), &entry); err != nil {
			t.Fatal(err)
		}
		got, err := describePush(PusherOf(c.store), entry, source)
		readerCase{text, c.want}.check(t, got, err)
	}
}

func describePush(pusher Pusher, entry push.Data, source Source) (string, error) {
	target, err := pusher.Target(entry)
	if err != nil {
		return "", err
	}
	content, err := pusher.Content(entry, source)
	if content.Settings == nil {
		content.Settings = target.Settings
	}
	return fmt.Sprintf("%s/%s/%s %s %v %d", target.Key, target.CanonicalKey, target.Property, content.Payload.Bytes.Reveal(), content.Settings, len(content.Warnings)), err
}
