package fault

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	awstypes "github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/gcp/gcptest"
	vaultstore "keyward.dev/keyward/internal/store/vault"
	"keyward.dev/keyward/test/testbed"
)

type vendor string

const (
	vault  vendor = "Vault"
	aws    vendor = "AWS"
	google vendor = "Google"

	vaultIssuer vendor = "Vault's database engine"
	postgreSQL  vendor = "PostgreSQL"
	mySQL       vendor = "MySQL"
	mariaDB     vendor = "MariaDB"
	valkey      vendor = "Valkey"

	googleProject = "example-project"
	// retired stands for the content of a version that can no longer be read.
	retired = "retired"
	// hollow stands for the versions of a secret that exists and has none.
	hollow = "hollow"
)

var loopback = egress.Network{LoopbackOnly: true}

// manager is a running secret manager, issuer or database, which all runs of a flow share.
type manager struct {
	vendor vendor
	// spec is a Store's, with URL for the address. login is the Secret that it names. Only a secret manager has a spec and versions.
	url, spec, login string
	// versions returns the content of each version of a secret, oldest first.
	versions func(key string) ([]string, error)
	// Each of these is nil unless it is that server.
	vault    *testbed.Vault
	database *testbed.Database
	// leased is the database whose logins Vault issues.
	leased *testbed.Postgres
}

// startManager returns nil if there is no vendor.
func startManager(t *testing.T, v vendor) *manager {
	t.Helper()
	switch v {
	case vault:
		return startVault(t)
	case aws:
		return startAWS(t)
	case google:
		return startGoogle(t)
	case vaultIssuer:
		return startVaultIssuer(t)
	case postgreSQL, mySQL, mariaDB, valkey:
		return startDatabase(t, v)
	}
	return nil
}

func startVault(t *testing.T) *manager {
	testbed.NeedServer(t, "vault")
	server, err := testbed.StartVault(t.Context(), t.TempDir())
	must(t, err)
	t.Cleanup(server.Kill)
	client, err := vaultstore.New(vaultstore.Config{
		Server: hashicorp.Server{Address: server.Address, Network: loopback}, Identity: hashicorp.Identity{Token: sensitive.FromString(server.Token)}, Mount: "secret",
	})
	must(t, err)
	return &manager{
		vendor: vault, vault: server, url: server.Address, login: fmt.Sprintf("stringData: {token: %q}", server.Token),
		spec: `{vault: {address: "URL", auth: {token: {name: login, key: token}}}}`,
		versions: func(key string) (contents []string, _ error) {
			for number := 1; ; number++ {
				switch version, err := client.Read(t.Context(), key, strconv.Itoa(number)); {
				case errors.Is(err, store.ErrNotFound):
					if _, err := client.Inspect(t.Context(), key); err == nil && number == 1 {
						return []string{hollow}, nil
					}
					return contents, nil
				case errors.Is(err, store.ErrUnreadable):
					contents = append(contents, retired)
				case err != nil:
					return nil, err
				default:
					contents = append(contents, string(version.Payload.Bytes.Reveal()))
				}
			}
		},
	}
}

func startAWS(t *testing.T) *manager {
	testbed.NeedServer(t, "moto_server")
	server, err := testbed.StartMoto(t.Context(), t.TempDir())
	must(t, err)
	t.Cleanup(server.Kill)
	client := secretsmanager.New(secretsmanager.Options{
		Region: "eu-west-1", BaseEndpoint: &server.Address, Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
		HTTPClient: &http.Client{Transport: &http.Transport{DialContext: loopback.Dial}},
	})
	return &manager{
		vendor: aws, url: server.Address, login: "stringData: {id: test, secret: not-a-real-key}",
		spec: `{aws: {region: eu-west-1, endpoint: "URL", auth: {accessKey: {id: {name: login, key: id}, secret: {name: login, key: secret}}}}}`,
		versions: func(key string) (contents []string, _ error) {
			secret, err := client.DescribeSecret(t.Context(), &secretsmanager.DescribeSecretInput{SecretId: &key})
			switch _, absent := errors.AsType[*awstypes.ResourceNotFoundException](err); {
			case absent, err == nil && secret.DeletedDate != nil:
				return nil, nil
			case err != nil:
				return nil, err
			case len(secret.VersionIdsToStages) == 0:
				return []string{hollow}, nil
			}
			list, err := client.ListSecretVersionIds(t.Context(), &secretsmanager.ListSecretVersionIdsInput{SecretId: &key, IncludeDeprecated: new(true)})
			if err != nil {
				return nil, err
			}
			// Their times are in whole seconds, so only the current one has a sure place.
			var current []string
			for _, version := range list.Versions {
				value, err := client.GetSecretValue(t.Context(), &secretsmanager.GetSecretValueInput{SecretId: &key, VersionId: version.VersionId})
				switch {
				case err != nil:
					return nil, err
				case slices.Contains(version.VersionStages, "AWSCURRENT"):
					current = append(current, *value.SecretString)
				default:
					contents = append(contents, *value.SecretString)
				}
			}
			if len(current) == 0 && len(contents) > 0 {
				current = []string{"none is current"}
			}
			return append(contents, current...), nil
		},
	}
}

func startGoogle(t *testing.T) *manager {
	server := gcptest.Start()
	t.Cleanup(server.Close)
	return &manager{
		vendor: google, url: server.URL, login: fmt.Sprintf("stringData: {key: %q}", server.NewKey("a@example-project.iam.gserviceaccount.com")),
		spec: "{gcp: {project: " + googleProject + ", auth: {serviceAccountKey: {name: login, key: key}}}}",
		versions: func(key string) (contents []string, _ error) {
			name := gcptest.Name(googleProject, key)
			versions := server.Versions(name)
			if len(versions) == 0 && server.Secret(name) != nil {
				return []string{hollow}, nil
			}
			for _, version := range versions {
				if version.State != gcptest.Enabled {
					version.Data = []byte(retired)
				}
				contents = append(contents, string(version.Data))
			}
			return contents, nil
		},
	}
}

// awaitVersions waits for the remote secret ~db to have exactly these.
func (s *stage) awaitVersions(want ...string) {
	s.T.Helper()
	s.Eventually(func() error {
		got, err := s.manager.versions(s.Name("~db"))
		if err == nil && !slices.Equal(got, want) {
			return fmt.Errorf("the store has the versions %q, want %q", got, want)
		}
		return err
	})
}
