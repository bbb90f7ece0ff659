package providers

import (
	"encoding/json"
	"strings"
	"time"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/azure"
	"keyward.dev/keyward/internal/store/pool"
)

// azureReader is the Reader of a key vault.
type azureReader struct {
	// sortsKeyMembers says that the operator wrote a JWK with Azure's newer SDK.
	sortsKeyMembers bool
}

// azurePrefixes has the client's prefix for each type of object that a key can name.
var azurePrefixes = map[string]string{"secret": "", "cert": azure.CertificatePrefix, "key": azure.KeyPrefix}

// splitAzureKey ignores what follows a second slash, as the operator does.
func splitAzureKey(key string) (objectType, name string) {
	if parts := strings.SplitN(key, "/", 3); len(parts) > 1 {
		return parts[0], parts[1]
	}
	return "secret", key
}

func (azureReader) Locate(ref api.RemoteRef) (Location, error) {
	objectType, name := splitAzureKey(ref.Key)
	prefix, isKnown := azurePrefixes[objectType]
	if !isKnown {
		return Location{}, invalidEntry("the key %q must be a name, with nothing or secret/, cert/ or key/ before it", ref.Key)
	}
	return Location{Key: prefix + name, Version: ref.Version, Metadata: ref.MetadataPolicy == api.FetchMetadata}, nil
}

func (r azureReader) Value(ref api.RemoteRef, version store.Version) (sensitive.Value, error) {
	if about := version.Description; about != nil {
		return azureTag(azureTags(about), ref.Property)
	}
	switch objectType, _ := splitAzureKey(ref.Key); objectType {
	case "cert":
		return version.Payload.Bytes, nil
	case "key":
		key, err := r.respellKey(version.Payload.Bytes)
		if err != nil {
			return sensitive.Value{}, err
		}
		return azureProperty(key, ref.Property)
	}
	return azureProperty(version.Payload.Bytes, ref.Property)
}

// azureProperty tries the path first, and its dots taken literally only then.
func azureProperty(payload sensitive.Value, path string) (sensitive.Value, error) {
	return firstPath(payload, path, path, strings.ReplaceAll(path, ".", `\.`))
}

// azureKey has the members of a JWK that a vault gives out, in the order in which the operator writes them by default.
type azureKey struct {
	ID         string    `json:"kid,omitempty"`
	Type       string    `json:"kty,omitempty"`
	Operations *[]string `json:"key_ops,omitempty"`
	N          string    `json:"n,omitempty"`
	E          string    `json:"e,omitempty"`
	Curve      string    `json:"crv,omitempty"`
	X          string    `json:"x,omitempty"`
	Y          string    `json:"y,omitempty"`
}

func (r azureReader) respellKey(sent sensitive.Value) (sensitive.Value, error) {
	var key azureKey
	if json.Unmarshal(sent.Reveal(), &key) != nil {
		return sensitive.Value{}, problem.Retry(problem.StoreError, "what Azure has sent is not a JWK")
	}
	if !r.sortsKeyMembers {
		return marshal(key), nil
	}
	unordered, err := rawMembers(marshal(key))
	return marshal(unordered), err
}

// azureTags adds the times that an object has to its tags.
func azureTags(about *store.Description) map[string]string {
	tags := store.Without(about.Tags)
	for name, at := range map[string]time.Time{"expires": about.Expires, "created": about.Created, "updated": about.Updated, "notBefore": about.NotBefore} {
		if !at.IsZero() {
			tags["attribute."+name] = at.UTC().Format(time.RFC3339)
		}
	}
	return tags
}

// azureTag takes a property for a tag's name, or else for a name and a path into the JSON in that tag.
func azureTag(tags map[string]string, path string) (sensitive.Value, error) {
	if path == "" {
		return marshal(tags), nil
	}
	if value, isSet := tags[path]; isSet {
		return sensitive.FromString(value), nil
	}
	name, rest, _ := strings.Cut(path, ".")
	if value, isSet := tags[name]; isSet {
		return azureProperty(sensitive.FromString(value), rest)
	}
	return sensitive.Value{}, &store.MissingProperty{Property: path, Detail: "it has no such tag"}
}

func (r azureReader) Members(ref api.RemoteRef, version store.Version) (sensitive.Data, error) {
	objectType, name := splitAzureKey(ref.Key)
	if objectType != "secret" {
		return nil, invalidEntry("a certificate or a key has no members to extract; read %q with an entry of data", ref.Key)
	}
	value, err := r.Value(ref, version)
	switch {
	case err != nil:
		return nil, err
	case version.Description == nil:
		return members(value)
	}
	tags := flattenAzureTags(name, azureTags(version.Description))
	data := sensitive.Data{}
	if ref.Property != "" {
		// The operator gives an empty value for a property that is there, but not under this name.
		key := ref.Key + "_" + ref.Property
		data[key], _ = azureTag(tags, key)
		return data, nil
	}
	for key, text := range tags {
		data[key] = sensitive.FromString(text)
	}
	return data, nil
}

// flattenAzureTags names each tag <secret>_<tag>. One that holds a JSON object of strings gives <secret>_<tag>_<member> for each.
func flattenAzureTags(secret string, tags map[string]string) map[string]string {
	flat := map[string]string{}
	for tag, text := range tags {
		var object map[string]string
		if json.Unmarshal([]byte(text), &object) != nil {
			flat[secret+"_"+tag] = text
			continue
		}
		for member, value := range object {
			flat[secret+"_"+tag+"_"+member] = value
		}
	}
	return flat
}

// Search ignores find.path, as the operator does.
func (azureReader) Search(find api.Find) (search Search, err error) {
	search.Tags = find.Tags
	search.Pattern, err = namePattern(find)
	return search, err
}

func (azureReader) Found(_ api.Find, matches []pool.Match) (sensitive.Data, error) {
	return payloads(matches), nil
}
