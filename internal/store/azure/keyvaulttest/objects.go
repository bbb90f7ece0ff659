package keyvaulttest

import (
	"maps"
	"net/http"
	"strings"
)

// objectVersion is the one version that each certificate and key has.
const objectVersion = "0123456789abcdef0123456789abcdef"

// PutCertificate adds a certificate, without the secret and the key that Azure would keep beside it.
func (v *Vault) PutCertificate(name string, der []byte, tags map[string]string) {
	v.putObject("certificates/"+name, map[string]any{"id": v.URL + "/certificates/" + name + "/" + objectVersion, "cer": der, "tags": tags})
}

// PutKey adds a key with these members of a JWK, and returns its ID.
func (v *Vault) PutKey(name string, members map[string]any) (id string) {
	id = v.URL + "/keys/" + name + "/" + objectVersion
	key := map[string]any{"kid": id}
	maps.Copy(key, members)
	v.putObject("keys/"+name, map[string]any{"key": key})
	return id
}

func (v *Vault) putObject(path string, bundle map[string]any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	bundle["attributes"] = map[string]any{"enabled": true, "created": v.server.Clock.Now().Unix()}
	v.objects[strings.ToLower(path)] = bundle
}

func (v *Vault) getObject(collection, absentCode string) operation {
	return func(r *http.Request) (any, *failure) {
		bundle, version := v.objects[collection+"/"+strings.ToLower(r.PathValue("name"))], r.PathValue("version")
		if bundle == nil || version != "" && version != objectVersion {
			return nil, &failure{http.StatusNotFound, absentCode, ""}
		}
		return bundle, nil
	}
}
