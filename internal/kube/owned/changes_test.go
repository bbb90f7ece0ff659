package owned

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/kubetest"
)

// storedSecret plays the API server for one Secret: it keeps managedFields as that does.
type storedSecret struct {
	secret  corev1.Secret
	managed map[string]string
	wrote   map[string]time.Time
	// changed is the truth that the marks are to tell.
	changed map[string]time.Time
}

func (s *storedSecret) write(manager string, now time.Time, edit kube.Edit) {
	s.wrote[manager] = now
	for key, value := range edit.Set {
		s.secret.Data[key], s.managed[key], s.changed[key] = value.Reveal(), manager, now
	}
	for name, text := range edit.Annotations {
		s.secret.Annotations[name] = *text
	}
	s.secret.ManagedFields = nil
	for name, at := range s.wrote {
		keys := map[string]struct{}{}
		for key, owner := range s.managed {
			if owner == name {
				keys["f:"+key] = struct{}{}
			}
		}
		fields, _ := json.Marshal(map[string]map[string]struct{}{"f:data": keys}) // It has only strings.
		s.secret.ManagedFields = append(s.secret.ManagedFields, kubetest.ManagedBy(name, at, string(fields)))
	}
}

func (s *storedSecret) digest() *kube.Digest { return kube.FromSecret(s.secret.DeepCopy()).Digest() }

func TestAMarkTellsWhenEachKeyLastChanged(t *testing.T) {
	ref := kube.SecretRef("shop", "db")
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		keys := []int{3, 2 * maxKeyTimes}[seed%2]
		now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
		s := &storedSecret{managed: map[string]string{}, wrote: map[string]time.Time{}, changed: map[string]time.Time{}}
		s.secret = corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name, Annotations: map[string]string{}}, Data: map[string][]byte{}}
		goal := Goal{Ref: ref, Slot: Produced, Content: &Content{Whole: true, Data: sensitive.Data{}}}
		for key := range keys {
			goal.Content.Data[fmt.Sprint(key)] = sensitive.FromString("first")
		}
		for step := range 60 {
			now = now.Add(time.Minute)
			key, value := fmt.Sprint(random.IntN(keys)), sensitive.FromString(fmt.Sprint(step))
			switch random.IntN(4) {
			case 0:
				goal.Content.Annotations = map[string]string{"note": fmt.Sprint(step)}
			case 1:
				// Someone edits a key, and the owner accepts that.
				s.write("kubectl", now, kube.Edit{Set: sensitive.Data{key: value}})
				fallthrough
			default:
				goal.Content.Data[key] = value
			}
			plan, err := Converge(goal, s.digest(), Mark{})
			if err != nil {
				t.Fatal(err)
			}
			if plan.Action == Patch {
				edit, _ := plan.withKeyTimes(now)
				s.write(kube.FieldManager, now, edit)
			}

			if again, _ := Converge(goal, s.digest(), Mark{}); again.Action != None {
				t.Fatalf("seed %d, step %d: the times call for another write", seed, step)
			}
			changes := ChangesOf(s.digest())
			for key, truth := range s.changed {
				told := changes.Of(key).Time
				mustBeExact := keys <= maxKeyTimes && s.managed[key] == kube.FieldManager
				if told.Before(truth) || mustBeExact && !told.Equal(truth) {
					t.Fatalf("seed %d, step %d: key %s changed at %v, and not at %v", seed, step, key, truth, told)
				}
			}
		}
	}
}

func TestACreationMayCrossIntoTheNextSecond(t *testing.T) {
	created := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	tests := map[string]struct {
		written time.Time
		want    Change
	}{
		"in one second":          {created, Change{Time: created, IsCreation: true}},
		"across two seconds":     {created.Add(-time.Second), Change{Time: created, IsCreation: true}},
		"changed later":          {created.Add(time.Second), Change{Time: created.Add(time.Second)}},
		"restored from a backup": {created.Add(-time.Hour), Change{Time: created.Add(-time.Hour)}},
	}
	for name, test := range tests {
		s := &storedSecret{managed: map[string]string{}, wrote: map[string]time.Time{}, changed: map[string]time.Time{}}
		s.secret = corev1.Secret{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(created)}, Data: map[string][]byte{}}
		s.write("kubectl", test.written, kube.Edit{Set: sensitive.Data{"password": sensitive.FromString("first")}})
		if got := ChangesOf(s.digest()).Of("password"); !got.Time.Equal(test.want.Time) || got.IsCreation != test.want.IsCreation {
			t.Errorf("%s: the change is %+v, want %+v", name, got, test.want)
		}
	}
}
