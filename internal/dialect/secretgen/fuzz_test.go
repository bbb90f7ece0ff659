package secretgen

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
)

// FuzzPullSecret shows that, whatever one source holds, the logins of the next are delivered and no message quotes one.
func FuzzPullSecret(f *testing.F) {
	for _, seed := range []string{`{"auths":{"other.example":{"auth":"YTpi"}}}`, `{"auths":{"good.example":null}}`, `{"auths":{"a":{"password":"hunter2"}},`, `{"auths":[]}`, "null", ""} {
		f.Add(seed)
	}
	source := func(name, config string) *kube.Object {
		return &kube.Object{
			Meta: kube.Meta{Ref: kube.SecretRef("registry", name)},
			Type: corev1.SecretTypeDockerConfigJson,
			Data: sensitive.Data{corev1.DockerConfigJsonKey: sensitive.FromString(config)},
		}
	}
	good := source("good", `{"auths":{"good.example":{"username":"ci","password":"hunter2"}}}`)
	placeholder := pullSecret{ref: kube.SecretRef("shop", "pull")}
	f.Fuzz(func(t *testing.T, config string) {
		combined, leftOut := placeholder.Combine([]*kube.Object{source("fuzzed", config), good}, nil)
		var merged dockerConfig
		if err := json.Unmarshal(combined.Content.Data[corev1.DockerConfigJsonKey].Reveal(), &merged); err != nil {
			t.Fatalf("with %q the result cannot be read: %v", config, err)
		}
		if merged.Auths["good.example"] != (login{Username: "ci", Password: "hunter2"}) {
			t.Errorf("with %q the other source's login is lost", config)
		}
		status := combined.Annotations[statusAnnotation]
		if strings.Contains(status, "registry/fuzzed") == (leftOut != nil) {
			t.Errorf("with %q the status is %s, and the problem %v", config, status, leftOut)
		}
		if strings.Contains(status, "hunter2") || leftOut != nil && strings.Contains(leftOut.Message, "hunter2") {
			t.Errorf("with %q a password is quoted", config)
		}
	})
}
