package native

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/source/objectkey"
	"keyward.dev/keyward/internal/produce/source/token"
	"keyward.dev/keyward/internal/produce/value"
)

const (
	defaultSymbols = "!#%+-.:=?@^_~"
	// minTokenLife is the least that the API server grants.
	minTokenLife = 10 * time.Minute
)

// sourceOf is where the sources of values are registered. Each has one case.
func sourceOf(spec valueSpec) (plan.Value, error) {
	switch {
	case spec.Password != nil:
		return spec.generated(passwordOf(spec.Password))
	case spec.Bytes != nil:
		return spec.generated(value.NewBytes(int(spec.Bytes.Length), spec.Bytes.Encoding))
	case spec.UUID != nil:
		return spec.generated(value.UUID{}, nil)
	case spec.Key != nil:
		key, err := keyOf(*spec.Key, value.ECDSA)
		return spec.generated(value.KeyPair{Key: key, Format: value.PKCS8}, err)
	case spec.SSHKey != nil:
		key, err := keyOf(spec.SSHKey.PrivateKey, value.Ed25519)
		return spec.generated(value.KeyPair{Key: key, Format: value.OpenSSH, SSH: true, Comment: spec.SSHKey.Comment}, err)
	case spec.Certificate != nil:
		return spec.certificate()
	case spec.ServiceAccountToken != nil:
		return spec.token()
	case spec.Store != nil:
		return spec.pulled()
	case spec.RegistryLogin != nil:
		return spec.registryLogin()
	case spec.GitHubToken != nil:
		return spec.githubToken()
	case spec.VaultLease != nil:
		return spec.vaultLease()
	case spec.Account != nil:
		return spec.account()
	case spec.SecretKeyRef != nil:
		return spec.objectKey(kube.Secret, spec.SecretKeyRef), nil
	case spec.ConfigMapKeyRef != nil:
		return spec.objectKey(kube.ConfigMap, spec.ConfigMapKeyRef), nil
	}
	return nil, errors.New("it has no source that this release knows")
}

func (s valueSpec) generated(generator value.Generator, err error) (plan.Value, error) {
	return &plan.Generated{Named: plan.Named(s.name), Generator: generator}, err
}

func (s valueSpec) certificate() (plan.Value, error) {
	generator, err := certificateOf(s.Certificate)
	v := &plan.Generated{Named: plan.Named(s.name), Generator: generator}
	switch issuer := s.Certificate.Issuer; {
	case issuer == nil:
	case issuer.SecretRef != nil:
		v.IssuerSecret = new(kube.SecretRef(issuerNamespace(issuer, s.namespace), string(issuer.SecretRef.Name)))
	default:
		v.IssuerValue = string(issuer.Value)
	}
	return v, err
}

func (s valueSpec) token() (plan.Value, error) {
	spec := s.ServiceAccountToken
	life, err := durationOf("duration", spec.Duration)
	if err != nil {
		return nil, err
	}
	if life < minTokenLife {
		return nil, fmt.Errorf("duration is %s; a token lasts at least 10m", spec.Duration)
	}
	account := kube.Ref{Kind: kube.ServiceAccount, Namespace: s.namespace, Name: string(spec.Name)}
	return token.New(s.name, token.Spec{Account: account, Audiences: spec.Audiences, Lifetime: life}), nil
}

func (s valueSpec) objectKey(kind kube.Kind, ref *v1alpha1.KeyRef) plan.Value {
	object := kube.Ref{Kind: kind, Namespace: s.namespace, Name: string(ref.Name)}
	return objectkey.Value{Named: plan.Named(s.name), Object: object, Key: string(ref.Key)}
}

func passwordOf(spec *v1alpha1.Password) (value.Generator, error) {
	characters := map[v1alpha1.CharacterClass]string{
		"lowercase": value.Lowercase, "uppercase": value.Uppercase, "digits": value.Digits, "symbols": cmp.Or(spec.Symbols, defaultSymbols),
	}
	var classes []value.Class
	for _, class := range spec.Classes {
		classes = append(classes, value.Class{Name: "the class " + string(class), Characters: characters[class]})
	}
	if len(classes) == 0 {
		classes = []value.Class{{Name: "the letters and digits", Characters: value.Alphanumeric}}
	}
	return value.NewClassedPassword(int(spec.Length), spec.Exclude, classes...)
}

func keyOf(spec v1alpha1.PrivateKey, fallback value.Algorithm) (value.KeySpec, error) {
	return value.NewKeySpec(cmp.Or(value.Algorithm(spec.Algorithm), fallback), int(spec.Size))
}
