package produce_test

import (
	"context"
	"time"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/rotation"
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
func withValue(name, part string, v produce.Value) option {
	return func(recipe *produce.Recipe) {
		recipe.Values = append(recipe.Values, v)
		if recipe.Template == nil {
			recipe.Template = render.Template{}
		}
		recipe.Template[name] = render.Part(name, part)
	}
}

// withKey adds a key to the template. It comes after a value.
func withKey(key, text string) option {
	return func(recipe *produce.Recipe) {
		recipe.Template[key] = must(render.Parse(map[string]string{key: text}))[key]
	}
}

func adopting(recipe *produce.Recipe)     { recipe.Policy.Existing = produce.Adopt }
func retained(recipe *produce.Recipe)     { recipe.Policy.Retain = true }
func regenerating(recipe *produce.Recipe) { recipe.Policy.RegenerateLost = true }

func (w *world) remote(key string) pool.RemoteSecret {
	connect := func(context.Context) (store.Client, error) { return w.vault, nil }
	return pool.RemoteSecret{Store: pool.Store{Name: "vault"}, Key: key, Connect: connect, Setup: "1"}
}

var password = withValue("password", value.Whole, produce.Value{Name: "password", Generator: value.UUID{}})

// rotating is a password that changes every day, and whose former version stays for an hour at most.
func rotating(untilRolledOut bool) option {
	return withValue("password", value.Whole, produce.Value{
		Name: "password", Generator: value.UUID{},
		Schedule: rotation.Every(24 * time.Hour), KeepPrevious: time.Hour, UntilRolledOut: untilRolledOut,
	})
}

var rsaKey = withValue("key", value.PartPrivateKey, produce.Value{Name: "key", Generator: value.KeyPair{Key: must(value.NewKeySpec(value.RSA, 2048))}})

// input is the key user of the Secret at path.
func input(path string) option {
	return withValue("user", value.Whole, produce.Value{Name: "user", Input: &produce.Input{Ref: refOf(path), Key: "user"}})
}

var accountToken = withValue("token", value.Whole, produce.Value{
	Name: "token", Generator: value.Token{Lifetime: time.Hour}, Account: &kube.Ref{Kind: kube.ServiceAccount, Namespace: "shop", Name: "robot"},
})

func (w *world) pulled(key string) option {
	return withValue("pulled", value.Whole, produce.Value{Name: "pulled", Pull: &produce.Pull{Remote: w.remote(key), Interval: time.Hour}})
}

// shared is a password that all clusters keep in one remote secret.
func (w *world) shared(key string) option {
	return withValue("password", value.Whole, produce.Value{Name: "password", Generator: value.UUID{}, Pull: &produce.Pull{Remote: w.remote(key), Interval: time.Hour}})
}
