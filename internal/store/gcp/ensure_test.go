package gcp

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/gcp/gcptest"
	"keyward.dev/keyward/internal/store/storetest"
)

const (
	topic  = "projects/shop/topics/secrets"
	kmsKey = "projects/shop/locations/us-east1/keyRings/r/cryptoKeys/k"
)

type pairs = map[string]string

// settle applies spec, expecting that many writes, and then none for the same again.
func settle(t *testing.T, server *gcptest.Server, c *Client, spec SecretSpec, writes int) *pb.Secret {
	t.Helper()
	before := server.Writes()
	for range 2 {
		info, err := c.EnsureSecret(t.Context(), key, spec)
		ok(t, err)
		equal(t, "name", info.Name, gcptest.Name(gcptest.ProjectNumber(project), key))
		equal(t, "writes", server.Writes()-before, writes)
	}
	return server.Secret(name)
}

func TestEnsureSetsAndRemovesOnlyItsOwn(t *testing.T) {
	server, c := emulated(t)
	spec := SecretSpec{
		Replication: &Replication{Replicas: []Replica{{"us-east1", kmsKey}, {Location: "europe-west1"}}},
		Topics:      []string{topic},
		ExpireTime:  time.Now().Add(48 * time.Hour),
		Rotation:    &Rotation{time.Now().Add(time.Hour), time.Hour},
		Labels:      pairs{"ours": "1"},
		Annotations: pairs{"ours": "1"},
	}
	got := settle(t, server, c, spec, 1)
	equal(t, "all set", len(got.Topics) == 1 && got.Expiration != nil && got.Rotation != nil && got.Labels["ours"] == "1", true)

	server.PutVersion(name, []byte("value"))
	server.PutSecret(name, func(s *pb.Secret) {
		s.Labels["theirs"], s.Annotations[ownerAnnotation], s.VersionAliases = "2", "owner", map[string]int64{"theirs": 1}
	})
	spec.Replication.Replicas = []Replica{{Location: "europe-west1"}, {"us-east1", kmsKey}}
	settle(t, server, c, spec, 0)
	spec.VersionAliases = pairs{"ours": "1"}
	settle(t, server, c, spec, 1)

	got = settle(t, server, c, SecretSpec{}, 1)
	equal(t, "left", fmt.Sprint(got.Labels, got.Annotations, got.VersionAliases), "map[theirs:2] map[keyward-owner:owner] map[theirs:1]")
	equal(t, "all removed", got.Topics == nil && got.Expiration == nil && got.Rotation == nil, true)

	_, err := c.EnsureSecret(t.Context(), key, SecretSpec{Replication: &Replication{}})
	wantProblem(t, err, problem.Stalled, problem.Immutable)
}

func TestEnsureTakesOverAndTTLRunsFromItsChange(t *testing.T) {
	server, c := emulated(t)
	expires := time.Now().Add(time.Hour)
	server.PutSecret(name, func(s *pb.Secret) {
		s.Topics, s.Expiration = []*pb.Topic{{Name: topic}}, &pb.Secret_ExpireTime{ExpireTime: timestamppb.New(expires)}
	})
	settle(t, server, c, SecretSpec{Replication: &Replication{}}, 0)
	got := settle(t, server, c, SecretSpec{TTL: 24 * time.Hour}, 1)
	equal(t, "expiry kept", got.GetExpireTime().AsTime().Equal(expires), true)
	got = settle(t, server, c, SecretSpec{TTL: 48 * time.Hour}, 1)
	equal(t, "expiry moved", got.GetExpireTime().AsTime().After(expires), true)
	equal(t, "topics", len(got.Topics), 1)
}

func TestAliasWaitsForItsVersion(t *testing.T) {
	server, c := emulated(t)
	for _, step := range []struct{ wanted, meanwhile string }{{"1", ""}, {"2", "1"}} {
		spec := SecretSpec{VersionAliases: pairs{"live": step.wanted}}
		info, err := c.EnsureSecret(t.Context(), key, spec)
		wantProblem(t, err, problem.Transient, problem.InputMissing)
		equal(t, "exists", info.Name != "", true)
		equal(t, "alias", info.VersionAliases["live"], step.meanwhile)

		server.PutVersion(name, []byte("value"))
		settle(t, server, c, spec, 1)
		got, err := c.Read(t.Context(), key, "live")
		ok(t, err)
		equal(t, "version", got.ID, step.wanted)
	}
}

