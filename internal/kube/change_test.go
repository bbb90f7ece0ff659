package kube_test

import (
	"slices"
	"testing"
	"testing/synctest"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/kubetest"
)

func TestAChangeSaysWhetherItIsOurOwnWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := kubetest.NewServer(t)
		cluster := server.Watch(t.Context(), kube.Options{})
		changes := make(chan kube.Change, 10)
		cluster.SubscribeToChanges(func(change kube.Change) { changes <- change })
		ref := kube.SecretRef("shop", "db")

		created, err := cluster.Create(t.Context(), &kube.Object{Meta: kube.Meta{Ref: ref}})
		if err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		if _, err := cluster.Patch(t.Context(), created.Meta, kube.Edit{Labels: map[string]*string{"team": new("shop")}}); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		server.Put(server.Secret("shop", "db"))
		synctest.Wait()

		close(changes)
		var got []kube.Change
		for change := range changes {
			got = append(got, change)
		}
		if want := []kube.Change{{Ref: ref, Own: true}, {Ref: ref, Own: true}, {Ref: ref}}; !slices.Equal(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}
