package released_test

import (
	"cmp"
	"go/ast"
	"go/types"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/test/released"
)

// recordJSONOutput lists the fields of each value that a command prints as JSON, under the name of the command's file.
func recordJSONOutput(_ *testing.T, release tree) string {
	lines := sets.New[string]()
	for _, p := range release.source {
		printers := p.jsonPrinters()
		for name, file := range p.files {
			for node := range ast.Preorder(file) {
				call, isCall := node.(*ast.CallExpr)
				if !isCall || !printers.Has(p.Uses[lastName(call.Fun)]) {
					continue
				}
				printed := p.TypeOf(call.Args[len(call.Args)-1])
				// One printer may hand on to another what it was given.
				if types.IsInterface(printed) {
					continue
				}
				for _, field := range jsonFields(printed, "", nil) {
					lines.Insert(strings.TrimSuffix(name, ".go") + ": " + field)
				}
			}
		}
	}
	return joinLines(sets.List(lines))
}

// jsonPrinters returns the functions of a package that indent JSON or turn it into YAML, which is done only for people and scripts.
func (p sourcePackage) jsonPrinters() sets.Set[types.Object] {
	printers := sets.New[types.Object]()
	for _, file := range p.files {
		ast.PreorderStack(file, nil, func(node ast.Node, parents []ast.Node) bool {
			name, isName := node.(*ast.Ident)
			if isName && (name.Name == "MarshalIndent" || name.Name == "SetIndent" || name.Name == "JSONToYAML") {
				function, _ := innermost[*ast.FuncDecl](parents)
				printers.Insert(p.Defs[function.Name])
			}
			return true
		})
	}
	return printers
}

// missingJSONOutput looks, for each command, for the struct that comes closest to its released output.
// That struct may have any name, in any package. The upgrade test checks that the commands print it.
func missingJSONOutput(_ *testing.T, golden string, today tree) []string {
	outputs := map[string]sets.Set[string]{}
	for _, line := range released.Lines(golden) {
		command, field, _ := strings.Cut(line, ": ")
		outputs[command] = outputs[command].Union(sets.New(field))
	}
	candidates := today.jsonStructs()
	var missing []string
	for _, command := range slices.Sorted(maps.Keys(outputs)) {
		fewest := outputs[command]
		for _, offered := range candidates {
			if lacking := outputs[command].Difference(offered); len(lacking) < len(fewest) {
				fewest = lacking
			}
		}
		for _, field := range sets.List(fewest) {
			missing = append(missing, command+": "+field)
		}
	}
	return missing
}

// jsonStructs returns the fields of each struct outside api/ that has a JSON tag.
func (tr tree) jsonStructs() []sets.Set[string] {
	var structs []sets.Set[string]
	for _, p := range tr.source {
		if strings.HasPrefix(p.Path(), module+"api/") {
			continue
		}
		for expression, typed := range p.Types {
			_, isStruct := expression.(*ast.StructType)
			if isStruct && strings.Contains(typed.Type.String(), `json:\"`) {
				structs = append(structs, sets.New(jsonFields(typed.Type, "", nil)...))
			}
		}
	}
	return structs
}

// jsonFields describes what encoding/json makes of a type at a path. enclosing has the structs that the path leads through.
func jsonFields(t types.Type, path string, enclosing []*types.Struct) []string {
	if t.String() == "time.Time" {
		return []string{path + " is a time"}
	}
	switch underlying := t.Underlying().(type) {
	case *types.Pointer:
		return jsonFields(underlying.Elem(), path, enclosing)
	case *types.Slice:
		return jsonFields(underlying.Elem(), path+"[]", enclosing)
	case *types.Map:
		return jsonFields(underlying.Elem(), path+".*", enclosing)
	case *types.Struct:
		if slices.Contains(enclosing, underlying) {
			return []string{path + " is like its parent"}
		}
		return structFields(underlying, path, append(slices.Clone(enclosing), underlying))
	case *types.Basic:
		switch {
		case underlying.Info()&types.IsNumeric != 0:
			return []string{path + " is a number"}
		case underlying.Info()&types.IsBoolean != 0:
			return []string{path + " is a boolean"}
		}
		return append(enumeratedValues(t, path), path+" is a string")
	}
	return []string{path + " is any value"}
}

func structFields(structure *types.Struct, path string, enclosing []*types.Struct) []string {
	var lines []string
	for i := range structure.NumFields() {
		field := structure.Field(i)
		key, options, _ := strings.Cut(reflect.StructTag(structure.Tag(i)).Get("json"), ",")
		switch {
		case key == "" && field.Embedded():
			lines = append(lines, jsonFields(field.Type(), path, enclosing)...)
		case key == "-" || !field.Exported():
		default:
			fieldPath := path + "." + cmp.Or(key, field.Name())
			lines = append(lines, jsonFields(field.Type(), fieldPath, enclosing)...)
			if !strings.Contains(options, "omit") {
				lines = append(lines, fieldPath+" is always there")
			}
		}
	}
	return lines
}

// enumeratedValues lists the constants that a named string type has in its own package.
func enumeratedValues(t types.Type, path string) []string {
	named, isNamed := types.Unalias(t).(*types.Named)
	if !isNamed {
		return nil
	}
	var lines []string
	scope := named.Obj().Pkg().Scope()
	for _, name := range scope.Names() {
		value, isConstant := scope.Lookup(name).(*types.Const)
		if isConstant && types.Identical(value.Type(), t) {
			lines = append(lines, path+" can be "+value.Val().ExactString())
		}
	}
	return lines
}
