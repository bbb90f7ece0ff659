package google

import (
	"fmt"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
)

// FuzzCredentials only parses. Nothing that a configuration names is opened or called.
func FuzzCredentials(f *testing.F) {
	f.Add(`{"type":"external_account","audience":"a","credential_source":{"file":"token","format":{"type":"json","subject_token_field_name":"t"}}}`)
	f.Add(`{"type":"external_account","service_account_impersonation_url":"` + impersonationURL + `a@p.iam.gserviceaccount.com:generateAccessToken"}`)
	f.Add(`{"type":"external_account","token_url":"s3cr3t","credential_source":{"executable":{}}}`)
	f.Add(`{"type":"service_account","client_email":"a@p.iam.gserviceaccount.com","private_key":"s3cr3t"}`)
	f.Add(`{"type":s3cr3t}`)
	f.Fuzz(func(t *testing.T, text string) {
		configuration, err := ParseConfiguration(sensitive.FromString(text))
		if strings.ContainsAny(configuration.ServiceAccountEmail, "/:?#") || configuration.File != "" && configuration.URL != "" {
			t.Errorf("the configuration is read as %+v", configuration)
		}
		_, keyErr := parseKey(sensitive.FromString(text))
		if message := fmt.Sprint(err, keyErr); strings.Contains(message, "s3cr") {
			t.Errorf("an error quotes the credential: %s", message)
		}
	})
}
