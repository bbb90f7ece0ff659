package providers

import (
	"bytes"
	"encoding/json"
	"maps"
	"strconv"
	"strings"
	"time"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
	"keyward.dev/keyward/internal/store/vault"
)

// vaultReader is the Reader of a KV engine. If mount is empty, each key begins with its own.
type vaultReader struct {
	mount       string
	isVersioned bool
}

func (r vaultReader) Locate(ref api.RemoteRef) (Location, error) {
	if ref.MetadataPolicy == api.FetchMetadata {
		if !r.isVersioned {
			return Location{}, invalidEntry("metadataPolicy Fetch needs version v2 of the KV engine")
		}
		return Location{Key: r.clientKey(ref.Key), Metadata: true}, nil
	}
	location := Location{Key: r.clientKey(r.withoutMount(ref.Key))}
	// Version 1 of the engine ignores a version, and version 2 takes 0 for the current one.
	if r.isVersioned && ref.Version != "0" {
		location.Version = ref.Version
	}
	return location, nil
}

// withoutMount cuts the store's mount from a key, and only then a "data/". By itself that is a folder's name.
func (r vaultReader) withoutMount(key string) string {
	rest, hadMount := strings.CutPrefix(key, r.mount+"/")
	switch {
	case r.mount == "" || !hadMount:
		return key
	case r.isVersioned:
		return strings.TrimPrefix(rest, "data/")
	}
	return rest
}

// clientKey returns a key or a folder as the store's client takes it.
func (r vaultReader) clientKey(key string) string {
	key = withoutEmptySegments(key)
	mount, rest, hasRest := strings.Cut(key, "/")
	if r.mount != "" || !r.isVersioned || !hasRest || strings.Contains(key, vault.DataSegment) {
		return key
	}
	return mount + vault.DataSegment + rest
}

func (vaultReader) Value(ref api.RemoteRef, version store.Version) (sensitive.Value, error) {
	object := vaultObject(version)
	if ref.Property == "" {
		return object, nil
	}
	raw, err := rawMembers(object)
	if err != nil {
		return sensitive.Value{}, err
	}
	if member, isMember := raw[ref.Property]; isMember {
		return memberText(member), nil
	}
	return firstPath(object, ref.Property, ref.Property)
}

// Members passes numbers through float64 as the operator does, also inside objects and lists.
func (r vaultReader) Members(ref api.RemoteRef, version store.Version) (sensitive.Data, error) {
	object, err := r.Value(ref, version)
	if err != nil {
		return nil, err
	}
	return decodedTexts(object)
}

func (r vaultReader) Search(find api.Find) (Search, error) {
	if len(find.Tags) > 0 && !r.isVersioned {
		return Search{}, invalidEntry("find.tags needs version v2 of the KV engine")
	}
	folder, err := r.folder(find.Path)
	if err != nil {
		return Search{}, err
	}
	search := Search{Key: folder, Search: pool.Search{Prefix: folder, MustExist: true}}
	if find.Path != "" && find.Path+"/" != folder {
		// The operator puts the path into each name as it was written, with a slash after it.
		search.PrefixAs = find.Path + "/"
	}
	if find.Name == nil {
		search.Tags = find.Tags
	}
	search.Pattern, err = namePattern(find)
	return search, err
}

// folder returns the prefix of the client's keys under a path. It is empty for the whole mount.
func (r vaultReader) folder(path string) (string, error) {
	path = withoutEmptySegments(path)
	switch {
	case path == "" && r.mount == "":
		return "", invalidEntry("the store has no path, so find.path must begin with a mount")
	case path == "":
		return "", nil
	case r.mount != "" || !r.isVersioned || strings.Contains(path+"/", vault.DataSegment):
		return path + "/", nil
	}
	mount, rest, _ := strings.Cut(path+"/", "/")
	return mount + vault.DataSegment + rest, nil
}

func (vaultReader) Found(_ api.Find, matches []pool.Match) (sensitive.Data, error) {
	data := make(sensitive.Data, len(matches))
	for _, match := range matches {
		data[match.Name] = vaultObject(match.Version)
	}
	return data, nil
}

// vaultObject returns a secret's data, or its metadata, as the operator writes it.
func vaultObject(version store.Version) sensitive.Value {
	if about := version.Description; about != nil {
		fields := map[string]string{
			"created_time":         about.Created.Format(time.RFC3339Nano),
			"current_version":      strconv.FormatInt(about.CurrentVersion, 10),
			"delete_version_after": about.DeleteVersionAfter.String(),
		}
		maps.Copy(fields, about.Tags)
		return marshal(fields)
	}
	// The client has made it compact and sorted it. It takes an object with the one member "value" for a raw payload.
	object := version.Payload.Bytes
	if version.Fields.Len() > 0 {
		object = version.Fields
	}
	var escaped bytes.Buffer
	json.HTMLEscape(&escaped, object.Reveal())
	return sensitive.New(escaped.Bytes())
}
