package render

import (
	"reflect"
	"strings"

	"github.com/Masterminds/sprig/v3"
)

// sprigFunctions has all of Sprig, which includes functions that read the environment and that
// never give the same result twice. A template can call only those that everyday names.
var sprigFunctions = sprig.TxtFuncMap()

// metered is a function that knows nothing of our limits, and what it takes to keep it within them.
type metered struct {
	// function is Sprig's of the same name if it is nil. It returns one result, or a result and an error.
	function any
	// before, unless nil, charges for what a call could cost beyond the size of its arguments.
	before func(*run, []reflect.Value) error
	// isLossless says that each text in the result is an argument, whole or reversibly encoded.
	// Otherwise two values can give one result, and neither can be read back from it.
	isLossless bool
}

// everyday has the functions for strings, lists, dictionaries and defaults, under Sprig's names. Ours take
// the place of those that in Sprig hide an error, round a number or give a random order.
var everyday = map[string]metered{
	"upper": {}, "lower": {}, "title": {}, "camelcase": {}, "snakecase": {}, "kebabcase": {},
	"trimPrefix": {}, "trimSuffix": {}, "trunc": {}, "substr": {}, "sha256sum": {}, "b32enc": {},
	"trimAll":  {before: chargeForEachPair},
	"contains": {}, "hasPrefix": {}, "hasSuffix": {},
	"replace":  {before: chargeForReplace},
	"repeat":   {before: chargeForRepeat},
	"indent":   {before: chargeForIndent, isLossless: true},
	"nindent":  {before: chargeForIndent, isLossless: true},
	"quote":    {before: chargeForEncoding, isLossless: true},
	"squote":   {isLossless: true},
	"cat":      {isLossless: true},
	"toString": {isLossless: true},
	"atoi":     {function: toInt},
	"int":      {function: toInt},

	"regexMatch":      {function: sprigFunctions["mustRegexMatch"], before: chargeForSearch},
	"regexFind":       {function: sprigFunctions["mustRegexFind"], before: chargeForSearch},
	"regexReplaceAll": {function: sprigFunctions["mustRegexReplaceAll"], before: chargeForReplaceAll},

	"split":     {before: chargeForSplit},
	"splitList": {before: chargeForSplit},
	"join":      {before: chargeForJoin, isLossless: true},
	"list":      {isLossless: true},
	"first":     {isLossless: true},
	"last":      {isLossless: true},
	"rest":      {isLossless: true},
	"initial":   {isLossless: true},
	"append":    {isLossless: true},
	"prepend":   {isLossless: true},
	"concat":    {isLossless: true},
	"reverse":   {isLossless: true},
	"compact":   {isLossless: true},
	"toStrings": {isLossless: true},
	"sortAlpha": {function: sortAlpha},
	"uniq":      {before: chargeForEachPair},
	"without":   {before: chargeForEachPair},
	"has":       {},

	"dict":   {isLossless: true},
	"get":    {isLossless: true},
	"dig":    {isLossless: true},
	"pick":   {isLossless: true},
	"omit":   {isLossless: true},
	"hasKey": {isLossless: true},
	"keys":   {function: keysInOrder, isLossless: true},
	"values": {function: valuesInOrder, isLossless: true},

	"default":  {isLossless: true},
	"coalesce": {isLossless: true},
	"ternary":  {isLossless: true},
	"empty":    {isLossless: true},
	"all":      {isLossless: true},
	"any":      {isLossless: true},

	"fromJson":     {function: fromJSON, before: chargeForJSON},
	"fromYaml":     {function: fromYAML, before: chargeForYAML},
	"toJson":       {function: sprigFunctions["mustToJson"], before: chargeForDocument, isLossless: true},
	"toRawJson":    {function: sprigFunctions["mustToRawJson"], before: chargeForDocument, isLossless: true},
	"toPrettyJson": {function: sprigFunctions["mustToPrettyJson"], before: chargeForDocument, isLossless: true},
	"toYaml":       {function: toYAML, before: chargeForDocument, isLossless: true},
}

