package plan_test

import (
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/rotation"
	"keyward.dev/keyward/internal/produce/source/objectkey"
	"keyward.dev/keyward/internal/produce/value"
	"keyward.dev/keyward/internal/store/pool"
)

const day = 24 * time.Hour

// option is one part of an owner's spec.
type option func(*plan.Recipe)

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func setText(recipe *plan.Recipe, key string, text render.Text) {
	if recipe.Template == nil {
		recipe.Template = render.Template{}
	}
	recipe.Template[key] = text
}

// withValue adds a value. A value of one part is published under its name, and any other as NAME.part.
func withValue(v plan.Value) option {
	return func(recipe *plan.Recipe) {
		recipe.Values = append(recipe.Values, v)
		for _, part := range v.Parts() {
			key := v.Name() + "." + part
			if part == value.Whole {
				key = v.Name()
			}
			setText(recipe, key, render.Part(v.Name(), part))
		}
	}
}

func withKey(key, source string) option {
	text := must(render.Parse(map[string]string{key: source}))[key]
	return func(recipe *plan.Recipe) { setText(recipe, key, text) }
}

func withType(secretType corev1.SecretType) option {
	return func(recipe *plan.Recipe) { recipe.Type = secretType }
}

func adopting(recipe *plan.Recipe)     { recipe.Policy.Adopt = true }
func retained(recipe *plan.Recipe)     { recipe.Policy.Retain = true }
func regenerating(recipe *plan.Recipe) { recipe.Policy.RegenerateLost = true }
func invalid(recipe *plan.Recipe)      { recipe.Invalid = problem.Stall(problem.InvalidSpec, "it is wrong") }

func generated(name string, generator value.Generator) option {
	return withValue(&plan.Generated{Named: plan.Named(name), Generator: generator})
}

var (
	password      = generated("password", value.UUID{})
	otherPassword = generated("password", must(value.NewBytes(16, "hex")))
	pin           = generated("pin", value.UUID{})
	url           = withKey("url", "db://{{ .password }}")
	previous      = withKey("old", `{{ previous "password" }}`)
	brokenKey     = withKey("url", "{{ .missing }}")
	input         = withValue(objectkey.Value{Named: "user", Object: inputRef, Key: "user"})
	ecdsa         = must(value.NewKeySpec(value.ECDSA, 256))
)

func rotating(rules plan.Rotation) option {
	return withValue(&plan.Generated{Named: "password", Generator: value.UUID{}, Rotation: rules})
}

var (
	daily          = rotating(plan.Rotation{Schedule: rotation.Every(day), KeepPrevious: time.Hour})
	untilRolledOut = rotating(plan.Rotation{KeepPrevious: day, UntilRolledOut: true, Grace: time.Minute})
)

// app is the remote secret that the tests read.
var app = pool.RemoteSecret{Store: pool.Store{Name: "vault"}, Key: "app"}

var (
	pulled         = withValue(&plan.Pulled{Named: "pulled", Pull: plan.Pull{Remote: app}})
	pulledProperty = withValue(&plan.Pulled{Named: "pulled", Pull: plan.Pull{Remote: app, Property: "user"}})
	pulledAsKeys   = withValue(&plan.Pulled{Named: "pulled", Pull: plan.Pull{Remote: app, All: true}, AsKeys: true})
	sharedPassword = withValue(&plan.Generated{Named: "password", Generator: value.UUID{}, Shared: &plan.Pull{Remote: app}})
	sharedKey      = withValue(&plan.Generated{Named: "key", Generator: value.KeyPair{Key: ecdsa, Format: value.PKCS8}, Shared: &plan.Pull{Remote: app}})
)

var (
	caCertificate   = value.Certificate{Subject: pkix.Name{CommonName: "ca"}, IsCA: true, Duration: 3650 * day, Key: ecdsa, KeyFormat: value.PKCS8}
	leafCertificate = value.Certificate{
		DNSNames: []string{"db.example.test"}, Usages: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, Duration: 90 * day, Key: ecdsa, KeyFormat: value.PKCS8,
	}

	ca          = generated("ca", caCertificate)
	leaf        = withValue(&plan.Generated{Named: "leaf", Generator: leafCertificate, IssuerValue: "ca"})
	leafOfInput = withValue(&plan.Generated{Named: "leaf", Generator: leafCertificate, IssuerSecret: &inputRef})
	bundle      = withKey("bundle", "{{ .leaf.bundle }}")
)

// putIssuer gives the input a new CA.
func (s *scene) putIssuer(life time.Duration) {
	certificate := caCertificate
	certificate.Duration = life
	parts := must(certificate.Generate(value.Env{Now: s.now, NewKey: value.KeySpec.Generate}))
	s.edit(inputRef, func(object *kube.Object) {
		object.Data = sensitive.Data{"tls.crt": parts[value.PartCertificate], "tls.key": parts[value.PartPrivateKey]}
	})
}

// fixedComposer gives the same result each time.
type fixedComposer struct {
	composition plan.Composition
	err         error
}

func (c fixedComposer) Compose(context.Context, func(kube.Ref)) (plan.Composition, error) {
	return c.composition, c.err
}

func composed(composition plan.Composition, err error) option {
	return func(recipe *plan.Recipe) { recipe.Composer = fixedComposer{composition, err} }
}
