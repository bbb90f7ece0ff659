package gcp

import (
	"fmt"
	"testing"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

func TestASecretFollowsItsSettings(t *testing.T) {
	const kmsKey, topic = "projects/shop/locations/europe-west1/keyRings/r/cryptoKeys/k", "projects/shop/topics/t"
	server, plain := emulated(t)
	publish := func(settings Settings, text string) error {
		settings.Mark = store.Tag{Name: "managed-by", Value: "tool"}
		c, err := settings.Configure(plain)
		ok(t, err)
		_, err = store.Publish(t.Context(), c.(store.Writer), store.Publication{Key: key, Owner: "us", Payload: payload(text)})
		return err
	}
	metadata := func() string {
		secret := server.Secret(name)
		return fmt.Sprint(secret.Labels, store.Without(secret.Annotations, versionsAnnotation), len(secret.Topics), len(server.Versions(name)))
	}

	first := Settings{
		Labels: map[string]string{"team": "shop"}, Annotations: map[string]string{"note": "n"},
		Topics: []string{topic}, Locations: []string{"europe-west1"}, KMSKey: kmsKey,
	}
	ok(t, publish(first, "A"))
	equal(t, "the replication", replicationOf(server.Secret(name).Replication).String(), "in europe-west1 with key "+kmsKey)
	writes := server.Writes()
	ok(t, publish(first, "A"))
	equal(t, "the writes after a check", server.Writes(), writes)

	ok(t, publish(Settings{Labels: map[string]string{"tier": "db"}}, "B"))
	equal(t, "what is merged", metadata(), "map[managed-by:tool team:shop tier:db] map[keyward-owner:us note:n] 1 2")
	ok(t, publish(Settings{Labels: map[string]string{"tier": "web"}, RemovesOthers: true}, "B"))
	equal(t, "what is replaced", metadata(), "map[managed-by:tool tier:web] map[keyward-owner:us] 1 2")

	server.PutSecret(name, func(secret *pb.Secret) { secret.Annotations = nil })
	ok(t, publish(Settings{}, "B"))
	equal(t, "what is taken over", metadata(), "map[managed-by:tool tier:web] map[keyward-owner:us] 1 2")
	server.PutSecret(name, func(secret *pb.Secret) { secret.Labels = nil })
	wantProblem(t, publish(Settings{}, "C"), problem.Transient, problem.Conflict)
}
