package produce

import (
	"crypto"
	"errors"
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/problem"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/rotation"
	"keyward.dev/keyward/internal/produce/value"
)

// All the slots are taken, as by other owners' keys. A pass must come back at
// once with the Secret's repair, and do the rotation once it has its key.
func TestASlowKeyDelaysNoRepair(t *testing.T) {
	spec, err := value.NewKeySpec(value.RSA, 2048)
	if err != nil {
		t.Fatal(err)
	}
	old := sensitive.Data{value.PartPrivateKey: sensitive.FromString("old"), value.PartPublicKey: sensitive.FromString("old")}
	book := ledger.New()
	book.Put("key", ledger.Version{Revision: 1, Parts: old})

	slots, done := make(chan struct{}, 1), make(chan struct{})
	slots <- struct{}{}
	var keys keyring
	compose := func() *draft {
		d := &draft{
			now: time.Now(), book: book, tenure: ours, output: &kube.Object{Data: sensitive.Data{"k": sensitive.FromString("damaged")}},
			recipe: &Recipe{
				Type: corev1.SecretTypeOpaque, Values: []Value{{Name: "key", Generator: value.KeyPair{Key: spec}}},
				Template: render.Template{"k": render.Part("key", value.PartPrivateKey)}, Requests: []rotation.Request{{Token: "now"}},
			},
			newKey: func(name string, spec value.KeySpec) (crypto.Signer, error) {
				return keys.take(keyName{name, spec}, slots, func() { close(done) })
			},
		}
		if err := d.compose(); err != nil {
			t.Fatal(err)
		}
		return d
	}

	if d := compose(); !d.data["k"].Equal(old[value.PartPrivateKey]) || len(d.book.Answers) > 0 || d.setback.Reason != problem.Progressing {
		t.Fatalf("while the key is pending: answers %v, setback %v", d.book.Answers, d.setback)
	}
	<-slots
	<-done
	if d := compose(); d.data["k"].Equal(old[value.PartPrivateKey]) || len(d.book.Answers) != 1 {
		t.Fatal("the rotation was not done with the key")
	}

	keys.spend()
	slots <- struct{}{}
	if _, err := keys.take(keyName{"key", spec}, slots, func() {}); !errors.Is(err, errKeyPending) {
		t.Error("a key that has been stored was handed out again")
	}
}
