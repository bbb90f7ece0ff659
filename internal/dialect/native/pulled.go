package native

import (
	"cmp"
	"fmt"
	"strings"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/store/pool"
)

func (s valueSpec) pulled() (plan.Value, error) {
	spec := s.Store
	interval, err := durationOf("refreshInterval", cmp.Or(spec.RefreshInterval, defaultRefresh))
	if err != nil {
		return nil, err
	}
	v := &plan.Pulled{Named: plan.Named(s.name), Pull: plan.Pull{
		Version: spec.Version, Property: spec.Property, All: spec.AllProperties, Interval: interval, Decoding: plan.Decoding(spec.Decode),
	}}
	if spec.Rename != nil {
		v.Renames, err = renamesOf(*spec.Rename)
		if err != nil {
			return nil, err
		}
	}
	key := spec.StoreKey
	if spec.Find != nil {
		v.Find, err = findOf(spec)
		v.All = true
		// The prefix takes the key's place, so a ClusterStore confines it as it would a key.
		key.Key = spec.Find.Prefix
	}
	s.useStore(key, &v.Remote)
	return v, err
}

func findOf(spec *v1alpha1.StoreValue) (*plan.Find, error) {
	find := &plan.Find{
		Search:       pool.Search{Prefix: spec.Find.Prefix, Tags: map[string]string{}},
		TrimPrefix:   folderOf(spec.Find.Prefix),
		EachProperty: spec.AllProperties,
	}
	for name, text := range spec.Find.Tags {
		find.Tags[name] = string(text)
	}
	if spec.Find.Pattern == "" {
		return find, nil
	}
	var err error
	find.Pattern, err = pattern.NewSearch(spec.Find.Pattern)
	if err != nil {
		return nil, fmt.Errorf("find.pattern: %w", err)
	}
	return find, nil
}

// folderOf returns the part of a prefix that the Secret's keys leave out. Stores that have no
// folders divide names with other characters, so a prefix that ends in one of those counts as a folder.
func folderOf(prefix string) string {
	if strings.LastIndexAny(prefix, "-_.") == len(prefix)-1 {
		return prefix
	}
	return prefix[:strings.LastIndex(prefix, "/")+1]
}

func renamesOf(specs v1alpha1.Renames) (renames []plan.Rename, err error) {
	for i, spec := range specs {
		from, err := pattern.NewSearch(spec.From)
		if err == nil {
			err = from.CheckReplacement(spec.To)
		}
		if err != nil {
			return nil, fmt.Errorf("rename[%d]: %w", i, err)
		}
		renames = append(renames, plan.Rename{From: from, To: spec.To})
	}
	return renames, nil
}
