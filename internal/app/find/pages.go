package find

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"path"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

const (
	// pageSize spares the API server. Our own memory does not depend on it, because a page is decoded one object at a time.
	pageSize    = 100
	pageTimeout = 2 * time.Minute
)

// reader reads the objects of one cluster as JSON.
type reader struct{ client *rest.RESTClient }

func newReader(config *rest.Config) (reader, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.Timeout = 0
	config.ContentType, config.AcceptContentTypes = "application/json", "application/json"
	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	config.WarningHandler = rest.NoWarnings{}
	client, err := rest.UnversionedRESTClientFor(config)
	return reader{client}, err
}

func (r reader) request(resource schema.GroupVersionResource, namespace string) *rest.Request {
	prefix := path.Join("/apis", resource.Group, resource.Version)
	if resource.Group == "" {
		prefix = path.Join("/api", resource.Version)
	}
	return r.client.Get().AbsPath(prefix).NamespaceIfScoped(namespace, namespace != "").Resource(resource.Resource)
}

// get returns nil for an object that does not exist.
func (r reader) get(ctx context.Context, resource schema.GroupVersionResource, namespace, name string) (*unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	body, err := r.request(resource, namespace).Name(name).Do(ctx).Raw()
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var object unstructured.Unstructured
	if json.Unmarshal(body, &object.Object) != nil {
		return nil, errBadAnswer
	}
	return &object, nil
}

// errBadAnswer stands in for the decoder's error, which may quote the answer.
var errBadAnswer = errors.New("the API server's answer was cut short, or is not JSON")

// list calls visit with each object, and pageDone with the number of objects on each page. An object can be visited twice, if its page is read again.
func (r reader) list(ctx context.Context, resource schema.GroupVersionResource, namespace, selector string, visit func(*unstructured.Unstructured), pageDone func(int)) error {
	size, token := pageSize, ""
	for {
		request := r.request(resource, namespace).Param("limit", strconv.Itoa(size)).Param("continue", token).Param("labelSelector", selector)
		next, count, err := readPage(ctx, request, visit)
		switch fresh := freshToken(err); {
		case fresh != "" && fresh != token:
			token = fresh
		case size > 1 && mayBeTooLarge(err) && ctx.Err() == nil:
			size /= 10
		case err != nil:
			return err
		default:
			pageDone(count)
			if next == "" {
				return nil
			}
			token = next
		}
	}
}

// freshToken is for a list that has outlasted the API server's snapshot. The server then offers to go on from the same object.
func freshToken(err error) string {
	if status, isStatus := errors.AsType[*apierrors.StatusError](err); isStatus && apierrors.IsResourceExpired(err) {
		return status.ErrStatus.Continue
	}
	return ""
}

func mayBeTooLarge(err error) bool {
	return errors.Is(err, errBadAnswer) || errors.Is(err, context.DeadlineExceeded) || apierrors.IsTimeout(err) || apierrors.IsInternalError(err)
}

func readPage(ctx context.Context, request *rest.Request, visit func(*unstructured.Unstructured)) (next string, count int, _ error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	body, err := request.Stream(ctx)
	if err != nil {
		return "", 0, err
	}
	defer body.Close()
	list, err := decodeList(body, func(object *unstructured.Unstructured) {
		count++
		visit(object)
	})
	if err != nil {
		return "", 0, errBadAnswer
	}
	return list.Continue, count, nil
}

func decodeList(body io.Reader, visit func(*unstructured.Unstructured)) (list metav1.ListMeta, _ error) {
	decoder := json.NewDecoder(body)
	if _, err := decoder.Token(); err != nil {
		return list, err
	}
	hasItems := false
	for decoder.More() {
		field, err := decoder.Token()
		switch {
		case err != nil:
		case field == "metadata":
			err = decoder.Decode(&list)
		case field == "items":
			hasItems = true
			err = decodeItems(decoder, visit)
		default:
			err = decoder.Decode(new(json.RawMessage))
		}
		if err != nil {
			return list, err
		}
	}
	if end, err := decoder.Token(); err != nil || end != json.Delim('}') || !hasItems {
		return list, errBadAnswer
	}
	return list, nil
}

func decodeItems(decoder *json.Decoder, visit func(*unstructured.Unstructured)) error {
	// An empty list may be null.
	if start, err := decoder.Token(); err != nil || start == nil {
		return err
	}
	for decoder.More() {
		var object unstructured.Unstructured
		if err := decoder.Decode(&object.Object); err != nil {
			return err
		}
		visit(&object)
	}
	_, err := decoder.Token()
	return err
}

// mayServe is false only if the cluster says that it lacks a resource. A list of such a resource can be refused as forbidden.
func (r reader) mayServe(ctx context.Context, resource schema.GroupVersionResource) bool {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	body, err := r.client.Get().AbsPath("/apis", resource.Group, resource.Version).Do(ctx).Raw()
	var served metav1.APIResourceList
	if err != nil || json.Unmarshal(body, &served) != nil {
		return !apierrors.IsNotFound(err)
	}
	return slices.ContainsFunc(served.APIResources, func(other metav1.APIResource) bool { return other.Name == resource.Resource })
}
