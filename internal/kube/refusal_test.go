package kube

import (
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
)

func TestARefusalKeepsTheAPIServersOwnWords(t *testing.T) {
	values := sensitive.Data{"config": sensitive.FromString("denied forbidden quota request webhook secrets hunter")}
	for text, want := range map[string]string{
		`admission webhook "k8s.example.test" denied the request: hunter is weak`:                                                         `admission webhook "k8s.example.test" denied the request: [redacted] is weak`,
		`secrets "db" is forbidden: ValidatingAdmissionPolicy 'p1' with binding 'b1' denied request: no hunter`:                           `secrets "db" is forbidden: ValidatingAdmissionPolicy 'p1' with binding 'b1' denied request: no [redacted]`,
		`secrets "db" is forbidden: exceeded quota: q1, requested: secrets=1, used: secrets=2, limited: secrets=2`:                        "",
		`secrets is forbidden: User "system:serviceaccount:a:b" cannot create resource "secrets" in API group "" in the namespace "shop"`: "",
	} {
		if want == "" {
			want = text
		}
		if got := refusalText(SecretRef("shop", "db"), text, values); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
