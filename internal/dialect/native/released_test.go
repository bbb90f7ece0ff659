package native

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/value"
	"keyward.dev/keyward/test/released"
)

// releasedOwner is a ManagedSecret as a release left it, with today's reading of its spec and ledger.
type releasedOwner struct {
	*v1alpha1.ManagedSecret
	recipe *produce.Recipe
	ledger *ledger.Ledger
	hub    released.Objects
}

func eachReleasedOwner(t *testing.T, test func(*testing.T, releasedOwner)) {
	released.Each(t, func(t *testing.T, release released.Release) {
		hub := release.Stored(t).Hub
		for _, object := range hub.OfKind(t, "ManagedSecret") {
			owner := releasedOwner{ManagedSecret: released.As[v1alpha1.ManagedSecret](t, object), hub: hub}
			owner.recipe, _ = recipeOf(owner.ManagedSecret, issuers{})
			if owner.recipe.Invalid != nil {
				t.Fatalf("%s: %v", owner.Name, owner.recipe.Invalid)
			}
			secret := hub.Get(t, "Secret", owner.Namespace, ledger.Ref(owner.recipe.Owner).Name)
			var err error
			owner.ledger, err = ledger.Decode(sensitive.FromBytes(released.DataOf(t, secret)))
			if err != nil {
				t.Fatalf("%s: %v", owner.Name, err)
			}
			test(t, owner)
		}
	})
}

// With other parameters, a value would be reported as out of date, and a certificate would be issued again.
func TestReleasedValuesHaveTodaysParameters(t *testing.T) {
	eachReleasedOwner(t, func(t *testing.T, owner releasedOwner) {
		for _, v := range owner.recipe.Generated() {
			if got, want := v.Parameters(), owner.ledger.Entries[v.Name()].Current.Parameters; got != want {
				t.Errorf("%s of %s: got %q, want %q", v.Name(), owner.Name, got, want)
			}
		}
	})
}

// The annotation is all that shows a loss after a restore, so it is read here without the status.
func TestReleasedOwnersRememberWhatTheyPublished(t *testing.T) {
	eachReleasedOwner(t, func(t *testing.T, owner releasedOwner) {
		owner.Status = v1alpha1.ManagedSecretStatus{}
		past := pastOf(owner.ManagedSecret)
		for _, v := range owner.recipe.Generated() {
			if !slices.Contains(past.Published, v.Name()) {
				t.Errorf("%s does not remember %s, but %q", owner.Name, v.Name(), past.Published)
			}
		}
		if written := owner.Annotations["keyward.dev/answered"]; written != "" {
			rewritten, err := json.Marshal(dialect.Answers(owner.ManagedSecret))
			if err != nil {
				t.Fatal(err)
			}
			released.CheckWhole(t, "the answers of "+owner.Name, []byte(written), rewritten)
		}
	})
}

// With another fingerprint, no value would be read back out of a Secret whose ledger is lost.
func TestReleasedTemplatesHaveTodaysFingerprint(t *testing.T) {
	eachReleasedOwner(t, func(t *testing.T, owner releasedOwner) {
		secret := owner.hub.Find("Secret", owner.Namespace, owner.Name)
		if secret == nil {
			return // The release died while it replaced this one.
		}
		mark := released.Leaves(t, []byte(secret.GetAnnotations()["keyward.dev/produced"]))
		recorded, _ := mark[".shape"].(string)
		if got := owner.recipe.Template.Fingerprint(); recorded == "" || !strings.HasPrefix(got, recorded) {
			t.Errorf("%s: got %s, want it to begin with %q", owner.Name, got, recorded)
		}
	})
}

// Under another name in the ledger, each hash and key store would be made again, and its workloads restarted.
func TestReleasedSaltedResultsKeepTheirBytes(t *testing.T) {
	checked := 0
	eachReleasedOwner(t, func(t *testing.T, owner releasedOwner) {
		if len(owner.ledger.Salted) == 0 {
			return
		}
		values := render.Values{}
		for name, spec := range owner.Spec.Values {
			if input := spec.ConfigMapKeyRef; input != nil {
				data := released.DataOf(t, owner.hub.Get(t, "ConfigMap", owner.Namespace, string(input.Name)))
				values[name] = value.Of(sensitive.New(data[string(input.Key)]))
			} else {
				values[name] = owner.ledger.Entries[name].Current.Parts
			}
		}
		// No ledger stores a bundle. That of a root which was never rotated is its own certificate.
		if root := values["ca"]; root != nil {
			root[value.PartBundle] = root[value.PartCertificate]
		}
		got, err := owner.recipe.Template.Render(values, &render.Salts{Key: owner.ledger.Key, Known: owner.ledger.Salted})
		want := sensitive.FromBytes(released.DataOf(t, owner.hub.Get(t, "Secret", owner.Namespace, owner.Name)))
		if err != nil || !got.Equal(want) {
			t.Errorf("%s is rendered with other bytes; %v", owner.Name, err)
		}
		checked++
	})
	if checked == 0 {
		t.Error("the golden files have no salted result")
	}
}
