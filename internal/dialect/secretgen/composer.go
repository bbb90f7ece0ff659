package secretgen

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/compat/secretgen/sharing"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/plan"
)

// accountPoll is how often a template with a ServiceAccount reads its inputs again.
// They can be of any kind, and Keyward has no right to watch most kinds.
const accountPoll = 30 * time.Second

const (
	// maxInputSize bounds the inputs of one template together, as they are all in memory at once.
	maxInputSize = 16 << 20
	// valueSize is about what a decoded map, list or scalar takes besides its text.
	valueSize = 64
	// maxTemplateVisits bounds the time of all its expressions together.
	maxTemplateVisits = 8 * maxVisits
	// quickVisits is the most that is done in the job itself. A template that takes more is filled in the background.
	quickVisits = 100_000
)

// composer makes the content of one SecretTemplate's Secret.
type composer struct {
	namespace string
	spec      sharing.SecretTemplateSpec
	accounts  *accounts
}

// evaluation is one run of a composer.
type evaluation struct {
	// inputs is what expressions see: each object as JSON would have it.
	inputs map[string]any
	// secrets has the decoded data of the inputs that are Secrets, so that it can be kept out of errors.
	secrets    sensitive.Data
	size       int
	inputSize  inputSize
	visits     int64
	wholeInput bool
	// proceed, unless nil, is asked before each expression, with the visits that will then have been made.
	proceed func(visits int64) error
}

func (c composer) Compose(ctx context.Context, follow func(kube.Ref)) (made plan.Composition, err error) {
	if c.spec.ServiceAccountName != "" {
		made.Poll = accountPoll
	}
	reader, err := c.accounts.readerFor(ctx, c.namespace, c.spec.ServiceAccountName, follow)
	if err != nil {
		return made, fmt.Errorf("unable to load client for reading Input Resources: %w", err)
	}
	e := &evaluation{inputs: map[string]any{}, secrets: sensitive.Data{}}
	for _, input := range c.spec.InputResources {
		if err := c.read(ctx, reader, e, input, follow); err != nil {
			// An input's name can be made from a value.
			p := problem.From(err)
			return made, &problem.Problem{Class: p.Class, Reason: p.Reason, Message: e.secrets.Scrub(p.Message)}
		}
	}
	filled, err := e.fillNowOrLater(c.spec.Template)
	filled.Poll = made.Poll
	return filled, err
}

// fillNowOrLater fills a template that is quick, and leaves any other to the background.
func (e *evaluation) fillNowOrLater(template *sharing.Template) (made plan.Composition, err error) {
	isSlow := false
	quick := *e
	quick.proceed = func(visits int64) error {
		if visits-e.visits > quickVisits {
			isSlow = true
			return errors.New("it is not quick")
		}
		return nil
	}
	err = quick.fill(&made, template)
	if isSlow {
		return plan.Composition{Slow: e.fillLater(template)}, nil
	}
	return made, err
}

// fillLater returns the computation that fills a template from the inputs that have been read.
func (e *evaluation) fillLater(template *sharing.Template) *queue.Computation {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode([]any{template, e.inputs, e.visits, e.size, e.wholeInput}) // All of it was decoded from JSON.
	return &queue.Computation{
		Key:  fmt.Sprintf("template %x", sum.Sum(nil)),
		Size: int(e.inputSize.characters + valueSize*e.inputSize.values),
		Run: func(ctx context.Context) any {
			cancellable := *e
			cancellable.proceed = func(int64) error { return ctx.Err() }
			var answer plan.Answer[plan.Composition]
			answer.Err = cancellable.fill(&answer.Value, template)
			return answer
		},
	}
}

func (c composer) checkMayRead(input sharing.InputResource) error {
	isSecret := input.Ref.APIVersion == "v1" && kube.Kind(input.Ref.Kind) == kube.Secret
	if c.spec.ServiceAccountName == "" && !isSecret {
		return problem.Stall(problem.InvalidSpec, "unable to load non-secrets without a specified serviceaccount")
	}
	return nil
}

