package overlay

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// Key names an object, in whichever version of its API.
type Key struct {
	// Server is as ServerOf returns it.
	Server string
	schema.GroupResource
	Namespace, Name string
}

// ServerOf returns the address by which an overlay knows a cluster.
func ServerOf(config *rest.Config) string {
	address, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return config.Host
	}
	return address.Scheme + "://" + address.Host + strings.TrimSuffix(address.Path, "/")
}

// resourcePath finds a gateway's prefix, the group, version, namespace, resource, name and subresource.
var resourcePath = regexp.MustCompile(`^(.*?)/(?:api|apis/([^/]+))/(v\d[^/]*)(?:/namespaces/([^/]+))?/([^/]+)(?:/([^/]+))?(?:/([^/]+))?$`)

// call is a request for one object, or for a list if it has no Name.
type call struct {
	*http.Request
	Key
	prefix, version, subresource string
}

func parse(request *http.Request) (c call, isResource bool) {
	parts := resourcePath.FindStringSubmatch(request.URL.Path)
	if parts == nil {
		return call{Request: request}, false
	}
	key := Key{
		Server:        request.URL.Scheme + "://" + request.URL.Host + parts[1],
		GroupResource: schema.GroupResource{Group: parts[2], Resource: parts[5]}, Namespace: parts[4], Name: parts[6],
	}
	return call{Request: request, Key: key, prefix: parts[1], version: parts[3], subresource: parts[7]}, true
}

// about returns a call with the same credentials for another object of that server.
func (c call) about(key Key, version string) call {
	return call{Request: c.Request, Key: key, prefix: c.prefix, version: version}
}

func (c call) path() string {
	root := path.Join("apis", c.Group, c.version)
	if c.Group == "" {
		root = path.Join("api", c.version)
	}
	if c.Namespace != "" {
		root = path.Join(root, "namespaces", c.Namespace)
	}
	return path.Join("/", c.prefix, root, c.Resource, c.Name)
}

func (c call) isEvent() bool { return c.Resource == "events" }

// isOfADialect is true for custom resources, other than the workloads of Argo Rollouts.
func (c call) isOfADialect() bool {
	return strings.Contains(c.Group, ".") && !strings.HasSuffix(c.Group, ".k8s.io") && c.Group != "argoproj.io"
}

func (c call) wantsMetadata() bool {
	return strings.Contains(c.Header.Get("Accept"), "as=PartialObjectMetadata")
}

func (c call) notFound() error { return apierrors.NewNotFound(c.GroupResource, c.Name) }

// present returns an object in the form that the call asks for.
func (c call) present(object *unstructured.Unstructured) *unstructured.Unstructured {
	if c.wantsMetadata() {
		metadata := &unstructured.Unstructured{Object: map[string]any{"metadata": object.Object["metadata"]}}
		metadata.SetGroupVersionKind(metav1.SchemeGroupVersion.WithKind("PartialObjectMetadata"))
		return metadata
	}
	shown := object.DeepCopy()
	shown.SetAPIVersion(schema.GroupVersion{Group: c.Group, Version: c.version}.String())
	return shown
}

func respond(request *http.Request, code int, body any) (*http.Response, error) {
	text, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	return respondWith(request, code, io.NopCloser(bytes.NewReader(text))), nil
}

func respondWith(request *http.Request, code int, body io.ReadCloser) *http.Response {
	return &http.Response{Request: request, StatusCode: code, Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}, Body: body}
}
