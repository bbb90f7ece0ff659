package fault

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/test/fault/model"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

// modelCluster is the real side of the comparison: a hub, a member and a store.
type modelCluster struct {
	*harness.Harness
	member *harness.Member
	store  *modelStore
	// histories has the versions of the hub's and the member's Secrets and ConfigMaps.
	histories []*modelHistory
	// written has each version that a step has made.
	written map[modelVersion]bool
	byHand  map[model.Path]bool
	// names has the model's name for each generated value that has been seen.
	names    map[string]string
	requests int

	saved  modelSnapshot
	backup modelBackup
}

// modelVersion is an object at one resourceVersion.
type modelVersion struct {
	path            model.Path
	resourceVersion string
}

func modelNewCluster(h *harness.Harness, vault *testbed.Vault) *modelCluster {
	c := &modelCluster{
		Harness: h, member: h.Joined(modelPath(model.MemberCluster.Path)), store: modelNewStore(h, vault),
		written: map[modelVersion]bool{}, byHand: map[model.Path]bool{}, names: map[string]string{},
	}
	for site, names := range modelNamespaces {
		for _, name := range names {
			c.at(site).Namespace("~" + name)
		}
		c.histories = append(c.histories, modelWatch(c.at(site), model.Path{Site: site}), modelWatch(c.at(site), model.Path{Site: site, IsConfigMap: true}))
	}
	return c
}

var modelNamespaces = map[model.Site][]string{model.Hub: slices.Concat(model.Senders, model.Receivers), model.Member: model.MemberNamespaces}

// modelPath is the name by which the harness knows an object.
func modelPath(p model.Path) string { return "~" + path.Join(p.Namespace, p.Name) }

func (c *modelCluster) at(site model.Site) *harness.Harness {
	if site == model.Member {
		return c.member.Harness
	}
	return c.Harness
}

// perform takes a step. It has no effect if it finds a Secret missing, or its name taken.
func (c *modelCluster) perform(step model.Step) (tookEffect bool) {
	c.T.Helper()
	switch step := step.(type) {
	case model.Namespace:
		c.Apply(c.json(modelNamespaceManifest(step)))
	case model.DeleteNamespace:
		maps.DeleteFunc(c.byHand, func(p model.Path, _ bool) bool { return p.Site == model.Hub && p.Namespace == step.Name })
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
		c.request(step.Path, "")
	case model.Purge:
		c.request(step.Path, "; purge")
	case model.Rollback:
		c.request(step.Path, "; rollback")
	case model.Fetcher:
		c.applySpec(model.Object{Kind: model.ManagedSecretKind, Path: step.Path}, modelFetcherSpec(step))
	case model.StoreAccess:
		c.Object("clusterstore", modelStoreName, "spec: "+c.json(c.store.spec(step)))
	case model.MemberAccess:
		c.Patch(string(model.MemberClusterKind), modelPath(model.MemberCluster.Path), c.json(modelMemberAccessPatch(step)))
	case model.MemberLeaves:
		c.member.Proxy.Refuse(http.StatusServiceUnavailable, func(harness.Call) bool { return true })
		c.member.Proxy.Sever()
	case model.MemberReturns:
		c.member.Proxy.Intercept(nil)
	case model.Save:
		c.save()
	case model.PutSecretBack:
		c.overwrite(step.Path)
	case model.PutLedgerBack:
		c.overwrite(model.Ledger(step.Path))
		if step.AndSecret {
			c.overwrite(step.Path)
		}
	case model.PutNamespaceBack:
		c.putNamespaceBack(step.Name)
	case model.Backup:
		c.backUp()
	case model.Restore:
		c.restore()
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
		return c.deleteSecret(step.Path)
	case model.SetKey:
		return c.setKey(step)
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

func (c *modelCluster) request(generator model.Path, options string) {
	c.T.Helper()
	c.requests++
	annotations := map[string]string{"keyward.dev/rotate": fmt.Sprint("request-", c.requests, options)}
	c.Patch(string(model.GeneratorAt(generator).Kind), modelPath(generator), c.json(modelAnnotate(annotations)))
}

// objectAt returns a Secret or ConfigMap with that content and no annotations.
func (c *modelCluster) objectAt(p model.Path, content model.Secret) client.Object {
	name := metav1.ObjectMeta{Namespace: c.Name("~" + p.Namespace), Name: p.Name}
	if p.IsConfigMap {
		return &corev1.ConfigMap{ObjectMeta: name, Data: maps.Clone(content.Data)}
	}
	return &corev1.Secret{ObjectMeta: name, Type: corev1.SecretType(content.Type), StringData: maps.Clone(content.Data)}
}

func (c *modelCluster) createSecret(p model.Path, content model.Secret) bool {
	c.T.Helper()
	if p.Site == model.Store {
		c.store.create(p, content.Data)
		return true
	}
	annotations := modelOfferAnnotations(content.Offer)
	maps.Copy(annotations, modelRequestAnnotations(content.Request))
	maps.DeleteFunc(annotations, func(_, text string) bool { return text == "" })
	for name, text := range annotations {
		annotations[name] = c.Name(text)
	}
	object := c.objectAt(p, content)
	object.SetAnnotations(annotations)
	if !c.wrote(p, object, c.at(p.Site).Client().Create(c.T.Context(), object)) {
		return false
	}
	c.byHand[p] = true
	return true
}

func (c *modelCluster) deleteSecret(p model.Path) bool {
	c.T.Helper()
	if p.Site == model.Store {
		c.store.delete(p)
		return true
	}
	delete(c.byHand, p)
	return c.tookEffect(c.at(p.Site).Client().Delete(c.T.Context(), c.objectAt(p, model.Secret{})))
}

func (c *modelCluster) setKey(step model.SetKey) bool {
	c.T.Helper()
	if step.Path.Site == model.Store {
		return c.store.setKey(step)
	}
	data := modelFields{step.Key: []byte(step.Value)}
	if step.Value == "" {
		data[step.Key] = nil
	} else if step.Path.IsConfigMap {
		data[step.Key] = step.Value
	}
	return c.patchSecret(step.Path, modelFields{"data": data})
}

func (c *modelCluster) patchSecret(p model.Path, patch modelFields) bool {
	c.T.Helper()
	object := c.objectAt(p, model.Secret{})
	return c.wrote(p, object, c.at(p.Site).Client().Patch(c.T.Context(), object, client.RawPatch(types.MergePatchType, []byte(c.json(patch)))))
}

// wrote is tookEffect for a write, and notes that its version is not Keyward's.
func (c *modelCluster) wrote(p model.Path, object client.Object, err error) bool {
	c.T.Helper()
	if !c.tookEffect(err) {
		return false
	}
	c.written[modelVersion{p, object.GetResourceVersion()}] = true
	return true
}

func (c *modelCluster) tookEffect(err error) bool {
	c.T.Helper()
	if apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err) {
		return false
	}
	must(c.T, err)
	return true
}
