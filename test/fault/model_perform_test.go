package fault

import (
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/test/fault/model"
	"keyward.dev/keyward/test/harness"
)

// modelCluster is the real side of the comparison.
type modelCluster struct {
	*harness.Harness
	// written has the resourceVersion of the last write that a step made to each Secret.
	written map[model.Path]string
	byHand  map[model.Path]bool
	// names has the model's name for each generated value that has been seen.
	names     map[string]string
	rotations int
}

func modelNewCluster(h *harness.Harness) *modelCluster {
	for _, name := range modelNamespaces {
		h.Namespace("~" + name)
	}
	return &modelCluster{Harness: h, written: map[model.Path]string{}, byHand: map[model.Path]bool{}, names: map[string]string{}}
}

var modelNamespaces = append([]string{model.Home}, model.Receivers...)

func modelPath(p model.Path) string { return "~" + p.String() }

// perform takes a step. It has no effect if it finds a Secret missing, or its name taken.
func (c *modelCluster) perform(step model.Step) (tookEffect bool) {
	c.T.Helper()
	switch step := step.(type) {
	case model.Namespace:
		c.Apply(c.json(modelNamespaceManifest(step)))
	case model.DeleteNamespace:
		maps.DeleteFunc(c.byHand, func(p model.Path, _ bool) bool { return p.Namespace == step.Name })
		c.Delete("namespace", "~"+step.Name)
		c.AwaitGone("namespace", "~"+step.Name)
	case model.Delivery:
		c.applySpec(model.Object{Kind: model.SecretDeliveryKind, Path: step.Path}, modelDeliverySpec(step))
	case model.Export:
		c.applySpec(model.Object{Kind: model.SecretExportKind, Path: step.Path}, modelExportSpec(step))
	case model.Import:
		c.applySpec(model.Object{Kind: model.SecretImportKind, Path: step.Path}, modelFields{"fromNamespace": "~" + model.Home})
	case model.Generator:
		c.applySpec(model.GeneratorAt(step.Path), modelGeneratorSpec(step))
	case model.Rotate:
		c.rotations++
		c.Patch(string(model.GeneratorAt(step.Path).Kind), modelPath(step.Path), fmt.Sprintf("{metadata: {annotations: {keyward.dev/rotate: request-%d}}}", c.rotations))
	case model.Delete:
		c.Delete(string(step.Object.Kind), modelPath(step.Object.Path))
	case model.DeleteLedger:
		c.Delete("secret", modelPath(model.Ledger(step.Path)))
		if step.AndSecret {
			c.Delete("secret", modelPath(step.Path))
		}
	case model.CreateSecret:
		return c.createSecret(step.Path, step.Secret)
	case model.DeleteSecret:
		delete(c.byHand, step.Path)
		return c.tookEffect(c.Client().Delete(c.T.Context(), c.secretAt(step.Path)))
	case model.SetKey:
		// An empty value gives null, which removes the key.
		return c.patchSecret(step.Path, modelFields{"data": modelFields{step.Key: append([]byte(nil), step.Value...)}})
	case model.SetOffer:
		return c.patchSecret(step.Path, modelAnnotate(modelOfferAnnotations(step.Offer)))
	case model.SetRequest:
		return c.byHand[step.Path] && c.patchSecret(step.Path, modelAnnotate(modelRequestAnnotations(step.Request)))
	case model.Stop:
		if step.Crash {
			c.Crash()
		} else {
			c.Stop()
		}
	case model.Start:
		c.Start()
	default:
		c.T.Fatalf("there is no way to perform a %T", step)
	}
	return true
}

func (c *modelCluster) json(fields modelFields) string {
	c.T.Helper()
	text, err := json.Marshal(fields)
	must(c.T, err)
	return c.Name(string(text))
}

func (c *modelCluster) applySpec(object model.Object, spec modelFields) {
	c.T.Helper()
	c.Object(string(object.Kind), modelPath(object.Path), "spec: "+c.json(spec))
}

func (c *modelCluster) secretAt(p model.Path) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: c.Name("~" + p.Namespace), Name: p.Name}}
}

func (c *modelCluster) createSecret(p model.Path, content model.Secret) bool {
	c.T.Helper()
	secret := c.secretAt(p)
	secret.Type, secret.StringData = corev1.SecretType(content.Type), content.Data
	for _, annotations := range []map[string]string{modelOfferAnnotations(content.Offer), modelRequestAnnotations(content.Request)} {
		for name, text := range annotations {
			if text != "" {
				metav1.SetMetaDataAnnotation(&secret.ObjectMeta, name, c.Name(text))
			}
		}
	}
	if !c.tookEffect(c.Client().Create(c.T.Context(), secret)) {
		return false
	}
	c.written[p], c.byHand[p] = secret.ResourceVersion, true
	return true
}

func (c *modelCluster) patchSecret(p model.Path, patch modelFields) bool {
	c.T.Helper()
	secret := c.secretAt(p)
	err := c.Client().Patch(c.T.Context(), secret, client.RawPatch(types.MergePatchType, []byte(c.json(patch))))
	c.written[p] = secret.ResourceVersion
	return c.tookEffect(err)
}

func (c *modelCluster) tookEffect(err error) bool {
	c.T.Helper()
	if apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err) {
		return false
	}
	must(c.T, err)
	return true
}
