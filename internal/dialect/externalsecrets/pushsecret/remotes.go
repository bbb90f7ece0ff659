package pushsecret

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

// This file puts the entries that go to one remote secret together, so that one change is one version. It does no I/O.

// remote is one remote secret, and all that a PushSecret has to do with it.
type remote struct {
	pool.RemoteSecret
	storeName string
	arePaths  bool
	settings  store.Settings
	// inputs are the objects that the settings are made from.
	inputs []*kube.Object
	// wanted is in the order in which the entries apply. It is empty if the secret is to be deleted or let go.
	wanted []*part
	former []*part
}

// part is one entry's share of a remote secret.
type part struct {
	data push.Data
	// property is empty for the whole secret.
	property string
	payload  store.Payload
	source   string
	// entry is the record's. It is nil for a part that cannot be pushed, and never has been.
	entry *entry
}

// remotes collects the remote secrets of one PushSecret.
type remotes struct {
	list  []*remote
	byRef map[kube.Ref]*remote
	// input returns an object of the PushSecret's namespace, or a problem.
	input func(kube.Ref) (*kube.Object, error)

	entries, entryBytes, payloadBytes int
	warnings                          []string
}

// at returns the remote secret of a target.
func (all *remotes) at(through *pushStore, target providers.Target) *remote {
	secret := through.RemoteSecret(target.Key)
	secret.CanonicalKey = cmp.Or(target.CanonicalKey, secret.CanonicalKey)
	if all.byRef[secret.Ref()] == nil {
		if all.byRef == nil {
			all.byRef = map[kube.Ref]*remote{}
		}
		added := &remote{RemoteSecret: secret, storeName: through.name, arePaths: target.IsPath, settings: target.Settings}
		all.byRef[secret.Ref()] = added
		all.list = append(all.list, added)
	}
	return all.byRef[secret.Ref()]
}

// add returns an error if the spec is at fault, or a read has failed. What only a source lacks holds back just that remote secret.
func (all *remotes) add(through *pushStore, from *source, w wish) error {
	text, _ := json.Marshal(w.Data) // It has been JSON before.
	all.entries++
	all.entryBytes += len(text)
	switch {
	case all.entries > maxEntries:
		return errTooManyEntries
	case all.entryBytes > maxEntryBytes:
		return tooLarge("its entries have more than %d KiB of names and metadata, counting each store and source", maxEntryBytes>>10)
	}
	target, err := through.pusher.Target(w.Data)
	if err != nil {
		return fmt.Errorf("%.200q in %s: %w", w.Match.RemoteRef.RemoteKey, through.ID, err)
	}
	r := all.at(through, target)
	added := &part{data: w.Data, property: target.Property, source: from.name}
	if i := slices.IndexFunc(r.wanted, func(other *part) bool { return other.property == added.property }); i >= 0 {
		if r.wanted[i].source == from.name {
			return sameDestination(through, w.Data, target)
		}
		all.warnings = append(all.warnings, fmt.Sprintf("both %s and %s go to %.80q, so the first is left out", r.wanted[i].source, from.name, statusKey(w.Data)))
		r.wanted = slices.Delete(r.wanted, i, i+1)
	}
	r.wanted = append(r.wanted, added)

	content, err := all.contentOf(through, from, w, target, r)
	if problem.IsTransient(err) {
		return err
	}
	if err != nil {
		r.Refusal = cmp.Or(r.Refusal, r.Explain(fmt.Errorf("%.200q is not pushed: %w", w.Match.RemoteRef.RemoteKey, err)))
		return nil
	}
	all.payloadBytes += content.Payload.Bytes.Len()
	if all.payloadBytes > maxBytes {
		return tooLarge("it would push more than %d MiB, counting each store", maxBytes>>20)
	}
	added.payload = content.Payload
	all.warnings = append(all.warnings, content.Warnings...)
	settings := target.Settings
	if content.Settings != nil {
		settings = content.Settings
	}
	r.takeSettings(w.Data, settings)
	return nil
}

// takeSettings keeps an entry that has no metadata from undoing that of an earlier one.
func (r *remote) takeSettings(from push.Data, settings store.Settings) {
	if cumulative, isCumulative := settings.(store.CumulativeSettings); isCumulative {
		r.settings = cumulative.After(r.settings)
		return
	}
	hasOthersMetadata := slices.ContainsFunc(r.wanted, func(other *part) bool { return other.data.Metadata != nil })
	if from.Metadata != nil || !hasOthersMetadata {
		r.settings = settings
	}
}

