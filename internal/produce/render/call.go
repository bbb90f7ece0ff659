package render

import (
	"errors"
	"reflect"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
)

// Function is a function of a Language. Each call is charged for the size of its arguments and
// of its result. One that can cost far more takes a *Call as its first parameter, and charges for that itself.
type Function struct {
	// Do returns one result, or a result and an error.
	Do any
	// Failure is shown in place of an error that Errorf has not made.
	Failure string
	// IsLossless says that each text in the result is an argument, whole or reversibly encoded.
	// Otherwise two values can give one result, and neither can be read back from it.
	IsLossless bool
	// IsRandom says that Do calls Call.Random.
	IsRandom bool

	// before, unless nil, charges for a function that knows nothing of our limits.
	before func(*run, []reflect.Value) error
	reach  reach
	// changesNested says that it can change a dictionary inside an argument, such as the dot.
	changesNested bool
	readsClock    bool
}

// reach is how much of its arguments a function reads. Charging each for all of them
// would refuse everyday loops, such as one that sets each key of a dictionary.
type reach int

const (
	// readsAll may read or print everything in its arguments.
	readsAll reach = iota
	// copiesItems moves the items of lists and dictionaries, and never looks into one.
	copiesItems
	// takesItem finds or replaces one item, and makes nothing new.
	takesItem
)

// Call is one call of a Function.
type Call struct {
	*Session
	name string
	args []reflect.Value
}

// bind returns a function as a template calls it, with each call charged to the session.
func (s *Session) bind(name string, f Function) any {
	signature := reflect.TypeOf(f.Do)
	parameters := slices.Collect(signature.Ins())
	if takesCall(signature) {
		parameters = parameters[1:]
	}
	resultType := signature.Out(0)
	withError := reflect.FuncOf(parameters, []reflect.Type{resultType, reflect.TypeFor[error]()}, signature.IsVariadic())

	return reflect.MakeFunc(withError, func(args []reflect.Value) []reflect.Value {
		call := &Call{Session: s, name: name, args: args}
		result, err := call.perform(f)
		if err != nil {
			result = reflect.Zero(resultType)
		}
		return []reflect.Value{result, reflect.ValueOf(&err).Elem()}
	}).Interface()
}

func takesCall(signature reflect.Type) bool {
	return signature.NumIn() > 0 && signature.In(0) == reflect.TypeFor[*Call]()
}

func (c *Call) perform(f Function) (reflect.Value, error) {
	if err := c.admit(f); err != nil {
		return reflect.Value{}, err
	}
	result, err := c.invoke(f)
	if err != nil {
		return reflect.Value{}, withFailure(err, f.Failure)
	}
	switch f.reach {
	case takesItem:
		return result, nil
	case copiesItems:
		return result, c.run.reserve(itemsIn(result) * elementSize)
	}
	made, err := measure(result)
	if err != nil {
		return reflect.Value{}, err
	}
	return result, c.run.reserve(made.bytes)
}

// admit charges for a call before it is made.
func (c *Call) admit(f Function) error {
	given, err := c.sizeOfArguments(f)
	if err != nil {
		return err
	}
	if err := c.run.charge(given); err != nil {
		return err
	}
	// While values are read back, a random result is a blank that matches any text.
	hidesArguments := f.reach == readsAll && !f.IsLossless && !f.IsRandom
	if hidesArguments && c.run.hasMarker != nil && hasText(c.args, c.run.hasMarker) {
		return errCannotReadBack
	}
	if f.before != nil {
		return f.before(c.run, c.args)
	}
	return nil
}

func (c *Call) sizeOfArguments(f Function) (int, error) {
	if f.reach == readsAll {
		given, err := measure(c.args...)
		return given.bytes, err
	}
	size := 0
	for _, arg := range spread(c.args, reflect.TypeOf(f.Do).IsVariadic()) {
		if arg.Kind() == reflect.String {
			size += arg.Len()
		}
		if f.reach == copiesItems {
			size += itemsIn(arg) * elementSize
		}
	}
	// The result can have all of those items.
	if f.reach == copiesItems && size > maxString {
		return 0, errTooLarge
	}
	return size, nil
}

// spread returns the arguments as the template has written them. Those of a variadic function arrive as one list.
func spread(args []reflect.Value, isVariadic bool) (all []reflect.Value) {
	for i, arg := range args {
		if !isVariadic || i < len(args)-1 {
			all = append(all, concrete(arg))
			continue
		}
		for _, item := range arg.Seq2() {
			all = append(all, concrete(item))
		}
	}
	return all
}

func concrete(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Interface {
		return v.Elem()
	}
	return v
}

func itemsIn(v reflect.Value) int {
	if v = concrete(v); v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
		return v.Len()
	}
	return 0
}

var errPanicked = errors.New("the function has panicked")

func (c *Call) invoke(f Function) (result reflect.Value, err error) {
	// Many of Sprig's functions report a bad argument by a panic, which may quote it.
	defer func() {
		if recover() != nil {
			err = errPanicked
		}
	}()
	function, args := reflect.ValueOf(f.Do), c.args
	if takesCall(function.Type()) {
		args = append([]reflect.Value{reflect.ValueOf(c)}, args...)
	}
	call := function.Call
	if function.Type().IsVariadic() {
		call = function.CallSlice
	}
	results := call(args)
	if len(results) > 1 && !results[1].IsNil() {
		return reflect.Value{}, results[1].Interface().(error)
	}
	return results[0], nil
}

func withFailure(err error, failure string) error {
	if _, isSafe := errors.AsType[safeError](err); isSafe || problem.Is(err, problem.TooLarge) {
		return err
	}
	if failure == "" {
		return safeError("its arguments are of the wrong kind or out of range")
	}
	return safeError(failure)
}

// ChargeForPEM comes before a text's blocks are decoded and parsed.
func (c *Call) ChargeForPEM(text string) error {
	if err := c.ChargeForDER(len(text)); err != nil {
		return err
	}
	return c.run.chargeForBlocks(text)
}

// ChargeForDER comes before that many bytes of certificates and keys are parsed.
func (c *Call) ChargeForDER(size int) error { return c.run.charge(keyStoreWeight * size) }

// IsReadingBack says that the arguments may be markers that stand for values, and that Random makes nothing.
func (c *Call) IsReadingBack() bool { return c.run.salts.blank != "" }

// ChargeForDocument comes before the function's arguments are written as JSON or YAML.
func (c *Call) ChargeForDocument() error {
	if err := chargeForEncoding(c.run, c.args); err != nil {
		return err
	}
	if hasText(c.args, isBinary) {
		c.Warn(c.name + " was given bytes that are not UTF-8 text, and has replaced them; encode them first, as with b64enc")
	}
	given, err := measure(c.args...)
	if err != nil {
		return err
	}
	return c.run.chargeElements(given.elements)
}

// ChargeForJSON comes before a text is parsed as JSON.
func (c *Call) ChargeForJSON(text string) error {
	return chargeForJSON(c.run, []reflect.Value{reflect.ValueOf(text)})
}
