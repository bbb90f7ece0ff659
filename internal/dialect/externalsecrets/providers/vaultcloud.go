package providers

import (
	"cmp"
	"context"
	"net/http"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/cloud/google"
	"keyward.dev/keyward/internal/cloud/hashicorp"
)

func (e *Environment) vaultIAM(login *api.VaultIAMAuth) *hashicorp.IAM {
	region := cmp.Or(login.Region, amazon.GlobalRegion)
	identity := e.AWSIdentity(api.AWSAuth{JWT: login.JWT, SecretRef: login.SecretRef}, amazon.Role{ARN: login.Role, ExternalID: login.ExternalID})
	logIn := e.awsCredentials(identity, region)
	headers := http.Header{}
	if login.VaultAWSIAMServerID != "" {
		headers.Set("X-Vault-AWS-IAM-Server-ID", login.VaultAWSIAMServerID)
	}
	return &hashicorp.IAM{Mount: loginMount(login.Path, "aws"), Role: login.VaultRole, Sign: func(ctx context.Context) (*http.Request, error) {
		credentials, err := logIn(ctx)
		if err != nil {
			return nil, err
		}
		return amazon.SignCallerIdentity(ctx, credentials, region, headers)
	}}
}

var googleLoginHosts = google.Hosts("iamcredentials")

// vaultGCP takes a serviceAccountRef for the controller's own identity, because that is what the operator has logged in with.
func (e *Environment) vaultGCP(login *api.VaultGCPAuth) *hashicorp.FreshJWT {
	method := &hashicorp.FreshJWT{Mount: loginMount(login.Path, "gcp"), Role: login.Role}
	audience := "vault/" + login.Role
	if login.SecretRef == nil && login.WorkloadIdentity == nil {
		if metadata := e.connector.GoogleMetadata; e.ControllerIdentity() {
			method.New = func(ctx context.Context) (sensitive.Value, error) {
				return metadata.IdentityToken(ctx, "http://"+audience)
			}
		}
		return method
	}
	identity := e.GoogleIdentity(api.GCPAuth{SecretRef: login.SecretRef, WorkloadIdentity: login.WorkloadIdentity}, login.ProjectID)
	network := e.AdministratorsNetwork.For(egress.Service{Name: "gcp", Hosts: googleLoginHosts})
	method.New = func(ctx context.Context) (sensitive.Value, error) {
		via, err := network.HTTPClient(nil)
		if err != nil {
			return sensitive.Value{}, err
		}
		defer via.CloseIdleConnections()
		return google.SignJWT(ctx, identity, via, audience)
	}
	return method
}
