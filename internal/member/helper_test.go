package member

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	clientauthentication "k8s.io/client-go/pkg/apis/clientauthentication/v1"

	"keyward.dev/keyward/internal/base/sensitive"
)

func TestAHelperIsToldOfTheClusterOnlyIfItAsks(t *testing.T) {
	const cluster = "tls-server-name: api, certificate-authority-data: Y2E=, extensions: [{name: client.authentication.k8s.io/exec, extension: {audience: edge}}]"
	script := helperRunning(t, `printf %s "$KUBERNETES_EXEC_INFO" > "$0.request"; echo '{"status": {"token": "t"}}'`).Args[0]
	var accesses []Access
	for asks, want := range map[bool]string{
		true:  `{"server":"https://127.0.0.1:1","tls-server-name":"api","certificate-authority-data":"Y2E=","config":{"audience":"edge"}}`,
		false: `null`,
	} {
		access, err := FromKubeconfig(kubeconfigWith(cluster, fmt.Sprintf("exec: {apiVersion: client.authentication.k8s.io/v1, command: sh, args: [%q], provideClusterInfo: %t}", script, asks)), "")
		if err != nil {
			t.Fatal(err)
		}
		if _, err := access.Helper.run(t.Context()); err != nil {
			t.Fatal(err)
		}
		var request clientauthentication.ExecCredential
		text, err := os.ReadFile(script + ".request")
		if err != nil || json.Unmarshal(text, &request) != nil {
			t.Fatalf("the helper was given %q, %v", text, err)
		}
		if got, _ := json.Marshal(request.Spec.Cluster); string(got) != want {
			t.Errorf("with provideClusterInfo: %t it was told of %s, want %s", asks, got, want)
		}
		accesses = append(accesses, access)
	}
	if accesses[0].equal(accesses[1]) {
		t.Error("a change to what the helper is told would not be noticed")
	}
}

func TestAnExpiryFromAWrongClockIsNotBelieved(t *testing.T) {
	const year = 365 * 24 * time.Hour
	for _, offset := range []time.Duration{-year, year} {
		helper := helperRunning(t, fmt.Sprintf(`echo '{"status": {"token": "t", "expirationTimestamp": %q}}'`, time.Now().Add(offset).UTC().Format(time.RFC3339)))
		token, err := helper.run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		// It must be worth keeping, or the helper would run for every call.
		if left := time.Until(token.Expiry); left < time.Minute || left > time.Hour {
			t.Errorf("a token that expires in %v is kept for %v", offset, left)
		}
	}
}

func TestAHelpersTokenThatCannotBeSentIsNamedAsSuch(t *testing.T) {
	access, settings := serve(t, echo), onLoopback
	access.Token, settings.Helpers = sensitive.Value{}, []string{"sh"}
	access.Helper = helperRunning(t, `printf %s '{"status": {"token": "`+secretToken+`\nmore"}}'`)
	_, err := caller(t, settings, access)()
	if got := explain(err).Message; !strings.Contains(got, "cannot be sent") || strings.Contains(err.Error(), secretToken) {
		t.Errorf("got %q from %v", got, err)
	}
}
