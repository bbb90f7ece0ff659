package check

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The controller's messages are written for status, and name fields in their text, as in "value db: every: ..." or
// "spec.to[1]: ...". This file follows those names into the manifest. At worst it stops at a field that encloses the right one.

// writtenField is a field or list item of a manifest.
type writtenField struct {
	path string
	// text is its value, if that is a string.
	text string
}

var plainKey = regexp.MustCompile(`^[\w-]+$`)

func childPath(parent, key string) string {
	if plainKey.MatchString(key) {
		return strings.TrimPrefix(parent+"."+key, ".")
	}
	return parent + "[" + key + "]"
}

// fieldsOf lists the fields that users write, with the outer ones first.
func fieldsOf(content map[string]any) (fields []writtenField) {
	type entry struct {
		path  string
		value any
	}
	queue := []entry{{"spec", content["spec"]}, {"metadata", content["metadata"]}}
	for ; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		text, _ := next.value.(string)
		fields = append(fields, writtenField{next.path, text})
		switch value := next.value.(type) {
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				queue = append(queue, entry{childPath(next.path, key), value[key]})
			}
		case []any:
			for i, item := range value {
				queue = append(queue, entry{next.path + "[" + strconv.Itoa(i) + "]", item})
			}
		}
	}
	return fields
}

var (
	// mention finds a quoted text, or a name with the word that introduces it.
	mention = regexp.MustCompile(`"([^"]+)"|(?:\b(value|key|label|annotation) )?([\w./\[\]-]*[\w\]])`)
	// proseWords are fields' names too, but a message has them as plain English.
	proseWords = []string{"a", "name", "key", "value", "kind", "namespace", "to", "for", "from", "store", "secret", "spec", "data", "path"}
	// otherNames has the field that a message's word stands for in some kinds.
	otherNames = map[string]string{"URL": "url", "address": "server"}
	// templateLine finds where a message about a template goes on to its text.
	templateLine = regexp.MustCompile(`: line (\d+)[,:]`)
	brackets     = strings.NewReplacer("[", ".", "]", "")
)

// locate returns the path of the innermost field that a message leads to from a path, which is empty for the whole object.
func locate(fields []writtenField, path, message string) string {
	cause, _, _ := strings.Cut(message, "; ")
	if at := templateLine.FindStringIndex(cause); at != nil {
		cause = cause[:at[0]]
	}
	for _, found := range mention.FindAllStringSubmatch(cause, -1) {
		quoted, introducer, name := found[1], found[2], cmp.Or(found[1], found[3])
		if quoted == "" && introducer == "" && slices.Contains(proseWords, name) {
			continue
		}
		if introducer == "value" {
			name = "values." + name
		}
		suffix := "." + brackets.Replace(name)
		i := slices.IndexFunc(fields, func(f writtenField) bool {
			isNamed := strings.HasSuffix("."+brackets.Replace(f.path), suffix) || otherNames[name] != "" && strings.HasSuffix(f.path, "."+otherNames[name])
			return isWithin(f.path, path) && (isNamed || quoted != "" && f.text == quoted)
		})
		if i >= 0 {
			path = fields[i].path
		}
	}
	return path
}

func isWithin(path, outer string) bool {
	return outer == "" || strings.HasPrefix(path, outer+".") || strings.HasPrefix(path, outer+"[")
}

// lineInTemplate is 0 unless the message names a line of a template.
func lineInTemplate(message string) (line int) {
	if found := templateLine.FindStringSubmatch(message); found != nil {
		line, _ = strconv.Atoi(found[1])
	}
	return line
}
