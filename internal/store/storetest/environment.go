package storetest

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
)

// GuardEnvironment keeps the vendors' SDKs, in this process and its children,
// from real credentials and from cloud metadata services. Call it first in TestMain.
func GuardEnvironment() {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		for _, prefix := range []string{"AWS_", "AZURE_", "VAULT_", "BAO_", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_EXTERNAL_ACCOUNT_"} {
			if strings.HasPrefix(name, prefix) {
				must(os.Unsetenv(name))
			}
		}
	}
	// Never closed, so that nothing else can take the port.
	metadata := httptest.NewServer(http.NotFoundHandler())
	must(os.Setenv("GCE_METADATA_HOST", metadata.Listener.Addr().String()))
	must(os.Setenv("AWS_EC2_METADATA_DISABLED", "true"))
	must(os.Setenv("AWS_CONFIG_FILE", os.DevNull))
	must(os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull))
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
