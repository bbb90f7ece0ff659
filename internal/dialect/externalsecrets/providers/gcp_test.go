package providers

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/cloud/google"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store/gcp/gcptest"
)

const (
	googleAccount = "app@shop.iam.gserviceaccount.com"
	googlePool    = "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/pool/providers/cluster"
)

func TestReadingGoogle(t *testing.T) {
	server := gcptest.Start()
	defer server.Close()
	b := newLoginBed(t)
	b.GCPEndpoint = server.URL
	b.put(kube.Secret, "shop/google", texts{"key": string(server.NewKey(googleAccount))})
	db, stale := gcptest.Name("shop", "app-db"), gcptest.Name("shop", "app-stale")
	server.PutSecret(db, func(secret *pb.Secret) { secret.Labels = texts{"team": "shop"} })
	server.PutVersion(db, []byte("former"))
	server.PutVersion(db, []byte(`{"user": "orders", "pool": {"max": 5}}`))
	for _, value := range []string{"oldest", "enabled", "disabled", "destroyed"} {
		server.PutVersion(stale, []byte(value))
	}
	server.SetState(stale, 3, gcptest.Disabled)
	server.SetState(stale, 4, gcptest.Destroyed)
	server.PutVersion("projects/shop/locations/europe-west1/secrets/app-db", []byte("regional"))
	open := func(settings string) *openStore {
		return b.open("gcpsm: {auth: {secretRef: {secretAccessKeySecretRef: {name: google, key: key}}}, %s}", settings)
	}

	open("projectID: shop").expect(
		entry{data: "{key: app-db, property: pool.max, version: latest}", want: gives("5")},
		entry{data: "{key: app-db, version: '1'}", want: gives("former")},
		entry{data: "{key: app-stale}", fails: "disabled or destroyed"},
		entry{data: "{key: absent}", fails: "not found"},
		entry{extract: "{key: app-db}", want: texts{"user": "orders", "pool": `{"max": 5}`}},
		entry{data: "{key: app-db, metadataPolicy: Fetch}", want: gives(`{"annotations":null,"labels":{"team":"shop"}}`)},
		entry{data: "{key: app-db, metadataPolicy: Fetch, property: labels.team}", want: gives("shop")},
		entry{data: "{key: app-db, metadataPolicy: Fetch, property: team}", fails: "such as labels.team"},
		entry{extract: "{key: app-db, metadataPolicy: Fetch, property: labels}", want: texts{"team": "shop"}},
		entry{find: "{path: app-, tags: {team: shop}}", want: texts{"app-db": `{"user": "orders", "pool": {"max": 5}}`}},
		entry{find: "{path: db, name: {regexp: db}}", want: texts{}},
		entry{find: "{path: app-}", fails: "needs name or tags"},
	)
	open("projectID: shop, secretVersionSelectionPolicy: LatestOrFetch").expect(
		entry{data: "{key: app-stale}", want: gives("enabled")},
		entry{data: "{key: app-stale, version: latest}", fails: "disabled or destroyed"},
		entry{find: "{name: {regexp: stale}, tags: {team: shop}}", want: texts{"app-stale": "enabled"}},
	)
	b.metadata[google.ProjectPath] = "shop"
	open("location: europe-west1").expect(entry{data: "{key: app-db}", want: gives("regional")})
}

// googleFront answers for the calls that gcptest does not have, and passes the others to it.
type googleFront struct {
	*gcptest.Server
	// awsProof is the last signed request that was given in exchange for a token.
	awsProof string
}

func (f *googleFront) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(strings.NewReader(string(body)))
	answer := httptest.NewRecorder()
	switch form, _ := url.ParseQuery(string(body)); {
	case strings.HasSuffix(form.Get("subject_token_type"), "aws4_request"):
		f.awsProof, _ = url.QueryUnescape(form.Get("subject_token"))
		_, _ = answer.Write(marshal(fields{"access_token": f.IssueToken("aws"), "expires_in": 3600}).Reveal())
	case strings.HasSuffix(r.URL.Path, ":signJwt"):
		_, _ = answer.Write(marshal(texts{"signedJwt": f.Principal(r.Header.Get("Authorization")) + " " + string(body)}).Reveal())
	default:
		return f.Server.RoundTrip(r)
	}
	return answer.Result(), nil
}

