package member

import (
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

const secretToken = "a-token-that-must-stay-secret"

func kubeconfigWith(cluster, user string) sensitive.Value {
	return sensitive.FromString(`
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1", ` + cluster + `}}]
users: [{name: u, user: {` + user + `}}]
contexts: [{name: only, context: {cluster: c, user: u}}]
`)
}

func TestAKubeconfigIsVetted(t *testing.T) {
	token := "token: " + secretToken + ", "
	for want, text := range map[string]sensitive.Value{
		"tokenFile":                kubeconfigWith("", token+"tokenFile: testdata/token"),
		"client-certificate,":      kubeconfigWith("", token+"client-certificate: testdata/crt"),
		"client-key,":              kubeconfigWith("", token+"client-key: testdata/key"),
		"certificate-authority,":   kubeconfigWith("certificate-authority: testdata/ca", token),
		"auth-provider":            kubeconfigWith("", token+"auth-provider: {name: oidc}"),
		"username":                 kubeconfigWith("", "username: u, password: "+secretToken),
		"insecure-skip-tls-verify": kubeconfigWith("insecure-skip-tls-verify: true", token),
		"proxy-url":                kubeconfigWith("proxy-url: 'http://127.0.0.1:1'", token),
		"sets as,":                 kubeconfigWith("", token+"as-groups: [admins]"),
		"LD_PRELOAD":               kubeconfigWith("", "exec: {command: helper, env: [{name: LD_PRELOAD, value: "+secretToken+"}]}"),
		"no credential":            kubeconfigWith("", ""),
		"lacks the context":        sensitive.FromString(""),
		"lacks the cluster":        sensitive.FromString("contexts: [{name: only, context: {cluster: c, user: u}}]"),
		"cannot be parsed":         sensitive.FromString("users: " + secretToken),
	} {
		_, err := FromKubeconfig(text, "")
		if !problem.Is(err, problem.InvalidMember) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secretToken) {
			t.Errorf("got %v, want a refusal with %q and no value", err, want)
		}
	}
}

func TestACollectedKubeconfigHasOnlyItsOwnCredential(t *testing.T) {
	ours, err := FromKubeconfig(kubeconfigWith("tls-server-name: api, certificate-authority-data: Y2E=", "token: "+secretToken+", client-key-data: a2V5"), "only")
	if err != nil {
		t.Fatal(err)
	}
	text, err := ours.kubeconfig("eu-1", "shop", sensitive.FromString("theirs"))
	if err != nil {
		t.Fatal(err)
	}
	theirs, err := FromKubeconfig(text, "")
	want := Access{Server: "https://127.0.0.1:1", ServerName: "api", CA: sensitive.FromString("ca"), Token: sensitive.FromString("theirs")}
	if err != nil || !theirs.equal(want) {
		t.Errorf("%v, from:\n%s", err, text.Reveal())
	}
}
