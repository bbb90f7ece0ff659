package inspect

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestSecretsNamedInASpec(t *testing.T) {
	for spec, want := range map[string]string{
		`{values: {login: {account: {postgres: {admin: {name: pg-admin}}}}}}`:                   "shop/pg-admin",
		`{vault: {auth: {token: {name: login, key: token, namespace: system}}}}`:                "system/login",
		`{data: [{sourceRef: {storeRef: {name: vault}}}, {secretRef: {name: a}}]}`:              "shop/a",
		`{target: {name: made}, secretStoreRef: {name: vault}, other: {kind: Store, name: b}}`:  "",
		`{values: {a: {configMapKeyRef: {name: settings}}, b: {store: {name: vault, key: k}}}}`: "",
	} {
		var content map[string]any
		if err := yaml.Unmarshal([]byte(spec), &content); err != nil {
			t.Fatal(err)
		}
		var paths []string
		for _, named := range secretsNamedIn(content, "spec", "shop") {
			paths = append(paths, named.secret.Path())
		}
		if got := strings.Join(paths, " "); got != want {
			t.Errorf("%s names %q, want %q", spec, got, want)
		}
	}
}

func TestSecretsOfVolumes(t *testing.T) {
	for _, driver := range []string{"cephfs", "cinder", "flexVolume", "iscsi", "rbd", "scaleIO", "storageos"} {
		var pod corev1.PodSpec
		if err := yaml.UnmarshalStrict([]byte("volumes: [{"+driver+": {secretRef: {name: login}}}, {"+driver+": {}}]"), &pod); err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(secretsOfVolumes(&pod), " "); got != "login" {
			t.Errorf("a volume of %s needs %q, want login", driver, got)
		}
	}
}
