package fault

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	vaultapi "github.com/hashicorp/vault/api"
	"k8s.io/client-go/rest"

	"keyward.dev/keyward/test/fault/model"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

const (
	modelStoreName = "~vault"
	// modelStoreInterval is how often Keyward reads a remote secret, which no watch can follow.
	modelStoreInterval = "1s"
)

// modelStore is one run's part of a Vault that all runs share.
type modelStore struct {
	h     *harness.Harness
	admin *vaultapi.Client
	// proxy records Keyward's calls. The harness does not know of it, since reads that never end would never let it settle.
	proxy *harness.Proxy
	// taken counts the writes that newWrites has returned.
	taken int
}

func modelNewStore(h *harness.Harness, vault *testbed.Vault) *modelStore {
	h.T.Helper()
	admin, err := vaultapi.NewClient(&vaultapi.Config{Address: vault.Address})
	must(h.T, err)
	admin.SetToken(vault.Token)
	proxy, err := harness.NewProxy(&rest.Config{Host: vault.Address})
	must(h.T, err)
	h.AfterChecks(proxy.Close)
	h.Object("secret", "keyward-system/"+modelStoreName, fmt.Sprintf("stringData: {token: %q}", vault.Token))
	return &modelStore{h: h, admin: admin, proxy: proxy}
}

func (s *modelStore) spec(access model.StoreAccess) modelFields {
	proxy := s.proxy.Config(&rest.Config{})
	return modelFields{
		"allowedNamespaces": modelFields{"names": modelOwnAll(access.Tenants)},
		"vault":             modelFields{"address": proxy.Host, "ca": string(proxy.CAData), "auth": modelFields{"token": modelFields{"name": modelStoreName, "key": "token"}}},
	}
}

func (s *modelStore) key(p model.Path) string { return s.h.Name(modelPath(p)) }

// read returns no data for a secret that has a record and no version.
func (s *modelStore) read(p model.Path) (data model.Data, exists bool) {
	s.h.T.Helper()
	record, err := s.admin.Logical().ReadWithContext(s.h.T.Context(), "secret/metadata/"+s.key(p))
	must(s.h.T, err)
	data = model.Data{}
	if secret := s.current(p); secret != nil {
		for key, text := range secret.Data {
			data[key] = fmt.Sprint(text)
		}
	}
	return data, record != nil
}

// current returns nil if there is no version.
func (s *modelStore) current(p model.Path) *vaultapi.KVSecret {
	s.h.T.Helper()
	secret, err := s.admin.KVv2("secret").Get(s.h.T.Context(), s.key(p))
	if errors.Is(err, vaultapi.ErrSecretNotFound) {
		return nil
	}
	must(s.h.T, err)
	return secret
}

func (s *modelStore) create(p model.Path, data model.Data) {
	s.h.T.Helper()
	fields := modelFields{}
	for key, text := range data {
		fields[key] = text
	}
	_, err := s.admin.KVv2("secret").Put(s.h.T.Context(), s.key(p), fields, vaultapi.WithCheckAndSet(0))
	must(s.h.T, err)
}

func (s *modelStore) delete(p model.Path) {
	s.h.T.Helper()
	must(s.h.T, s.admin.KVv2("secret").DeleteMetadata(s.h.T.Context(), s.key(p)))
}

// setKey has no effect on a secret that has no version. Vault applies the patch to whichever is current.
func (s *modelStore) setKey(step model.SetKey) bool {
	s.h.T.Helper()
	_, err := s.admin.Logical().JSONMergePatch(s.h.T.Context(), "secret/data/"+s.key(step.Path), modelFields{"data": modelFields{step.Key: step.Value}})
	if refusal, ok := errors.AsType[*vaultapi.ResponseError](err); ok && refusal.StatusCode == http.StatusNotFound {
		return false
	}
	must(s.h.T, err)
	return true
}

// newWrites returns the versions that Keyward has sent since the last call. Vault itself forgets those of a deleted secret.
func (s *modelStore) newWrites() (versions []modelContent) {
	s.h.T.Helper()
	const folder = "/v1/secret/data/"
	calls := s.proxy.Calls(func(call harness.Call) bool {
		return call.Method != http.MethodGet && strings.HasPrefix(call.Path, folder)
	})
	for _, call := range calls[s.taken:] {
		var body struct{ Data model.Data }
		must(s.h.T, json.Unmarshal(call.Body, &body))
		p := model.Path{Site: model.Store, Name: strings.TrimPrefix(call.Path, folder+s.h.Name("~"))}
		versions = append(versions, modelContent{modelVersion: modelVersion{path: p}, data: body.Data})
	}
	s.taken = len(calls)
	return versions
}
