package secretgen

import (
	"maps"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/plan"
)

// secretMetadata is the plan.MetadataPolicy of the generators and of SecretTemplates. It gives a Secret what secretgen-controller
// would: an ownerReference, so that the garbage collector deletes it with its owner, and a certificate's inputs.
type secretMetadata struct{}

func (secretMetadata) ShowsOwner(owner owned.Instance, secret *kube.Meta) bool {
	return owner.IsNamedBy(secret.Controller())
}

func (secretMetadata) Decorate(d *plan.Draft, goal *owned.Goal) {
	goal.Mark.Collected = true
	if wantsOwnerReference(d) {
		goal.Content.Controller = d.Recipe.ControllerReference()
	}
	for _, v := range d.Recipe.Generated() {
		_, isCertificate := v.Generator.(certificate)
		if entry := d.Ledger.Entries[v.Name()]; isCertificate && entry != nil {
			annotations := map[string]string{inputsAnnotation: entry.Current.Parameters}
			maps.Copy(annotations, goal.Content.Annotations)
			goal.Content.Annotations = annotations
		}
	}
}

// wantsOwnerReference is false for a Secret that someone has orphaned or made. That stays so, and outlives the owner.
func wantsOwnerReference(d *plan.Draft) bool {
	switch {
	case d.Ledger.Verbatim != nil && d.Ledger.Verbatim.Foreign:
		return false
	case d.Secret == nil:
		return true
	case d.Secret.Controller() == nil:
		return d.MetadataWiped
	}
	return d.Recipe.IsNamedBy(d.Secret.Controller())
}
