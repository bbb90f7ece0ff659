package overlay

import (
	"net/http"
	"net/url"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// FuzzPath shows that no namespace or name makes the path of one object read as that of another.
func FuzzPath(f *testing.F) {
	for _, seed := range [][2]string{{"shop", "db"}, {"api", "v1"}, {"apis", "namespaces"}, {"namespaces", "status"}, {"", "api"}, {"shop", ""}} {
		f.Add(seed[0], seed[1])
	}
	resources := []schema.GroupResource{{Resource: "secrets"}, {Group: "keyward.dev", Resource: "managedsecrets"}}
	f.Fuzz(func(t *testing.T, namespace, name string) {
		if namespace != "" && validation.IsDNS1123Label(namespace) != nil || name != "" && validation.IsDNS1123Subdomain(name) != nil {
			return
		}
		for _, gateway := range []string{"", "/k8s/clusters/edge"} {
			for _, resource := range resources {
				key := Key{Server: "https://hub.example" + gateway, GroupResource: resource, Namespace: namespace, Name: name}
				path := call{Key: key, prefix: gateway, version: "v1"}.path()
				parsed, isResource := parse(&http.Request{URL: &url.URL{Scheme: "https", Host: "hub.example", Path: path}})
				if !isResource || parsed.Key != key || parsed.subresource != "" {
					t.Errorf("%s reads as %+v", path, parsed.Key)
				}
			}
		}
	})
}
