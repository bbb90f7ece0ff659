package secretgen

import (
	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/compat/secretgen/generator"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/value"
)

var rsaKeys = generatorKind[generator.RSAKey, *generator.RSAKey]{
	kind:        "RSAKey",
	defaultType: corev1.SecretTypeOpaque,
	defaultData: map[string]string{"pub.pem": "$(publicKey)", "key.pem": "$(privateKey)"},
	variables:   map[string]string{"publicKey": value.PartPublicKey, "privateKey": value.PartPrivateKey},
	read: func(key *generator.RSAKey) (*generator.SecretTemplate, *plan.Generated, error) {
		spec, err := value.NewKeySpec(value.RSA, 2048)
		return key.Spec.SecretTemplate, &plan.Generated{Generator: value.KeyPair{Key: spec, Format: value.PKCS1}}, err
	},
}

var sshKeys = generatorKind[generator.SSHKey, *generator.SSHKey]{
	kind:        "SSHKey",
	defaultType: corev1.SecretTypeSSHAuth,
	defaultData: map[string]string{corev1.SSHAuthPrivateKey: "$(privateKey)", "ssh-authorizedkey": "$(authorizedKey)"},
	variables:   map[string]string{"authorizedKey": value.PartPublicKey, "privateKey": value.PartPrivateKey},
	read: func(key *generator.SSHKey) (*generator.SecretTemplate, *plan.Generated, error) {
		spec, err := value.NewKeySpec(value.RSA, 2048)
		return key.Spec.SecretTemplate, &plan.Generated{Generator: value.KeyPair{Key: spec, Format: value.PKCS1, SSH: true}}, err
	},
}
