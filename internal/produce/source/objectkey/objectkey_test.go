package objectkey_test

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/source/objectkey"
)

func TestAValueIsOneKeyOfAnObject(t *testing.T) {
	ref := kube.Ref{Kind: kube.ConfigMap, Namespace: "shop", Name: "settings"}
	v := objectkey.Value{Named: "user", Object: ref, Key: "name"}
	holding := func(key, content string) plan.Answer[*kube.Object] {
		return plan.Answer[*kube.Object]{Value: &kube.Object{Data: sensitive.Data{key: sensitive.FromString(content)}}}
	}
	for name, test := range map[string]struct {
		read    plan.Answer[*kube.Object]
		content string
		reason  problem.Reason
	}{
		"the key":        {read: holding("name", "ann"), content: "ann"},
		"an empty key":   {read: holding("name", "")},
		"another key":    {read: holding("other", "ann"), reason: problem.InputMissing},
		"no such object": {reason: problem.InputMissing},
		"a failed read":  {read: plan.Answer[*kube.Object]{Err: errors.New("timeout")}, reason: problem.APIError},
	} {
		t.Run(name, func(t *testing.T) {
			recipe := &plan.Recipe{Type: corev1.SecretTypeOpaque, Values: []plan.Value{v}, Template: render.Template{"out": render.Part("user", v.Parts()[0])}}
			snapshot := &plan.Snapshot{Recipe: recipe, Answers: plan.NewAnswers()}
			snapshot.Answers.Objects[ref] = test.read
			snapshot.Answers.Cycle = &plan.Answer[struct{}]{}
			decision := plan.Decide(snapshot)
			if failure := problem.From(decision.Err); failure != nil || test.reason != "" {
				if failure == nil || failure.Reason != test.reason {
					t.Fatalf("the problem is %v, want %q", failure, test.reason)
				}
				return
			}
			if got, present := decision.Secret.Goal.Content.Data["out"]; !present || string(got.Reveal()) != test.content {
				t.Errorf("the content is %q, want %q", got.Reveal(), test.content)
			}
		})
	}
}
