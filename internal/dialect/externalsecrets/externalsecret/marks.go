package externalsecret

import (
	"bytes"
	"crypto/md5"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/plan"
)

// The operator's marks on a Secret.
const (
	markPrefix     = "reconcile.external-secrets.io/"
	managedLabel   = markPrefix + "managed"
	createdByLabel = markPrefix + "created-by"
	dataHash       = markPrefix + "data-hash"

	managerPrefix = "externalsecrets.external-secrets.io/"
	// maxManagerName is the longest name of an ExternalSecret that its field manager has in full.
	maxManagerName = 27
)

func fieldManagerOf(name string) string {
	if len(name) > maxManagerName {
		return managerPrefix + "sha3/" + operator.Hash(name)
	}
	return managerPrefix + name
}

// isHashOf also knows the MD5 of the operator's releases up to 0.16.0.
func isHashOf(hash, text string) bool {
	if len(hash) == 2*md5.Size {
		return hash == fmt.Sprintf("%x", md5.Sum([]byte(text)))
	}
	return hash == operator.Hash(text)
}

func dataText(data sensitive.Data) string { return fmt.Sprint(data.Reveal()) }

func hashFits(secret *kube.Object, data sensitive.Data) bool {
	return secret != nil && secret.Annotations[dataHash] != "" && isHashOf(secret.Annotations[dataHash], dataText(data))
}

// isSynced reports whether the last refresh was of the object as it now is.
func isSynced(object *api.ExternalSecret) bool {
	_, hash, _ := strings.Cut(object.Status.SyncedResourceVersion, "-")
	return hasSyncedSpec(object) && isHashOf(hash, operator.MetadataText(object))
}

func (s *syncer) isCreatedBy(secret *kube.Object) bool {
	return secret != nil && isHashOf(secret.Labels[createdByLabel], s.object.Namespace+"/"+s.object.Name)
}

// copied returns the labels or annotations that a Secret takes from an ExternalSecret with no template.
// A deployment tool would take a Secret with its tracking marks for one of its own, and prune it.
func copied(entries map[string]string) map[string]string {
	entries = maps.Clone(entries)
	maps.DeleteFunc(entries, func(name, _ string) bool { return spec.IsSourceOnly(name) || strings.HasPrefix(name, markPrefix) })
	return entries
}

// ShowsOwner is never asked of a recipe with a Sync. Claim takes its place.
func (*syncer) ShowsOwner(owned.Instance, *kube.Meta) bool { return false }

func (s *syncer) Decorate(draft *plan.Draft, goal *owned.Goal) {
	labels, annotations := map[string]string{}, map[string]string{}
	maps.Copy(labels, goal.Content.Labels)
	maps.Copy(annotations, goal.Content.Annotations)
	goal.Content.Labels, goal.Content.Annotations = labels, annotations

	labels[managedLabel] = "true"
	switch {
	case !draft.Recipe.Policy.Collect:
		delete(labels, createdByLabel)
	case s.isCreatedBy(draft.Secret):
		labels[createdByLabel] = draft.Secret.Labels[createdByLabel]
	default:
		labels[createdByLabel] = operator.Hash(s.object.Namespace + "/" + s.object.Name)
	}

	// The hash has no key, so whoever can see it can test guesses at the data. Without it, a returning operator refreshes at once.
	switch {
	case hashFits(draft.Secret, draft.Data):
		annotations[dataHash] = draft.Secret.Annotations[dataHash]
	case s.alwaysHashes || s.isUnguessable(draft):
		annotations[dataHash] = operator.Hash(dataText(draft.Data))
	default:
		delete(annotations, dataHash)
	}
}

// isUnguessable reports whether the data is seen to hold a random value whole. A template may have left it out, or used only a piece.
func (s *syncer) isUnguessable(draft *plan.Draft) bool {
	return slices.ContainsFunc(s.entries.unguessable, func(name string) bool {
		entry := draft.Ledger.Entries[name]
		return entry != nil && holds(draft.Data, longest(entry.Current.Parts))
	})
}

// longest is the secret part of a generated value. The others are such as a public key, a user name or a time.
func longest(parts sensitive.Data) (content []byte) {
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		if parts[name].Len() > len(content) {
			content = parts[name].Reveal()
		}
	}
	return content
}

// holds looks for content as it is, and in the encodings that templates commonly give it.
func holds(data sensitive.Data, content []byte) bool {
	const base64Group = 3
	if len(content) < 2*base64Group {
		return false
	}
	quoted, _ := json.Marshal(string(content)) // A string can always be encoded.
	spellings := [][]byte{content, []byte(url.QueryEscape(string(content))), quoted[1 : len(quoted)-1]}
	for offset := range base64Group {
		// Within a longer text, content can begin anywhere in a group. Its whole groups are then encoded alike.
		groups := content[offset:]
		spellings = append(spellings, base64.StdEncoding.AppendEncode(nil, groups[:len(groups)-len(groups)%base64Group]))
	}
	for _, text := range data {
		if slices.ContainsFunc(spellings, func(spelling []byte) bool { return bytes.Contains(text.Reveal(), spelling) }) {
			return true
		}
	}
	return false
}