func (c composer) read(ctx context.Context, reader client.Reader, e *evaluation, input sharing.InputResource, follow func(kube.Ref)) error {
	kind, core := kube.Kind(input.Ref.Kind), input.Ref.APIVersion == "v1"
	if err := c.checkMayRead(input); err != nil {
		return err
	}
	objectName, err := e.text(input.Ref.Name)
	if err == nil && objectName == "" {
		err = errors.New("its name is empty")
	}
	if err != nil {
		return problem.Stall(problem.TemplateError, "unable to resolve input resource %s: %v", input.Name, err)
	}
	ref := kube.Ref{Kind: kind, Namespace: c.namespace, Name: objectName}
	if core && (kind == kube.Secret || kind == kube.ConfigMap) {
		follow(ref)
	}

	object := &unstructured.Unstructured{}
	object.SetAPIVersion(input.Ref.APIVersion)
	object.SetKind(input.Ref.Kind)
	switch err := reader.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: objectName}, object); {
	case apierrors.IsNotFound(err):
		return problem.Wait(problem.InputMissing, "cannot fetch input resource %s: %v", objectName, err)
	case err != nil:
		return problem.Retry(problem.APIError, "cannot fetch input resource %s: %v", objectName, err)
	}
	e.inputSize.add(object.Object)
	if e.inputSize.characters+valueSize*e.inputSize.values > maxInputSize {
		return problem.Stall(problem.TooLarge, "cannot fetch input resource %s: the inputs pass %d MiB together; use fewer", objectName, maxInputSize>>20)
	}
	if core && kind == kube.Secret {
		if object.Object["type"] == string(kube.LedgerType) {
			return kube.NotAnInput(ref)
		}
		data, _, _ := unstructured.NestedStringMap(object.Object, "data")
		for key, encoded := range data {
			decoded, _ := base64.StdEncoding.DecodeString(encoded)
			e.secrets[fmt.Sprint(len(e.secrets), key)] = sensitive.New(decoded)
		}
	}
	e.inputs[input.Name] = object.Object
	return nil
}

func (e *evaluation) fill(made *plan.Composition, template *sharing.Template) error {
	var encoded, plain, secretType map[string]string
	for _, section := range []struct {
		name string
		from map[string]string
		into *map[string]string
	}{
		{"data", template.Data, &encoded},
		{"stringData", template.StringData, &plain},
		{"annotations", template.Metadata.Annotations, &made.Annotations},
		{"labels", template.Metadata.Labels, &made.Labels},
		{"type", map[string]string{"": template.Type}, &secretType},
	} {
		*section.into = map[string]string{}
		for _, key := range slices.Sorted(maps.Keys(section.from)) {
			text, err := e.text(section.from[key])
			if err != nil {
				return problem.Stall(problem.TemplateError, "templating %s: %v", section.name, err)
			}
			(*section.into)[key] = text
		}
	}

	made.Type = cmp.Or(corev1.SecretType(secretType[""]), corev1.SecretTypeOpaque)
	made.Data = sensitive.Data{}
	for _, key := range slices.Sorted(maps.Keys(encoded)) {
		decoded, err := base64.StdEncoding.DecodeString(encoded[key])
		if err != nil {
			return problem.Stall(problem.TemplateError, "templating data: the result for key %s is not padded standard base64", key)
		}
		made.Data[key] = sensitive.New(decoded)
	}
	for key, text := range plain {
		made.Data[key] = sensitive.FromString(text)
	}
	if made.Data.Size() > corev1.MaxSecretSize {
		return problem.Stall(problem.TooLarge, "templating data: the result passes 1 MiB, which is the most that a Secret can hold")
	}
	if e.wholeInput {
		made.Caveat = problem.Stall(problem.TemplateError, `a literal {} expands to every input, values included; write {"{}"} for the two characters`)
	}
	return nil
}

func (e *evaluation) text(source string) (string, error) {
	parsed, err := parseExpression(withBraces(source))
	if err != nil {
		return "", err
	}
	e.visits += parsed.visits(e.inputSize)
	if e.visits > maxTemplateVisits {
		return "", errTooManyVisits
	}
	if e.proceed != nil {
		if err := e.proceed(e.visits); err != nil {
			return "", err
		}
	}
	text, err := parsed.evaluateWithin(e.inputs, e.inputSize, false)
	e.wholeInput = e.wholeInput || parsed.wholeInput
	e.size += len(text)
	if e.size > 2*maxOutput {
		return "", errors.New("the result is larger than a Secret can be")
	}
	return text, err
}