// everydayFunction returns one of everyday as a template calls it, with each call charged to the run.
func (r *run) everydayFunction(name string) any {
	m := everyday[name]
	if m.function == nil {
		m.function = sprigFunctions[name]
	}
	function := reflect.ValueOf(m.function)
	var parameters []reflect.Type
	for parameter := range function.Type().Ins() {
		parameters = append(parameters, parameter)
	}
	resultType := function.Type().Out(0)
	withError := reflect.FuncOf(parameters, []reflect.Type{resultType, reflect.TypeFor[error]()}, function.Type().IsVariadic())

	return reflect.MakeFunc(withError, func(args []reflect.Value) []reflect.Value {
		result, err := r.call(m, function, args)
		if err != nil {
			result = reflect.Zero(resultType)
		}
		return []reflect.Value{result, reflect.ValueOf(&err).Elem()}
	}).Interface()
}

const errCannotReadBack = safeError("a value cannot be read back through this function")

// call passes the last of args as a whole list if the function is variadic.
func (r *run) call(m metered, function reflect.Value, args []reflect.Value) (reflect.Value, error) {
	given, err := measure(args...)
	if err != nil {
		return reflect.Value{}, err
	}
	if err := r.charge(given.bytes); err != nil {
		return reflect.Value{}, err
	}
	if !m.isLossless && r.hasMarker != nil && hasText(args, r.hasMarker) {
		return reflect.Value{}, errCannotReadBack
	}
	if m.before != nil {
		if err := m.before(r, args); err != nil {
			return reflect.Value{}, err
		}
	}

	invoke := function.Call
	if function.Type().IsVariadic() {
		invoke = function.CallSlice
	}
	results := invoke(withoutScopes(args))
	if len(results) > 1 && !results[1].IsNil() {
		return reflect.Value{}, results[1].Interface().(error)
	}
	made, err := measure(results[0])
	if err != nil {
		return reflect.Value{}, err
	}
	return results[0], r.reserve(made.bytes)
}

// withoutScopes gives each scope among args the type that Sprig takes for a dictionary.
func withoutScopes(args []reflect.Value) []reflect.Value {
	for i, arg := range args {
		if arg.Kind() == reflect.Interface && arg.IsNil() {
			continue
		}
		switch given := arg.Interface().(type) {
		case scope:
			args[i] = reflect.ValueOf(given.dictionary())
		case []any:
			list := make([]any, len(given))
			for j, item := range given {
				list[j] = item
				if parts, isScope := item.(scope); isScope {
					list[j] = parts.dictionary()
				}
			}
			args[i] = reflect.ValueOf(list)
		}
	}
	return args
}

func (s scope) dictionary() dictionary {
	converted := make(dictionary, len(s))
	for name, content := range s {
		converted[name] = content
		if parts, isScope := content.(scope); isScope {
			converted[name] = parts.dictionary()
		}
	}
	return converted
}

// The functions below charge before a call whose result, or whose work, can be far larger than its arguments.

// chargeForEachPair is for a function that can compare each element or byte of its arguments with each other one.
func chargeForEachPair(r *run, args []reflect.Value) error {
	given, err := measure(args...)
	if err != nil {
		return err
	}
	if args[0].Kind() == reflect.String {
		return r.charge(args[0].Len() * given.bytes)
	}
	return r.charge(given.elements * given.bytes / 2)
}

func chargeForReplace(r *run, args []reflect.Value) error {
	old, replacement, text := args[0].String(), args[1].String(), args[2].String()
	return r.spend(strings.Count(text, old) * len(replacement))
}

func chargeForRepeat(r *run, args []reflect.Value) error {
	return r.spend(countIn(args[0]) * args[1].Len())
}

func chargeForIndent(r *run, args []reflect.Value) error {
	lines := strings.Count(args[1].String(), "\n") + 1
	return r.spend(countIn(args[0]) * lines)
}

// countIn returns a count that a template has given, within a range in which products do not overflow.
func countIn(arg reflect.Value) int { return int(min(max(arg.Int(), 0), maxString+1)) }

func chargeForSplit(r *run, args []reflect.Value) error {
	separator, text := args[0].String(), args[1].String()
	return r.spend(strings.Count(text, separator) * elementSize)
}

func chargeForJoin(r *run, args []reflect.Value) error {
	list, err := measure(args[1])
	if err != nil {
		return err
	}
	return r.spend(list.elements * args[0].Len())
}
