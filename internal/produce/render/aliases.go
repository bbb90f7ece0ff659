package render

import (
	"fmt"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

// AdmitYAML comes before a library decodes the first document of a text. It charges for that, and
// refuses a text whose aliases stand for too much. Mistakes are left to the library, where that is safe.
func (s *Session) AdmitYAML(text string) error {
	if err := chargeForYAML(s.run, []reflect.Value{reflect.ValueOf(text)}); err != nil {
		return err
	}
	if err := s.run.charge(keyStoreWeight * len(text)); err != nil {
		return err
	}
	switch {
	case strings.HasPrefix(text, "\xff\xfe"), strings.HasPrefix(text, "\xfe\xff"):
		return safeError("the YAML is in UTF-16; use UTF-8")
	case tagDirective.MatchString(text):
		return safeError("the YAML has a %TAG directive; remove it")
	case !strings.Contains(text, "&") || !strings.Contains(text, "*"):
		return nil
	}
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil {
		return safeError("the text is not YAML")
	}
	var aliased size
	if err := aliased.addAliases(&document, false, 0); err != nil {
		return err
	}
	return s.run.charge(keyStoreWeight * aliased.bytes)
}

// addAliases adds what the aliases below a node stand for.
func (s *size) addAliases(node *yaml.Node, isAliased bool, depth int) error {
	if isAliased {
		s.elements++
		s.bytes += len(node.Tag) + len(node.Value)
	}
	switch {
	case s.elements > maxAliased || s.bytes > maxString:
		return safeError(fmt.Sprintf("the YAML's aliases stand for more than %d elements or %d MiB", maxAliased, maxString>>20))
	case depth > maxNesting:
		return errNesting
	case node.Kind == yaml.AliasNode:
		return s.addAliases(node.Alias, true, depth+1)
	}
	for _, child := range node.Content {
		if err := s.addAliases(child, isAliased, depth+1); err != nil {
			return err
		}
	}
	return nil
}
