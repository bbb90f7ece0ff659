package produce_test

import (
	"context"
	"time"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/rotation"
	"keyward.dev/keyward/internal/produce/source/objectkey"
	"keyward.dev/keyward/internal/produce/source/token"
	"keyward.dev/keyward/internal/produce/value"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

// option is one part of an owner's spec.
type option func(*produce.Recipe)

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// withValue adds a value, and publishes one of its parts under its name.
func withValue(part string, v plan.Value) option {
	return func(recipe *produce.Recipe) {
		recipe.Values = append(recipe.Values, v)
		if recipe.Template == nil {
			recipe.Template = render.Template{}
		}
		recipe.Template[v.Name()] = render.Part(v.Name(), part)
	}
}

// withKey adds a key to the template. It comes after a value.
func withKey(key, text string) option {
	return func(recipe *produce.Recipe) {
		recipe.Template[key] = must(render.Parse(map[string]string{key: text}))[key]
	}
}

func adopting(recipe *produce.Recipe)     { recipe.Policy.Adopt = true }
func retained(recipe *produce.Recipe)     { recipe.Policy.Retain = true }
func regenerating(recipe *produce.Recipe) { recipe.Policy.RegenerateLost = true }

func (w *world) remote(key string) pool.RemoteSecret {
	connect := func(context.Context) (store.Client, error) { return w.vault, nil }
	return pool.RemoteSecret{Store: pool.Store{Name: "vault"}, Key: key, Connect: connect, Setup: "1"}
}

var password = withValue(value.Whole, &plan.Generated{Named: "password", Generator: value.UUID{}})

// rotating is a password that changes every day, and whose former version stays for an hour at most.
func rotating(untilRolledOut bool) option {
	return withValue(value.Whole, &plan.Generated{
		Named: "password", Generator: value.UUID{},
		Rotation: plan.Rotation{Schedule: rotation.Every(24 * time.Hour), KeepPrevious: time.Hour, UntilRolledOut: untilRolledOut},
	})
}

var rsaKey = withValue(value.PartPrivateKey, &plan.Generated{Named: "key", Generator: value.KeyPair{Key: must(value.NewKeySpec(value.RSA, 2048))}})

// input is the key user of the Secret at path.
func input(path string) option {
	return withValue(value.Whole, objectkey.Value{Named: "user", Object: refOf(path), Key: "user"})
}

var accountToken = withValue(value.Whole, token.New("token", token.Spec{
	Account: kube.Ref{Kind: kube.ServiceAccount, Namespace: "shop", Name: "robot"}, Lifetime: time.Hour,
}))

func (w *world) pulled(key string) option {
	return withValue(value.Whole, &plan.Pulled{Named: "pulled", Pull: plan.Pull{Remote: w.remote(key), Interval: time.Hour}})
}

// shared is a password that all clusters keep in one remote secret.
func (w *world) shared(key string) option {
	return withValue(value.Whole, &plan.Generated{Named: "password", Generator: value.UUID{}, Shared: &plan.Pull{Remote: w.remote(key), Interval: time.Hour}})
}
