package native

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/rotation"
	"keyward.dev/keyward/internal/produce/value"
)

const (
	defaultSymbols                      = "!#%+-.:=?@^_~"
	defaultRefresh    v1alpha1.Duration = "5m"
	defaultGrace      v1alpha1.Duration = "5m"
	defaultMaxOverlap v1alpha1.Duration = "7d"
	// The API server grants no less.
	minTokenLife = 10 * time.Minute
)

// valuesOf returns the values by name, except that each comes after its issuer.
func valuesOf(namespace string, specs map[string]v1alpha1.Value) (values []produce.Value, err error) {
	done := sets.New[string]()
	var add func(name string, depth int) error
	add = func(name string, depth int) error {
		if done.Has(name) {
			return nil
		}
		v, err := valueOf(namespace, name, specs[name])
		ca := specs[v.IssuerValue].Certificate
		switch {
		case err != nil:
			return problem.Stall(problem.InvalidSpec, "value %s: %v", name, err)
		case v.IssuerValue == "":
		case ca == nil || !ca.IsCA:
			return problem.Stall(problem.InvalidSpec, "value %s: its issuer %s is not a certificate of this object that has isCA", name, v.IssuerValue)
		case depth > len(specs):
			return problem.Stall(problem.InvalidSpec, "value %s: it is among its own issuers", name)
		default:
			if err := add(v.IssuerValue, depth+1); err != nil {
				return err
			}
		}
		values = append(values, v)
		done.Insert(name)
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		if err := add(name, 0); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func valueOf(namespace, name string, spec v1alpha1.Value) (v produce.Value, err error) {
	v.Name = name
	switch {
	case spec.Password != nil:
		v.Generator, err = passwordOf(spec.Password)
	case spec.Bytes != nil:
		v.Generator, err = value.NewBytes(int(spec.Bytes.Length), spec.Bytes.Encoding)
	case spec.UUID != nil:
		v.Generator = value.UUID{}
	case spec.Key != nil:
		pair := value.KeyPair{Format: value.PKCS8}
		pair.Key, err = keyOf(*spec.Key, value.ECDSA)
		v.Generator = pair
	case spec.SSHKey != nil:
		pair := value.KeyPair{Format: value.OpenSSH, SSH: true, Comment: spec.SSHKey.Comment}
		pair.Key, err = keyOf(spec.SSHKey.PrivateKey, value.Ed25519)
		v.Generator = pair
	case spec.Certificate != nil:
		v.Generator, err = certificateOf(spec.Certificate)
		if issuer := spec.Certificate.Issuer; issuer != nil && issuer.SecretRef != nil {
			v.IssuerSecret = new(kube.SecretRef(namespace, string(issuer.SecretRef.Name)))
		} else if issuer != nil {
			v.IssuerValue = string(issuer.Value)
		}
	case spec.ServiceAccountToken != nil:
		v.Generator, err = tokenOf(spec.ServiceAccountToken)
		v.Account = &kube.Ref{Kind: kube.ServiceAccount, Namespace: namespace, Name: string(spec.ServiceAccountToken.Name)}
	case spec.Store != nil:
		v.Pull = &produce.Pull{Version: spec.Store.Version, Property: spec.Store.Property, All: spec.Store.AllProperties}
		v.Pull.Interval, err = durationOf("refreshInterval", cmp.Or(spec.Store.RefreshInterval, defaultRefresh))
	case spec.SecretKeyRef != nil:
		v.Input = inputOf(kube.Secret, namespace, spec.SecretKeyRef)
	case spec.ConfigMapKeyRef != nil:
		v.Input = inputOf(kube.ConfigMap, namespace, spec.ConfigMapKeyRef)
	default:
		err = errors.New("it has no source that this release knows")
	}
	if err == nil && spec.Home != nil {
		v.Pull = &produce.Pull{}
		v.Pull.Interval, err = durationOf("refreshInterval", cmp.Or(spec.Home.RefreshInterval, defaultRefresh))
	}
	if err == nil && spec.Rotate != nil {
		err = setRotation(&v, spec.Rotate)
	}
	return v, err
}

// storeKeyOf is for a value that has a store or a home.
func storeKeyOf(spec v1alpha1.Value) v1alpha1.StoreKey {
	if spec.Home != nil {
		return spec.Home.StoreKey
	}
	return spec.Store.StoreKey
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

func tokenOf(spec *v1alpha1.ServiceAccountToken) (value.Generator, error) {
	life, err := durationOf("duration", spec.Duration)
	if err == nil && life < minTokenLife {
		err = fmt.Errorf("duration is %s; a token lasts at least 10m", spec.Duration)
	}
	return value.Token{Audiences: spec.Audiences, Lifetime: life}, err
}

func inputOf(kind kube.Kind, namespace string, ref *v1alpha1.KeyRef) *produce.Input {
	return &produce.Input{Ref: kube.Ref{Kind: kind, Namespace: namespace, Name: string(ref.Name)}, Key: string(ref.Key)}
}

func setRotation(v *produce.Value, spec *v1alpha1.Rotation) (err error) {
	if keep := spec.KeepPrevious; keep != nil && keep.Until == "" {
		v.KeepPrevious, err = durationOf("keepPrevious.for", keep.For)
	} else if keep != nil {
		v.UntilRolledOut = true
		if v.KeepPrevious, err = durationOf("keepPrevious.max", cmp.Or(keep.Max, defaultMaxOverlap)); err == nil && keep.Grace != "0s" {
			v.Grace, err = durationOf("keepPrevious.grace", cmp.Or(keep.Grace, defaultGrace))
		}
	}
	if err != nil {
		return err
	}
	if spec.Schedule != "" {
		v.Schedule, err = rotation.ParseCron(spec.Schedule, spec.TimeZone)
		return err
	}
	every, err := durationOf("every", spec.Every)
	if every > 0 {
		v.Schedule = rotation.Every(every)
	}
	return err
}

func durationOf(field string, text v1alpha1.Duration) (time.Duration, error) {
	duration, err := rotation.ParseDuration(string(text))
	if err != nil {
		return 0, fmt.Errorf("%s: %w", field, err)
	}
	return duration, nil
}
