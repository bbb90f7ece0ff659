package providers

import (
	"cmp"
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud"
	"keyward.dev/keyward/internal/cloud/hashicorp"
)

// VaultLogin translates all of a Vault provider but its path and version.
func (e *Environment) VaultLogin(spec *api.VaultProvider) (hashicorp.Server, hashicorp.Identity) {
	server := hashicorp.Server{
		Address: spec.Server, Namespace: withoutEmptySegments(spec.Namespace), Network: e.Network,
		CA: e.CA(spec.CABundle, spec.CAProvider), Headers: spec.Headers,
		ForwardsInconsistent: spec.ReadYourWrites && spec.ForwardInconsistent,
		ClientChain:          e.Key(withDefaultKey(spec.TLS.CertSecretRef, corev1.TLSCertKey)),
		ClientKey:            e.Key(withDefaultKey(spec.TLS.KeySecretRef, corev1.TLSPrivateKeyKey)),
	}
	if (spec.TLS.CertSecretRef == nil) != (spec.TLS.KeySecretRef == nil) {
		e.Refuse(invalidStore("tls needs both certSecretRef and keySecretRef"))
	}
	if spec.Auth == nil {
		return server, hashicorp.Identity{IsAnonymous: true}
	}
	if spec.Auth.Namespace != nil {
		server.LoginNamespace = new(withoutEmptySegments(*spec.Auth.Namespace))
	}
	identity := e.vaultIdentity(spec.Auth)
	identity.Pause = e.LoginPause
	return server, identity
}

// vaultIdentity takes the first method that is set.
func (e *Environment) vaultIdentity(auth *api.VaultAuth) hashicorp.Identity {
	e.RefuseMethods(auth.Unsupported)
	switch {
	case auth.TokenSecretRef != nil:
		return hashicorp.Identity{Token: e.Key(auth.TokenSecretRef)}
	case auth.AppRole != nil:
		return hashicorp.Identity{AppRole: e.vaultAppRole(auth.AppRole)}
	case auth.Kubernetes != nil:
		return e.vaultKubernetes(auth.Kubernetes)
	case auth.LDAP != nil:
		return e.vaultUser(auth.LDAP, "ldap")
	case auth.UserPass != nil:
		return e.vaultUser(auth.UserPass, "userpass")
	case auth.JWT != nil:
		return e.vaultJWT(auth.JWT)
	case auth.Cert != nil:
		return hashicorp.Identity{Certificate: &hashicorp.Certificate{
			Mount: loginMount(auth.Cert.Path, "cert"), Role: auth.Cert.VaultRole,
			Chain: e.Key(&auth.Cert.ClientCert), PrivateKey: e.Key(&auth.Cert.SecretRef),
		}}
	case auth.IAM != nil:
		return hashicorp.Identity{IAM: e.vaultIAM(auth.IAM)}
	case auth.GCP != nil:
		return hashicorp.Identity{FreshJWT: e.vaultGCP(auth.GCP)}
	}
	e.Refuse(invalidStore("auth names no login method; give it one"))
	return hashicorp.Identity{}
}

func loginMount(path, byDefault string) string { return cmp.Or(withoutEmptySegments(path), byDefault) }

func (e *Environment) vaultAppRole(login *api.VaultAppRole) *hashicorp.AppRole {
	role := &hashicorp.AppRole{Mount: loginMount(login.Path, "approle"), RoleID: login.RoleID, SecretID: e.Key(&login.SecretRef)}
	switch {
	case login.RoleID != "":
	case login.RoleRef != nil:
		role.RoleID = string(e.Key(login.RoleRef).Reveal())
	default:
		e.Refuse(invalidStore("auth.appRole needs roleId or roleRef"))
	}
	return role
}

func (e *Environment) vaultKubernetes(login *api.VaultKubernetesAuth) hashicorp.Identity {
	mount := loginMount(login.MountPath, "kubernetes")
	switch {
	case login.ServiceAccountRef != nil:
		return freshJWT(mount, login.Role, e.Tokens(TokenRequest{Account: *login.ServiceAccountRef}))
	case login.SecretRef != nil:
		token := e.Key(withDefaultKey(login.SecretRef, corev1.ServiceAccountTokenKey))
		return hashicorp.Identity{GivenJWT: &hashicorp.GivenJWT{Mount: mount, Role: login.Role, Token: token}}
	}
	return freshJWT(mount, login.Role, e.ControllerTokens())
}

// vaultUser leaves the password as it is, since white space can be a part of one.
func (e *Environment) vaultUser(login *api.VaultUserAuth, defaultMount string) hashicorp.Identity {
	return hashicorp.Identity{UserPassword: &hashicorp.UserPassword{
		Mount: loginMount(login.Path, defaultMount), Username: strings.TrimSpace(login.Username), Password: e.RawKey(&login.SecretRef),
	}}
}

func (e *Environment) vaultJWT(login *api.VaultJWTAuth) hashicorp.Identity {
	mount, role := loginMount(login.Path, "jwt"), strings.TrimSpace(login.Role)
	if login.SecretRef != nil {
		return hashicorp.Identity{GivenJWT: &hashicorp.GivenJWT{Mount: mount, Role: role, Token: e.Key(login.SecretRef)}}
	}
	token := login.KubernetesServiceAccountToken
	if token == nil {
		e.Refuse(invalidStore("auth.jwt needs secretRef or kubernetesServiceAccountToken"))
		return hashicorp.Identity{}
	}
	return freshJWT(mount, role, e.Tokens(TokenRequest{
		Account: token.ServiceAccountRef, Audiences: ptr.Deref(token.Audiences, []string{"vault"}),
		Lifetime: hashicorp.Seconds(ptr.Deref(token.ExpirationSeconds, 0)),
	}))
}

func freshJWT(mount, role string, tokens cloud.TokenSource) hashicorp.Identity {
	return hashicorp.Identity{FreshJWT: &hashicorp.FreshJWT{
		Mount: mount, Role: role, New: func(ctx context.Context) (sensitive.Value, error) { return tokens(ctx, "") },
	}}
}
