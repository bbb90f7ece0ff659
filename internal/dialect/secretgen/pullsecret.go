package secretgen

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	api "keyward.dev/keyward/api/compat/secretgen"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// login is one registry's entry. secretgen-controller writes just the first three fields.
type login struct {
	Username string `json:"username"`
	Password string `json:"password"`
	Auth     string `json:"auth"`

	Email         string `json:"email,omitempty"`
	IdentityToken string `json:"identitytoken,omitempty"`
	RegistryToken string `json:"registrytoken,omitempty"`
}

type dockerConfig struct {
	Auths map[string]login `json:"auths"`
}

func (c dockerConfig) data() sensitive.Data {
	text, _ := json.Marshal(c) // only strings, so it cannot fail
	return sensitive.Data{corev1.DockerConfigJsonKey: sensitive.New(text)}
}

// placeholderStatus is the content of the status annotation.
type placeholderStatus struct {
	Conditions  []api.Condition `json:"conditions"`
	SecretNames []string        `json:"secretNames,omitempty"`
}

// pullSecret merges registry logins for one placeholder.
type pullSecret struct {
	ref     kube.Ref
	sources []kube.Ref
	meta    func(kube.Ref) *kube.Meta
}

func (s pullSecret) Sources() []kube.Ref { return s.sources }

func (s pullSecret) Combine(sources []*kube.Object, target *kube.Digest) (combined deliver.Combination, p *problem.Problem) {
	status := placeholderStatus{Conditions: statusOf(0, nil).Conditions}
	if target != nil && target.Type != corev1.SecretTypeDockerConfigJson {
		p = problem.Stall(problem.InvalidSpec, "Expected secret to have type=corev1.SecretTypeDockerConfigJson, but did not")
		status.Conditions = statusOf(0, p).Conditions
	} else {
		merged, plain := dockerConfig{map[string]login{}}, dockerConfig{map[string]login{}}
		var skipped []string
		for _, source := range sources {
			var config dockerConfig
			switch {
			case source.Type != corev1.SecretTypeDockerConfigJson:
			case json.Unmarshal(source.Data[corev1.DockerConfigJsonKey].Reveal(), &config) != nil, s.feeds(&source.Meta, sets.New[string]()):
				skipped = append(skipped, source.Path())
			default:
				maps.Copy(merged.Auths, config.Auths)
				status.SecretNames = append(status.SecretNames, source.Path())
			}
		}
		for host, entry := range merged.Auths {
			plain.Auths[host] = login{Username: entry.Username, Password: entry.Password, Auth: entry.Auth}
		}
		combined.Content = owned.Content{Type: corev1.SecretTypeDockerConfigJson, Data: merged.data(), Whole: true}
		combined.Former = plain.data()
		slices.Sort(status.SecretNames)
		if len(skipped) > 0 {
			p = problem.Stall(problem.InvalidSource, "left out %s: it is not a valid Docker config, or is itself filled from this Secret", strings.Join(skipped, ", "))
		}
	}
	text, _ := json.Marshal(status) // only strings, so it cannot fail
	combined.Annotations = map[string]string{statusAnnotation: string(text)}
	return combined, p
}

// feeds reports whether source is a placeholder that is filled from this one,
// directly or through others. The two would keep a revoked login alive between them.
func (s pullSecret) feeds(source *kube.Meta, seen sets.Set[string]) bool {
	var status placeholderStatus
	if !isPlaceholder(source) || json.Unmarshal([]byte(source.Annotations[statusAnnotation]), &status) != nil {
		return false
	}
	return slices.ContainsFunc(status.SecretNames, func(path string) bool {
		if seen.Has(path) {
			return false
		}
		namespace, name, _ := strings.Cut(path, "/")
		return path == s.ref.Path() || s.feeds(s.meta(kube.SecretRef(namespace, name)), seen.Insert(path))
	})
}