func TestLoggingInToGoogle(t *testing.T) {
	server := &googleFront{Server: gcptest.Start()}
	defer server.Close()
	via := &http.Client{Transport: server}
	b := newLoginBed(t)
	b.ControllerIdentity = glob.List{"shop"}
	b.metadata = texts{google.ProjectPath: "own", "instance/attributes/cluster-location": "europe-west1", "instance/attributes/cluster-name": "prod"}
	b.put(kube.ServiceAccount, "shop/plain", nil)
	b.put(kube.ServiceAccount, "shop/acting", texts{googleAccountAnnotation: googleAccount})
	b.put(kube.Secret, "shop/aws", texts{"aws_access_key_id": "AKIAEXAMPLE", "aws_secret_access_key": "example", "aws_session_token": "the-session"})
	const gke = "identitynamespace:%[1]s.svc.id.goog:https://container.googleapis.com/v1/projects/%[1]s/locations/europe-west1/clusters/prod"
	server.TrustSubject(fmt.Sprintf(gke, "own"), "shop/acting[own.svc.id.goog]")
	server.TrustSubject(fmt.Sprintf(gke, "named"), "shop/plain[named.svc.id.goog added]")
	server.TrustSubject(googlePool, "shop/plain[pool]")
	server.TrustSubject(googlePool, "external")

	file := filepath.Join(t.TempDir(), "token")
	succeeds(t, os.WriteFile(file, []byte("external\n"), 0o600))
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(marshal(texts{"id_token": r.Header.Get("X-Token")}).Reveal())
	}))
	defer issuer.Close()
	configured := func(source fields, tokenURL string) string {
		return string(marshal(fields{"type": "external_account", "audience": googlePool, "token_url": tokenURL, "credential_source": source}).Reveal())
	}
	b.put(kube.ConfigMap, "shop/config", texts{
		"file":      configured(fields{"file": file}, ""),
		"url":       configured(fields{"url": issuer.URL, "headers": texts{"X-Token": "external"}, "format": texts{"type": "json", "subject_token_field_name": "id_token"}}, ""),
		"aws":       configured(fields{"environment_id": "aws1"}, ""),
		"command":   configured(fields{"executable": texts{"command": "true"}}, ""),
		"elsewhere": configured(fields{"file": file}, issuer.URL),
	})
	identityOf := func(scope Scope, auth string) (google.Identity, error) {
		return Configure(t.Context(), b.Connector, scope, func(env *Environment) google.Identity {
			return env.GoogleIdentity(fromYAML[api.GCPAuth](t, auth), "")
		})
	}
	principalOf := func(scope Scope, auth string) (string, error) {
		identity, err := identityOf(scope, auth)
		if err != nil {
			return "", err
		}
		session, err := google.NewSession(identity, via, nil)
		succeeds(t, err)
		token, err := session.Token(t.Context())
		if err != nil {
			return "", err
		}
		return server.Principal("Bearer " + string(token.Reveal())), nil
	}
	federation := func(format string, args ...any) string {
		return "workloadIdentityFederation: {" + fmt.Sprintf(format, args...) + "}"
	}
	const acting = "workloadIdentity: {serviceAccountRef: {name: acting}}"
	for _, test := range []struct {
		scope             Scope
		auth, want, fails string
	}{
		{scope: inShop, auth: acting, want: googleAccount},
		{scope: inShop, auth: "workloadIdentity: {clusterProjectID: named, serviceAccountRef: {name: plain, audiences: [added]}}", want: "federated:" + fmt.Sprintf(gke, "named")},
		{scope: inShop, auth: federation("audience: %q, serviceAccountRef: {name: plain, audiences: [pool]}", googlePool), want: "federated:" + googlePool},
		{scope: inShop, auth: federation("credConfig: {name: config, key: url}, externalTokenEndpoint: %q, gcpServiceAccountEmail: %s", issuer.URL, googleAccount), want: googleAccount},
		{scope: inShop, auth: federation("audience: %q, awsSecurityCredentials: {region: eu-west-1, awsCredentialsSecretRef: {name: aws}}", googlePool), want: "aws"},
		{scope: sharedForShop, auth: federation("credConfig: {name: config, key: file, namespace: shop}"), want: "federated:" + googlePool},
		{scope: sharedForShop, auth: federation("credConfig: {name: config, key: file}"), fails: "the controller's files"},
		{scope: inShop, auth: federation("credConfig: {name: config, key: file}"), fails: "the controller's files"},
		{scope: inShop, auth: federation("credConfig: {name: config, key: aws}"), fails: "the controller's files or AWS identity"},
		{scope: inShop, auth: federation("credConfig: {name: config, key: url}"), fails: "externalTokenEndpoint"},
		{scope: inShop, auth: federation("credConfig: {name: config, key: command}"), fails: "runs none"},
		{scope: sharedForShop, auth: federation("credConfig: {name: config, key: elsewhere, namespace: shop}"), fails: "token_url must be"},
	} {
		got, err := principalOf(test.scope, test.auth)
		failsWith(t, test.auth, err, test.fails)
		same(t, test.auth, got, test.want)
	}
	for _, part := range []string{"AKIAEXAMPLE", "the-session", "sts.eu-west-1.amazonaws.com"} {
		if !strings.Contains(server.awsProof, part) {
			t.Errorf("the proof of the AWS identity lacks %s", part)
		}
	}

	identity, err := identityOf(inShop, acting)
	succeeds(t, err)
	signed, err := google.SignJWT(t.Context(), identity, via, "vault/app")
	succeeds(t, err)
	if got := string(signed.Reveal()); !strings.HasPrefix(got, googleAccount+" ") || !strings.Contains(got, "vault/app") {
		t.Errorf("Google was asked to sign as %s", got)
	}
}
