package keys

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// The choices of a merge that are not the defaults.
const (
	mergeAsJSON     = "JSON"
	ignoreConflicts = "Ignore"
	ignoreNotFound  = "IgnoreNotFound"
)

// merge is the step that merges values which are JSON objects.
type merge api.RewriteMerge

func parseMerge(spec api.RewriteMerge) (step, error) {
	if spec.Strategy == mergeAsJSON && spec.Into == "" {
		return nil, errors.New("a merge with the strategy JSON needs into, the key for the result")
	}
	return merge(spec), nil
}

func (m merge) apply(data sensitive.Data, work *work) (sensitive.Data, error) {
	members, err := m.members(data, work)
	if err != nil {
		return nil, err
	}
	if m.Strategy == mergeAsJSON {
		merged := sensitive.Data{}
		maps.Copy(merged, data)
		merged[m.Into] = unescapedJSON(members)
		return merged, nil
	}
	merged := make(sensitive.Data, len(members))
	for name, member := range members {
		merged[name] = sensitive.New(textOf(member))
	}
	return merged, nil
}

// members are decoded as the operator decodes them, with numbers as float64, because that decides how they are printed.
func (m merge) members(data sensitive.Data, work *work) (map[string]any, error) {
	order, err := m.order(data)
	if err != nil {
		return nil, err
	}
	members, origins := map[string]any{}, map[string]string{}
	for _, key := range order {
		text := data[key].Reveal()
		if err := work.spendOnJSON(len(text), egress.CountElements(text)); err != nil {
			return nil, err
		}
		var object map[string]any
		if json.Unmarshal(text, &object) != nil { // The decoder's error would quote the value.
			return nil, problem.Stall(problem.InvalidSource, "the value of %.80q is not a JSON object, so it cannot be merged", key)
		}
		for _, name := range slices.Sorted(maps.Keys(object)) {
			if earlier, taken := origins[name]; taken && m.ConflictPolicy != ignoreConflicts {
				return nil, problem.Stall(problem.KeyConflict,
					"%.80q and %.80q both have the member %.80q; remove one, or set conflictPolicy Ignore and a priority", earlier, key, name)
			}
			origins[name] = key
			members[name] = object[name]
		}
	}
	return members, nil
}

// order returns the keys with the weakest first.
func (m merge) order(data sensitive.Data) ([]string, error) {
	order := slices.DeleteFunc(sorted(data), func(key string) bool { return slices.Contains(m.Priority, key) })
	for _, key := range m.Priority {
		if _, present := data[key]; present {
			order = append(order, key)
		} else if m.PriorityPolicy != ignoreNotFound {
			return nil, problem.Stall(problem.KeyMissing, "the priority of the merge names %.80q, which was not found; correct it, or set priorityPolicy IgnoreNotFound", key)
		}
	}
	return order, nil
}

// textOf is a member as the value of a key.
func textOf(member any) []byte {
	switch member := member.(type) {
	case nil:
		return nil
	case string:
		return []byte(member)
	case bool:
		return fmt.Append(nil, member)
	case float64:
		return strconv.AppendFloat(nil, member, 'f', -1, 64)
	default:
		text, _ := json.Marshal(member) // It came from JSON.
		return text
	}
}

func unescapedJSON(members map[string]any) sensitive.Value {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(members) // They came from JSON.
	return sensitive.New(bytes.TrimSuffix(text.Bytes(), []byte("\n")))
}