// sameDestination is the fault of an entry that has the target of an earlier one.
func sameDestination(through *pushStore, data push.Data, target providers.Target) error {
	remote := data.Match.RemoteRef
	if isPropertyIgnored := remote.Property != "" && target.Property == ""; isPropertyIgnored {
		return invalid("two entries go to %.200q in %s, whose provider writes only whole secrets; give each a remoteKey of its own", remote.RemoteKey, through.ID)
	}
	return invalid("two entries go to %.200q in %s; give each a remoteKey or a property of its own", statusKey(data), through.ID)
}

func (all *remotes) contentOf(through *pushStore, from *source, w wish, target providers.Target, r *remote) (providers.Content, error) {
	if _, isPresent := w.keys[w.Match.SecretKey]; !isPresent && w.Match.SecretKey != "" {
		return providers.Content{}, problem.Wait(problem.KeyMissing, "%s has no key %q; add it, or correct the secretKey", from.name, w.Match.SecretKey)
	}
	given := from.Source
	given.Data = w.keys
	given.Inputs = map[kube.Ref]*kube.Object{}
	for _, ref := range target.Inputs {
		object, err := all.input(ref)
		if err != nil {
			return providers.Content{}, err
		}
		given.Inputs[ref] = object
		r.inputs = append(r.inputs, object)
	}
	return through.pusher.Content(w.Data, given)
}

// statusKey is an entry's key in status.syncedPushSecrets.
func statusKey(data push.Data) string {
	ref := data.Match.RemoteRef
	if ref.Property == "" {
		return ref.RemoteKey
	}
	return ref.RemoteKey + "/" + ref.Property
}

// payload returns what the wanted parts make. As in the operator, a whole secret undoes
// the properties that come before it, and those that come after it are set in it.
func (r *remote) payload() (_ store.Payload, setsProperties bool, _ error) {
	var whole *part
	properties, naming := sensitive.Data{}, store.Naming{ArePaths: r.arePaths}
	for _, wanted := range r.wanted {
		if wanted.property == "" {
			whole = wanted
			clear(properties)
			continue
		}
		properties[wanted.property] = wanted.payload.Bytes
		naming.Names = append(naming.Names, wanted.property)
	}
	switch {
	case whole == nil:
		return store.ObjectOf(properties), true, nil
	case len(properties) == 0:
		return whole.payload, false, nil
	}
	merged, err := store.WithProperties(whole.payload, store.Properties{Object: store.ObjectOf(properties), Naming: naming})
	return merged, false, err
}

// publication returns all that does not depend on the time. With deletes, what is no longer wanted is removed.
func (r *remote) publication(deletes, ifAbsent bool) deliver.Publication {
	prepared := &deliver.Prepared{Settings: r.settings, IfAbsent: ifAbsent, Naming: store.Naming{ArePaths: r.arePaths}}
	publication := deliver.Publication{Remote: r.RemoteSecret, Prepared: prepared, Withdraw: len(r.wanted) == 0}
	for _, one := range slices.Concat(r.wanted, r.former) {
		isInherited := one.entry != nil && one.entry.IsInherited
		if one.property == "" {
			publication.Adopt = publication.Adopt || isInherited
			continue
		}
		prepared.Names = append(prepared.Names, one.property)
		if isInherited {
			prepared.Inherited = append(prepared.Inherited, one.property)
		}
	}
	publication.RemovesFormer = deletes && !slices.ContainsFunc(r.former, func(one *part) bool { return one.entry.IsKept })
	if publication.Withdraw {
		prepared.KeepsValue = !publication.RemovesFormer
		prepared.SetsProperties = len(prepared.Names) == len(r.former)
		return publication
	}
	if r.Refusal != nil {
		return publication
	}
	var err error
	prepared.Payload, prepared.SetsProperties, err = r.payload()
	if err != nil {
		publication.Remote.Refusal = r.Explain(fmt.Errorf("%.200q gets both a whole secret and properties: %w", r.Key, err))
	}
	return publication
}

// revisionOf is a keyed digest of all that a publication writes, and of the object's version.
func (r *remote) revisionOf(prepared *deliver.Prepared, key sensitive.Value, objectVersion string) string {
	mac := hmac.New(sha256.New, key.Reveal())
	settings, _ := json.Marshal(prepared.Settings) // Values in them are redacted, and count through inputs.
	_, _ = fmt.Fprintf(mac, "%q %q %q %q %q", objectVersion, r.String(), r.StoreSpec, settings, prepared.Payload.Bytes.Reveal())
	for _, input := range r.inputs {
		_, _ = fmt.Fprintf(mac, "%q", input.Data.Reveal()) // A map is printed in the order of its keys.
	}
	return fmt.Sprintf("%x", mac.Sum(nil)[:16])
}
