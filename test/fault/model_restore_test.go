package fault

import (
	"maps"
	"os"
	"path/filepath"

	"filippo.io/age"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/test/fault/model"
	"keyward.dev/keyward/test/harness"
)

// modelSnapshot is what a backup tool has saved of the hub.
type modelSnapshot struct {
	namespaces map[string]*corev1.Namespace
	objects    map[model.Path]client.Object
	byHand     map[model.Path]bool
}

func (c *modelCluster) save() {
	c.T.Helper()
	c.saved = modelSnapshot{namespaces: map[string]*corev1.Namespace{}, objects: c.list(model.Hub), byHand: maps.Clone(c.byHand)}
	for _, name := range model.Receivers {
		c.saved.namespaces[name] = harness.Get[corev1.Namespace](c.Harness, "namespace", "~"+name)
	}
}

// savedAt returns a saved object as a manifest, without what the API server assigns.
func (c *modelCluster) savedAt(p model.Path) client.Object {
	object := c.saved.objects[p].DeepCopyObject().(client.Object)
	object.SetResourceVersion("")
	object.SetUID("")
	object.SetManagedFields(nil)
	return object
}

// overwrite puts a saved object of the hub in the place of the present one.
func (c *modelCluster) overwrite(p model.Path) {
	c.T.Helper()
	object := c.savedAt(p)
	err := c.Client().Update(c.T.Context(), object)
	must(c.T, err)
	c.wrote(p, object, err)
}

func (c *modelCluster) putNamespaceBack(name string) {
	c.T.Helper()
	saved := c.saved.namespaces[name]
	namespace := modelNamespaceManifest(model.Namespace{Name: name})
	namespace["metadata"] = modelFields{"name": saved.Name, "labels": saved.Labels, "annotations": saved.Annotations}
	c.Apply(c.json(namespace))
	for p := range c.list(model.Hub) {
		if p.Namespace == name {
			c.deleteSecret(p)
		}
	}
	for p := range c.saved.objects {
		if p.Namespace == name {
			object := c.savedAt(p)
			err := c.Client().Create(c.T.Context(), object)
			must(c.T, err)
			c.wrote(p, object, err)
			c.byHand[p] = c.saved.byHand[p]
		}
	}
}

// modelBackup is the file of `keyward backup`, and that of its key.
type modelBackup struct{ file, keyFile string }

func (c *modelCluster) backUp() {
	c.T.Helper()
	identity, err := age.GenerateHybridIdentity()
	must(c.T, err)
	dir := c.Dir()
	c.backup = modelBackup{filepath.Join(dir, "keyward.age"), filepath.Join(dir, "key.txt")}
	must(c.T, os.WriteFile(c.backup.keyFile, []byte(identity.String()), 0o600))
	c.run("backup", c.backup.file, "-r", identity.Recipient().String(), "-n", "~"+model.Home)
}

func (c *modelCluster) restore() {
	c.T.Helper()
	c.run("restore", c.backup.file, "-i", c.backup.keyFile)
}

func (c *modelCluster) run(args ...string) {
	c.T.Helper()
	if output, err := c.Keyward(args...); err != nil {
		c.T.Fatalf("keyward %s ended with %v:\n%s", args[0], err, output)
	}
}
