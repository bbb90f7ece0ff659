// Package keyvaulttest is a key vault for an azuretest.Server. It keeps state, and enforces the limits,
// paging and errors that Microsoft documents. It has not been compared with the real service.
package keyvaulttest

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"keyward.dev/keyward/internal/cloud/azure"
	"keyward.dev/keyward/internal/cloud/azure/azuretest"
)

// Permission is one of an access policy's permissions on secrets.
type Permission string

// The permissions.
const (
	Get     Permission = "get"
	List    Permission = "list"
	Set     Permission = "set"
	Delete  Permission = "delete"
	Recover Permission = "recover"
)

// Vault is one key vault, with soft deletion and purge protection.
type Vault struct {
	// URL is what a store names, and Host is its host.
	URL, Host string

	server *azuretest.Server
	cloud  azure.Cloud
	mux    *http.ServeMux

	mu sync.Mutex
	// secrets is keyed by the name in lower case.
	secrets map[string]*secret
	// objects has the certificates and keys, by their paths in lower case.
	objects map[string]map[string]any
	// limited has the clients that lack some permissions, and those that they have.
	limited map[string][]Permission
	// slow says that a deletion or a recovery lasts until Finish.
	slow bool
}

// Add gives the server an empty vault, on which every application has every permission.
func Add(server *azuretest.Server, cloud azure.Cloud, name string) *Vault {
	host := name + "." + cloud.VaultDomain
	v := &Vault{
		URL: "https://" + host, Host: host, server: server, cloud: cloud, mux: http.NewServeMux(),
		secrets: map[string]*secret{}, objects: map[string]map[string]any{}, limited: map[string][]Permission{},
	}
	v.route("GET /secrets", List, v.listSecrets)
	v.route("GET /secrets/{name}/versions", List, v.listVersions)
	v.route("GET /secrets/{name}", Get, v.getSecret)
	v.route("GET /secrets/{name}/{$}", Get, v.getSecret)
	v.route("GET /secrets/{name}/{version}", Get, v.getSecret)
	v.route("PUT /secrets/{name}", Set, v.setSecret)
	v.route("PATCH /secrets/{name}/{version}", Set, v.updateSecret)
	v.route("DELETE /secrets/{name}", Delete, v.deleteSecret)
	v.route("GET /deletedsecrets/{name}", Get, v.getDeleted)
	v.route("POST /deletedsecrets/{name}/recover", Recover, v.recoverDeleted)
	v.route("GET /certificates/{name}/{version...}", Get, v.getObject("certificates", "CertificateNotFound"))
	v.route("GET /keys/{name}/{version...}", Get, v.getObject("keys", "KeyNotFound"))
	server.Handle(host, v)
	return v
}

// ServeHTTP lets a test put a handler of its own in front of the vault.
func (v *Vault) ServeHTTP(w http.ResponseWriter, r *http.Request) { v.mux.ServeHTTP(w, r) }

// operation answers a request that is permitted. It runs under the lock.
type operation func(*http.Request) (answer any, _ *failure)

func (v *Vault) route(pattern string, needs Permission, operate operation) {
	v.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		v.mu.Lock()
		defer v.mu.Unlock()
		var answer any
		failed := v.admit(r, needs)
		if failed == nil {
			answer, failed = operate(r)
		}
		if failed == nil {
			azuretest.Reply(w, http.StatusOK, answer)
			return
		}
		if failed.status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer authorization="https://%s/%s", resource="https://%s"`, v.cloud.LoginHost, azuretest.TenantID, v.cloud.VaultDomain))
		}
		Fail(w, failed.status, failed.code, failed.inner)
	})
}

var (
	secretName  = regexp.MustCompile(`^[0-9a-zA-Z-]{1,127}$`)
	apiVersions = []string{"7.4", "7.5", "7.6"}
)

func (v *Vault) admit(r *http.Request, needs Permission) *failure {
	grant, isValid := v.server.Verify(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	isOfThisCloud := grant.LoginHost == "" || grant.LoginHost == v.cloud.LoginHost
	permissions, isLimited := v.limited[grant.ClientID]
	name := r.PathValue("name")
	switch {
	case !isValid || !isOfThisCloud || grant.Scope != v.cloud.VaultScope():
		return &failure{http.StatusUnauthorized, "Unauthorized", ""}
	case !slices.Contains(apiVersions, r.URL.Query().Get("api-version")), name != "" && !secretName.MatchString(name):
		return badParameter
	case isLimited && !slices.Contains(permissions, needs):
		return &failure{http.StatusForbidden, "Forbidden", "ForbiddenByRbac"}
	}
	return nil
}

type failure struct {
	status      int
	code, inner string
}

var (
	badParameter = &failure{http.StatusBadRequest, "BadParameter", ""}
	notFound     = &failure{http.StatusNotFound, "SecretNotFound", ""}
	disabled     = &failure{http.StatusForbidden, "Forbidden", "SecretDisabled"}
	managed      = &failure{http.StatusForbidden, "Forbidden", ""}
)

// Fail answers with an error in Key Vault's form. inner may be empty.
func Fail(w http.ResponseWriter, status int, code, inner string) {
	details := map[string]any{"code": code, "message": azuretest.Canary}
	if inner != "" {
		details["innererror"] = map[string]string{"code": inner}
	}
	azuretest.Reply(w, status, map[string]any{"error": details})
}
