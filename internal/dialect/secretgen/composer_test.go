package secretgen

import (
	"context"
	"testing"

	"keyward.dev/keyward/api/compat/secretgen/sharing"
	"keyward.dev/keyward/internal/produce/plan"
)

func TestASlowTemplateIsFilledInTheBackground(t *testing.T) {
	template := &sharing.Template{StringData: map[string]string{"first": "$(.in.items[0])"}}
	evaluationOf := func(first string, items int) *evaluation {
		list := make([]any, items)
		list[0] = first
		e := &evaluation{inputs: map[string]any{"in": map[string]any{"items": list}}}
		e.inputSize.add(e.inputs)
		return e
	}

	made, err := evaluationOf("a", 10).fillNowOrLater(template)
	if err != nil || made.Slow != nil || string(made.Data["first"].Reveal()) != "a" {
		t.Errorf("with a small input: %+v, %v", made, err)
	}

	made, err = evaluationOf("a", 2*quickVisits).fillNowOrLater(template)
	if err != nil || made.Slow == nil {
		t.Fatalf("with a large input: %+v, %v", made, err)
	}
	if answer := made.Slow.Run(t.Context()).(plan.Answer[plan.Composition]); string(answer.Value.Data["first"].Reveal()) != "a" {
		t.Errorf("in the background: %+v", answer)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if answer := made.Slow.Run(cancelled).(plan.Answer[plan.Composition]); answer.Err == nil {
		t.Error("it went on after its cancellation")
	}
	if other, _ := evaluationOf("b", 2*quickVisits).fillNowOrLater(template); other.Slow.Key == made.Slow.Key {
		t.Error("another input has the same key")
	}
}
