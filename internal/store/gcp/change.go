package gcp

import (
	"maps"
	"slices"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
)

// Action is a kind of write.
type Action string

// The actions.
const (
	Create  Action = "create"
	Update  Action = "update"
	Delete  Action = "delete"
	Add     Action = "add a version to"
	Enable  Action = "enable"
	Disable Action = "disable"
	Destroy Action = "destroy"
)

// Change is a write that was simulated. It holds no value.
type Change struct {
	Action Action
	// Name is the resource name of a secret or a version.
	Name string
	// Fields is what an Update changes, such as ttl or labels.tier. It is empty
	// if only our own bookkeeping changes.
	Fields []string
}

func (c Change) String() string { return string(c.Action) + " " + c.Name }

func changedFields(has, update *pb.Secret, paths []string) (fields []string) {
	for _, path := range paths {
		switch path {
		case "labels":
			fields = append(fields, changedKeys(path, has.Labels, update.Labels)...)
		case "annotations":
			fields = append(fields, changedKeys(path, has.Annotations, update.Annotations)...)
		case "version_aliases":
			fields = append(fields, changedKeys(path, has.VersionAliases, update.VersionAliases)...)
		default:
			fields = append(fields, path)
		}
	}
	return slices.DeleteFunc(fields, func(field string) bool { return field == "annotations."+managedAnnotation })
}

func changedKeys[V comparable](path string, before, after map[string]V) (fields []string) {
	either := map[string]V{}
	maps.Copy(either, before)
	maps.Copy(either, after)
	for _, key := range sortedKeys(either) {
		old, had := before[key]
		if now, has := after[key]; had != has || old != now {
			fields = append(fields, path+"."+key)
		}
	}
	return fields
}
