package gcptest_test

import (
	"net/http"
	"path"
	"strings"
	"testing"

	secretmanager "cloud.google.com/go/secretmanager/apiv1"
	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
	"google.golang.org/api/option"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"keyward.dev/keyward/internal/store/gcp/gcptest"
)

var name = gcptest.Name("shop", "db")

// start returns a server with five versions, of which the fourth is disabled.
func start(t *testing.T) (*gcptest.Server, *secretmanager.Client) {
	server := gcptest.Start()
	t.Cleanup(server.Close)
	for range 5 {
		server.PutVersion(name, []byte("value"))
	}
	server.SetState(name, 4, gcptest.Disabled)
	sdk, err := secretmanager.NewRESTClient(t.Context(), option.WithHTTPClient(&http.Client{Transport: server}))
	if err != nil {
		t.Fatal(err)
	}
	return server, sdk
}

func TestListsArePagedAndFiltered(t *testing.T) {
	server, sdk := start(t)
	got := ""
	for v, err := range sdk.ListSecretVersions(t.Context(), &pb.ListSecretVersionsRequest{Parent: name, Filter: "state:ENABLED", PageSize: 3}).All() {
		if err != nil {
			t.Fatal(err)
		}
		got += path.Base(v.Name)
	}
	if pages := server.Calls(gcptest.ListSecretVersions); got != "5321" || pages != 2 {
		t.Errorf("got versions %s in %d pages", got, pages)
	}

	server.PutSecret(gcptest.Name("shop", "web"), func(s *pb.Secret) { s.Labels = map[string]string{"team": "web"} })
	secret, err := sdk.ListSecrets(t.Context(), &pb.ListSecretsRequest{Parent: "projects/shop", Filter: "labels.team=web"}).Next()
	if err != nil || secret.Name != gcptest.Name(gcptest.ProjectNumber("shop"), "web") {
		t.Errorf("got %v, %v", secret, err)
	}
}

func TestLatestLags(t *testing.T) {
	server, sdk := start(t)
	server.LagLatest(true)
	server.PutVersion(name, []byte("value"))
	for asked, want := range map[string]string{"latest": "5", "6": "6"} {
		v, err := sdk.GetSecretVersion(t.Context(), &pb.GetSecretVersionRequest{Name: name + "/versions/" + asked})
		if err != nil || path.Base(v.Name) != want {
			t.Errorf("%s: got %v, %v", asked, v, err)
		}
	}
}

func TestRefusalsThatTheSDKCallsInvalidArgument(t *testing.T) {
	server, sdk := start(t)
	refused := func(_ any, err error) {
		t.Helper()
		if status.Code(err) != codes.InvalidArgument {
			t.Errorf("got %v", err)
		}
	}
	ctx, replication := t.Context(), server.Secret(name).Replication
	refused(sdk.AccessSecretVersion(ctx, &pb.AccessSecretVersionRequest{Name: name + "/versions/4"}))
	refused(sdk.DisableSecretVersion(ctx, &pb.DisableSecretVersionRequest{Name: name + "/versions/1", Etag: `"stale"`}))
	for _, size := range []int{0, 64<<10 + 1} {
		refused(sdk.AddSecretVersion(ctx, &pb.AddSecretVersionRequest{Parent: name, Payload: &pb.SecretPayload{Data: []byte(strings.Repeat("a", size))}}))
	}
	for _, mask := range []*fieldmaskpb.FieldMask{nil, {Paths: []string{"replication"}}} {
		refused(sdk.UpdateSecret(ctx, &pb.UpdateSecretRequest{Secret: &pb.Secret{Name: name, Replication: replication}, UpdateMask: mask}))
	}
	for _, secret := range []*pb.Secret{{}, {Replication: replication, VersionAliases: map[string]int64{"live": 1}}} {
		refused(sdk.CreateSecret(ctx, &pb.CreateSecretRequest{Parent: "projects/shop", SecretId: "new", Secret: secret}))
	}
}
