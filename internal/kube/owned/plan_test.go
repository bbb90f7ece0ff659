package owned_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

var ref = kube.SecretRef("shop", "db")

func applied(plan owned.Plan, object *kube.Object) *kube.Object {
	if plan.Action == owned.Delete {
		return nil
	}
	if object == nil {
		object = &kube.Object{Meta: kube.Meta{Ref: ref}}
	}
	next := plan.Edit.Applied(*object)
	next.Type = plan.Type
	return next
}

func markOf(object *kube.Object) owned.Mark {
	if object != nil && owned.Delivered.Read(&object.Meta) != nil {
		return *owned.Delivered.Read(&object.Meta)
	}
	return owned.Mark{}
}

// Through any series of goals, another writer's key is never touched, one plan
// always suffices, and withdrawing leaves just what the other writer put there.
func TestPlansTouchOnlyWhatIsOurs(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var object *kube.Object
		theirs := sensitive.Data{}
		for round := range 6 {
			content := &owned.Content{Type: corev1.SecretType(fmt.Sprint("type", random.IntN(2))), Data: sensitive.Data{}, Labels: map[string]string{fmt.Sprint("l", round%3): "x"}}
			for range random.IntN(4) {
				content.Data[fmt.Sprint("k", random.IntN(5))] = sensitive.FromString(fmt.Sprint("ours", random.IntN(3)))
			}
			goal := owned.Goal{Ref: ref, Slot: owned.Delivered, Content: content}
			plan, err := owned.Converge(goal, object.Digest(), markOf(object))
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			object = applied(plan, object)

			want, blocked := kube.Edit{Set: theirs}.Applied(kube.Object{Data: content.Data}).Data, false
			for key := range content.Data {
				_, taken := theirs[key]
				blocked = blocked || taken
			}
			if !object.Data.Equal(want) || len(object.Labels) != 1 || object.Type != content.Type || (plan.Shortfall != nil) != blocked {
				t.Fatalf("seed %d: have %q with shortfall %v, want %q", seed, object.Data.Reveal(), plan.Shortfall, want.Reveal())
			}
			if err := owned.Verify(goal, object.Digest()); err != nil {
				t.Fatalf("seed %d: a second plan is needed", seed)
			}
			if key := fmt.Sprint("k", random.IntN(12)); object.Data[key].Len() == 0 && random.IntN(3) == 0 {
				object.Data[key], theirs[key] = sensitive.FromString("theirs"), sensitive.FromString("theirs")
			}
		}
		plan, err := owned.Withdraw(owned.Delivered, object.Digest(), markOf(object), false)
		if object = applied(plan, object); err != nil || (object == nil) != (len(theirs) == 0) ||
			object != nil && (!object.Data.Equal(theirs) || len(object.Labels)+len(object.Annotations) > 0) {
			t.Fatalf("seed %d: withdrawing left %+v, %v", seed, object, err)
		}
	}
}

func TestOnlyAValidMarkCounts(t *testing.T) {
	valid, err := owned.Mark{}.Encode(ref)
	if err != nil || owned.Parse(ref, valid) == nil {
		t.Fatalf("%q does not parse: %v", valid, err)
	}
	for name, text := range map[string]string{
		"none": "", "damaged": valid[1:], "a later format": `{"format":2,"on":"shop/db"}`, "another object's": `{"format":1,"on":"shop/other"}`,
	} {
		if owned.Parse(ref, text) != nil {
			t.Errorf("%s counts", name)
		}
	}
}
