package tokens

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

func TestATokenBelongsToOneInstanceOfItsAccount(t *testing.T) {
	account := &kube.Meta{UID: "present"}
	for name, test := range map[string]struct {
		account, uid, token string
		isFor, isFilled     bool
	}{
		"empty":              {account: "robot", isFor: true},
		"filled":             {account: "robot", uid: "present", token: "t", isFor: true, isFilled: true},
		"of a namesake":      {account: "robot", uid: "former", token: "t"},
		"of another account": {account: "other"},
		"of no valid name":   {account: "../robot"},
	} {
		secret := &kube.Object{
			Meta: kube.Meta{Ref: kube.SecretRef("shop", "db"), Annotations: map[string]string{corev1.ServiceAccountNameKey: test.account, corev1.ServiceAccountUIDKey: test.uid}},
			Type: corev1.SecretTypeServiceAccountToken, Data: sensitive.Data{corev1.ServiceAccountTokenKey: sensitive.FromString(test.token)},
		}
		if isFor, isFilled := IsFor(secret.Digest(), "robot", account), IsFilled(secret.Digest(), account); isFor != test.isFor || isFilled != test.isFilled {
			t.Errorf("%s: got %t and %t", name, isFor, isFilled)
		}
	}
}

func TestOnlyItsOwnerGetsACollectedToken(t *testing.T) {
	var collected Collected
	minted := kube.Ref{Kind: kube.Secret, Namespace: "shop", Name: "db", Member: "edge"}
	token := Token{Owner: owned.Owner{Name: "ours"}, To: []kube.Ref{kube.SecretRef("data", "db-edge")}, Content: ContentOf(sensitive.FromString("t"))}
	if got := fmt.Sprint(collected.Set(minted, token), collected.Set(minted, token)); got != "[Secret data/db-edge] []" {
		t.Errorf("setting it twice affects %s", got)
	}
	if collected.For(token.Owner, minted).Content == nil || collected.For(owned.Owner{Name: "theirs"}, minted).Content != nil {
		t.Error("the wrong owner gets it")
	}
	if affected := collected.Forget("edge"); len(affected) != 1 || collected.For(token.Owner, minted).Problem == nil {
		t.Errorf("it outlasts its member, which affects %v", affected)
	}
}
