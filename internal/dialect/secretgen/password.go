package secretgen

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"keyward.dev/keyward/api/compat/secretgen/generator"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/value"
)

// The CRD has these defaults too, but they do not reach an object with no spec.
const (
	defaultPasswordLength = 40
	defaultSymbols        = "!@#$%&*;.:"
)

var passwords = generatorKind[generator.Password, *generator.Password]{
	kind:        "Password",
	defaultType: corev1.SecretTypeBasicAuth,
	defaultData: map[string]string{corev1.BasicAuthPasswordKey: "$(value)"},
	variables:   map[string]string{"value": value.Whole},
	read: func(password *generator.Password) (*generator.SecretTemplate, *plan.Generated, error) {
		g, err := passwordGenerator(password.Spec)
		return password.Spec.SecretTemplate, &plan.Generated{Generator: g}, err
	},
}

func passwordGenerator(spec generator.PasswordSpec) (value.Generator, error) {
	if spec.Length < 0 {
		return nil, fmt.Errorf("length is %d; it cannot be negative", spec.Length)
	}
	draws := []value.Draw{
		{Name: "digits", Count: spec.Digits, From: value.Digits},
		{Name: "uppercaseLetters", Count: spec.UppercaseLetters, From: value.Uppercase},
		{Name: "lowercaseLetters", Count: spec.LowercaseLetters, From: value.Lowercase},
		{Name: "symbols", Count: spec.Symbols, From: ptr.Deref(spec.SymbolCharSet, defaultSymbols)},
	}
	rest := cmp.Or(spec.Length, defaultPasswordLength)
	for _, draw := range draws {
		rest -= min(max(draw.Count, 0), rest)
	}
	return value.NewPassword(append(draws, value.Draw{Name: "length", Count: rest, From: value.Alphanumeric})...)
}
