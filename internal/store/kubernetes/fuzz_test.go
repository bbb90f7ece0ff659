package kubernetes

import (
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
)

// FuzzKubeconfig only parses. Nothing that a kubeconfig names is run, opened or called.
func FuzzKubeconfig(f *testing.F) {
	const start = "current-context: c\ncontexts: [{name: c, context: {cluster: c, user: u}}]\nclusters: [{name: c, cluster: {server: 'https://east.example.test'}}]\n"
	for _, user := range []string{"token: s3cr3t", "exec: {command: s3cr3t}", "tokenFile: s3cr3t", "client-key-data: s3cr3t", "as: s3cr3t"} {
		f.Add(start + "users: [{name: u, user: {" + user + "}}]")
	}
	f.Fuzz(func(t *testing.T, text string) {
		access, err := FromKubeconfig(sensitive.FromString(text))
		if err != nil && (strings.Contains(err.Error(), "s3cr") || access.Token.Len() > 0) {
			t.Errorf("a refusal has a part of the kubeconfig: %v", err)
		}
	})
}