func TestRotationTimeThatHasPassed(t *testing.T) {
	server, c := emulated(t)
	first := time.Now().Add(-90 * time.Minute)
	spec := SecretSpec{Topics: []string{topic}, Rotation: &Rotation{first, time.Hour}}
	got := settle(t, server, c, spec, 1)
	equal(t, "on schedule", got.Rotation.NextRotationTime.AsTime().Equal(first.Add(2*time.Hour)), true)

	server.Advance(time.Hour)
	settle(t, server, c, spec, 0)
	spec.Rotation.Period = 2 * time.Hour
	got = settle(t, server, c, spec, 1)
	equal(t, "Google's time kept", got.Rotation.NextRotationTime.AsTime().Equal(first.Add(3*time.Hour)), true)

	spec.Rotation.Period = 0
	settle(t, server, c, spec, 1)
	server.Advance(24 * time.Hour)
	settle(t, server, c, spec, 0)
}

func TestEnsureKeepsARivalsLabel(t *testing.T) {
	server := start(t)
	server.PutSecret(name, nil)
	proxy, raced := storetest.NewProxy(t, server.URL), false
	proxy.Inject(func(call storetest.Call) storetest.Fault {
		if call.Method == http.MethodPatch && !raced {
			raced = true
			server.PutSecret(name, func(s *pb.Secret) { s.Labels = pairs{"theirs": "2"} })
		}
		return storetest.Pass
	})
	got := settle(t, server, connect(t, proxy.URL), SecretSpec{Labels: pairs{"ours": "1"}}, 2)
	equal(t, "labels", fmt.Sprint(got.Labels), "map[ours:1 theirs:2]")
}

func TestInvalidSecretSpec(t *testing.T) {
	server, c := emulated(t)
	soon := time.Now().Add(time.Hour)
	for _, spec := range []SecretSpec{
		{Labels: pairs{"App": "x"}},
		{Labels: pairs{"app": "1.2"}},
		{Labels: pairs{"app": strings.Repeat("é", 64)}},
		{Labels: pairs{strings.Repeat("a", 64): ""}},
		{Annotations: pairs{"a/b": "x"}},
		{Annotations: pairs{ownerAnnotation: "x"}},
		{VersionAliases: pairs{latest: "1"}},
		{VersionAliases: pairs{"live": "one"}},
		{Topics: []string{"secrets"}},
		{TTL: time.Hour, ExpireTime: soon},
		{ExpireTime: time.Unix(1, 0)},
		{Rotation: &Rotation{Period: time.Hour}},
		{Rotation: &Rotation{soon, time.Minute}},
		{Rotation: &Rotation{NextTime: soon}}, // Google refuses it, for want of a topic.
		{Replication: &Replication{KMSKey: "k"}},
	} {
		_, err := c.EnsureSecret(t.Context(), key, spec)
		wantProblem(t, err, problem.Stalled, problem.InvalidSpec)
	}
	equal(t, "created", server.Secret(name) != nil, false)
}

func TestVersionStates(t *testing.T) {
	server, c := emulated(t)
	settle(t, server, c, SecretSpec{Replication: &Replication{Replicas: []Replica{{"us-east1", kmsKey}}}}, 1)
	server.PutSecret(name, func(s *pb.Secret) { s.VersionDestroyTtl = durationpb.New(24 * time.Hour) })
	version, err := c.Append(t.Context(), key, store.State{}, payload("value"))
	ok(t, err)
	wantState := func(want VersionState) VersionInfo {
		t.Helper()
		info, err := c.DescribeVersion(t.Context(), key, "")
		ok(t, err)
		equal(t, "state", info.State, want)
		return info
	}
	info := wantState(Enabled)
	equal(t, "name", info.Name, server.Secret(name).Name+"/versions/1")
	equal(t, "checksum", info.ClientSpecifiedChecksum, true)
	equal(t, "replica", info.Replication.Replicas[0], ReplicaStatus{"us-east1", kmsKey + "/cryptoKeyVersions/1"})

	before := server.Writes()
	for _, state := range []VersionState{Enabled, Disabled, Disabled, Enabled} {
		ok(t, c.SetEnabled(t.Context(), key, version, state == Enabled))
		wantState(state)
	}
	ok(t, c.Retire(t.Context(), key, version, true))
	ok(t, c.Retire(t.Context(), key, version, true))
	equal(t, "writes", server.Writes()-before, 3)
	equal(t, "scheduled", wantState(Disabled).ScheduledDestroyTime.IsZero(), false)

	server.Advance(25 * time.Hour)
	equal(t, "destroyed", wantState(Destroyed).DestroyTime.IsZero(), false)
	wantIs(t, c.SetEnabled(t.Context(), key, version, true), store.ErrUnreadable)
}
