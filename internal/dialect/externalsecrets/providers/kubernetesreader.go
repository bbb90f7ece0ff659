package providers

import (
	"bytes"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

// kubernetesReader reads Secrets. The operator ignores an entry's version, and a find's path.
type kubernetesReader struct{}

func (kubernetesReader) Locate(ref api.RemoteRef) (Location, error) {
	return Location{Key: ref.Key, Metadata: ref.MetadataPolicy == api.FetchMetadata, IsRequiredByData: true, QuotesBytes: ref.Property == ""}, nil
}

func (kubernetesReader) Value(ref api.RemoteRef, v store.Version) (sensitive.Value, error) {
	if v.Description != nil {
		return metadataProperty(v.Description, ref.Property)
	}
	data, err := v.Properties()
	switch {
	case err != nil:
		return sensitive.Value{}, err
	case ref.Property == "":
		return objectOfTexts(data), nil
	}
	if value, isKey := data[ref.Property]; isKey {
		return value, nil
	}
	key, path, _ := strings.Cut(ref.Property, ".")
	if value, isKey := data[key]; isKey && path != "" {
		return firstPath(value, ref.Property, path)
	}
	return sensitive.Value{}, missingAmong(ref.Property, data)
}

// objectOfTexts damages bytes that are not UTF-8, as the operator does.
func objectOfTexts(data sensitive.Data) sensitive.Value {
	texts := make(map[string]string, len(data))
	for key, value := range data {
		texts[key] = string(value.Reveal())
	}
	return plainJSON(texts)
}

// HasLostBytes reports whether some JSON that Keyward has made stands for bytes that were not UTF-8.
// The encoder writes an escape for those, and writes a real U+FFFD as it is.
func HasLostBytes(objects sensitive.Data) bool {
	for _, object := range objects {
		withoutBackslashes := bytes.ReplaceAll(object.Reveal(), []byte(`\\`), nil)
		if bytes.Contains(withoutBackslashes, []byte(`\ufffd`)) {
			return true
		}
	}
	return false
}

func missingAmong[T any](property string, present map[string]T) error {
	const maxShown = 20
	detail := "it is empty"
	if len(present) > 0 {
		detail = "it has " + problem.List(slices.Sorted(maps.Keys(present)), maxShown)
	}
	return &store.MissingProperty{Property: property, Detail: problem.Printable(detail)}
}

// metadataOf has nil for a section that is empty, which is null in JSON.
func metadataOf(description *store.Description) map[string]map[string]string {
	sections := map[string]map[string]string{"labels": description.Tags, "annotations": description.Annotations}
	for name, section := range sections {
		if len(section) == 0 {
			sections[name] = nil
		}
	}
	return sections
}

// metadataProperty takes labels or annotations, then a name there, and then a path into that one's value.
func metadataProperty(description *store.Description, property string) (sensitive.Value, error) {
	sections := metadataOf(description)
	sectionName, rest, hasRest := strings.Cut(property, ".")
	section, isSection := sections[sectionName]
	switch {
	case property == "":
		return plainJSON(sections), nil
	case !isSection:
		return sensitive.Value{}, missingAmong(property, sections)
	case !hasRest:
		return plainJSON(section), nil
	}
	name, path, hasPath := strings.Cut(rest, ".")
	if text, isName := section[name]; isName && hasPath {
		// The operator drops the dots of this path.
		return firstPath(sensitive.FromString(text), property, strings.ReplaceAll(path, ".", ""), path)
	}
	if text, isName := section[rest]; isName {
		return sensitive.FromString(text), nil
	}
	return sensitive.Value{}, missingAmong(property, section)
}

func (kubernetesReader) Members(ref api.RemoteRef, v store.Version) (sensitive.Data, error) {
	data, err := keysOfSecret(v)
	if err != nil || ref.Property == "" {
		return data, err
	}
	// The property is a path among the keys, which are in base64 at this point.
	encoded, err := property(marshal(data.Reveal()), ref.Property)
	if err != nil {
		return nil, err
	}
	text, err := base64.StdEncoding.AppendDecode(nil, encoded.Reveal())
	if err != nil {
		return nil, missingAmong(ref.Property, data)
	}
	object, err := decodedMembers(sensitive.New(text))
	if err != nil {
		return nil, err
	}
	quoted := make(sensitive.Data, len(object))
	for name, member := range object {
		quoted[name] = plainJSON(member)
	}
	return quoted, nil
}

// keysOfSecret returns a Secret's data, or each section of its metadata as JSON.
func keysOfSecret(v store.Version) (sensitive.Data, error) {
	if v.Description == nil {
		return v.Properties()
	}
	data := sensitive.Data{}
	for name, section := range metadataOf(v.Description) {
		data[name] = plainJSON(section)
	}
	return data, nil
}

func (kubernetesReader) Search(find api.Find) (Search, error) {
	switch {
	case find.Tags != nil:
		return Search{Search: pool.Search{Tags: find.Tags}, QuotesBytes: true}, nil
	case find.Name == nil:
		return Search{}, invalidEntry("find needs name or tags with the provider kubernetes; give it one")
	}
	name, err := namePattern(find)
	return Search{Search: pool.Search{Pattern: name}, QuotesBytes: true}, err
}

func (kubernetesReader) Found(_ api.Find, matches []pool.Match) (sensitive.Data, error) {
	found := make(sensitive.Data, len(matches))
	for _, match := range matches {
		data, err := match.Version.Properties()
		if err != nil {
			return nil, err
		}
		found[match.Name] = objectOfTexts(data)
	}
	return found, nil
}
