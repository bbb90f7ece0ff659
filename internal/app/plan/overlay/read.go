package overlay

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// maxSize bounds the answers that are remembered.
	maxSize  = 1 << 30
	pageSize = "250"

	acceptMetadataList = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
)

var errTooLarge = errors.New("a plan holds at most 1 GiB of a cluster's objects; name fewer namespaces with --watch-namespaces")

// answer is what a server has said of one object. Both fields are nil if it has none.
type answer struct {
	body    []byte
	refusal error
}

// listKey has no Name.
type listKey struct {
	Key
	version                      string
	isMetadata                   bool
	labelSelector, fieldSelector string
}

// list is what a server has said of a listKey.
type list struct {
	metav1.TypeMeta
	Metadata metav1.ListMeta `json:"metadata"`
	Items    []item          `json:"items"`
	refusal  error
}

// item is one object of a list, with what the garbage collector needs to know of it.
type item struct {
	text     json.RawMessage
	Metadata struct {
		Namespace       string
		Name            string
		OwnerReferences []struct{ UID types.UID }
	}
}

func (i *item) UnmarshalJSON(text []byte) error {
	type withoutMethods item
	i.text = slices.Clone(text)
	return json.Unmarshal(text, (*withoutMethods)(i))
}

func (i item) MarshalJSON() ([]byte, error) { return i.text, nil }

func itemOf(object *unstructured.Unstructured) (i item, err error) {
	text, err := object.MarshalJSON()
	if err == nil {
		err = i.UnmarshalJSON(text)
	}
	return i, err
}

// fetch makes one GET. The body is nil if the server has no such object. An answer with a refusal may be remembered, and an error may not.
func (t transport) fetch(c call, query url.Values, accept string) (a *answer, err error) {
	defer func() {
		if err != nil && c.Context().Err() == nil {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.failures[c.Server] = cmp.Or(t.failures[c.Server], fmt.Errorf("reading %s: %w", c.path(), err))
		}
	}()
	request := c.Clone(c.Context())
	request.Method, request.Body, request.GetBody, request.ContentLength = http.MethodGet, nil, nil, 0
	request.URL.Path, request.URL.RawPath, request.URL.RawQuery = c.path(), "", query.Encode()
	request.Header.Set("Accept", accept)
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := t.readWithinLimit(response.Body)
	if err != nil {
		return nil, err
	}
	var status metav1.Status
	switch code := response.StatusCode; {
	case code == http.StatusOK:
		return &answer{body: body}, nil
	case code == http.StatusForbidden:
		return &answer{refusal: t.forbidden(c)}, nil
	case code == http.StatusNotFound && c.Name == "":
		return &answer{refusal: c.notFound()}, nil
	case json.Unmarshal(body, &status) != nil || status.Kind != "Status":
		// A 404 from a proxy in between does not mean that the object is absent.
		return nil, fmt.Errorf("the server answered %s", response.Status)
	case code == http.StatusNotFound:
		return &answer{}, nil
	}
	return nil, &apierrors.StatusError{ErrStatus: status}
}

func (o *Overlay) readWithinLimit(from io.Reader) ([]byte, error) {
	o.mu.Lock()
	room := maxSize - o.size
	o.mu.Unlock()
	body, err := io.ReadAll(io.LimitReader(from, int64(room)+1))
	o.mu.Lock()
	defer o.mu.Unlock()
	o.size += len(body)
	if o.size > maxSize {
		return nil, errTooLarge
	}
	return body, err
}

func (o *Overlay) forbidden(c call) error {
	what := "list " + c.String()
	if c.Name != "" {
		what = "get " + c.String()
	}
	if c.Namespace != "" {
		what += " in namespace " + c.Namespace
	}
	// Quotas are watched only to retry sooner.
	if c.Resource != "resourcequotas" {
		o.deny("you may not %s", what)
	}
	return apierrors.NewForbidden(c.GroupResource, c.Name, fmt.Errorf("%s: you may not %s", Blind, what))
}

// current returns an object as it would be now, or nil if it would be absent. It must not be changed.
func (t transport) current(c call) (*unstructured.Unstructured, error) {
	t.mu.Lock()
	object, isWritten := t.written[c.Key]
	known := t.objects[c.Key]
	t.mu.Unlock()
	if isWritten {
		return object, nil
	}
	if known == nil {
		fetched, err := t.fetch(c, nil, runtime.ContentTypeJSON)
		if err != nil {
			return nil, err
		}
		t.mu.Lock()
		known = cmp.Or(t.objects[c.Key], fetched)
		t.objects[c.Key] = known
		t.mu.Unlock()
	}
	if known.body == nil {
		return nil, known.refusal
	}
	object = &unstructured.Unstructured{}
	return object, object.UnmarshalJSON(known.body)
}

// serveList answers with all items in one page.
func (t transport) serveList(c call) (*http.Response, error) {
	key := c.listKey()
	original, err := t.originalList(c, key)
	if err != nil {
		return nil, err
	}
	byLabels, labelErr := labels.Parse(key.labelSelector)
	byFields, fieldErr := fields.ParseSelector(key.fieldSelector)
	if err := cmp.Or(original.refusal, labelErr, fieldErr); err != nil {
		return nil, err
	}
	written := t.Checkpoint()
	shown := list{TypeMeta: original.TypeMeta, Metadata: original.Metadata, Items: []item{}}
	for _, i := range original.Items {
		if _, isWritten := written[key.of(i)]; !isWritten {
			shown.Items = append(shown.Items, i)
		}
	}
	for other, object := range written {
		isInScope := other.Server == c.Server && other.GroupResource == c.GroupResource && cmp.Or(c.Namespace, other.Namespace) == other.Namespace
		if object == nil || !isInScope || !byLabels.Matches(labels.Set(object.GetLabels())) ||
			!byFields.Matches(fields.Set{"metadata.name": other.Name, "metadata.namespace": other.Namespace}) {
			continue
		}
		i, err := itemOf(c.present(object))
		if err != nil {
			return nil, err
		}
		shown.Items = append(shown.Items, i)
	}
	return respond(c.Request, http.StatusOK, shown)
}

func (c call) listKey() listKey {
	query := c.URL.Query()
	return listKey{c.Key, c.version, c.wantsMetadata(), query.Get("labelSelector"), query.Get("fieldSelector")}
}

func (k listKey) of(i item) Key {
	return Key{k.Server, k.GroupResource, i.Metadata.Namespace, i.Metadata.Name}
}

func (t transport) originalList(c call, key listKey) (*list, error) {
	t.mu.Lock()
	known := t.lists[key]
	t.mu.Unlock()
	if known != nil {
		return known, nil
	}
	all, err := t.fetchList(c, key)
	if err == nil && apierrors.IsForbidden(all.refusal) && c.Resource == "namespaces" && !key.isMetadata {
		all, err = t.fetchNamespaces(c)
	}
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	// A dialect serves none of its kinds until it has listed all, and a tenant may list no cluster-scoped one.
	// Denied tells of this, and reading any one such object still fails, so nothing is removed for its absence.
	if apierrors.IsForbidden(all.refusal) && c.isOfADialect() {
		all = emptyList(c)
		t.hasHidden = true
	}
	t.lists[key] = cmp.Or(t.lists[key], all)
	return t.lists[key], nil
}

func emptyList(c call) *list {
	empty := &list{Metadata: metav1.ListMeta{ResourceVersion: "1"}, Items: []item{}}
	if c.wantsMetadata() {
		empty.TypeMeta = metav1.TypeMeta{APIVersion: metav1.SchemeGroupVersion.String(), Kind: "PartialObjectMetadataList"}
	}
	return empty
}

func (t transport) fetchList(c call, key listKey) (*list, error) {
	query := url.Values{"limit": {pageSize}, "labelSelector": {key.labelSelector}, "fieldSelector": {key.fieldSelector}}
	accept := runtime.ContentTypeJSON
	if key.isMetadata {
		accept = acceptMetadataList
	}
	var items []item
	for {
		a, err := t.fetch(c, query, accept)
		if err != nil {
			return nil, err
		}
		if a.refusal != nil {
			return &list{refusal: a.refusal}, nil //nolint:nilerr // The caller passes the refusal on as the server's answer.
		}
		page := &list{}
		if err := json.Unmarshal(a.body, page); err != nil {
			return nil, err
		}
		items = append(items, page.Items...)
		if page.Metadata.Continue == "" {
			page.Items = items
			return page, nil
		}
		query.Set("continue", page.Metadata.Continue)
	}
}

// fetchNamespaces serves a caller with rights in single namespaces. One that may not be read has only its name.
func (t transport) fetchNamespaces(c call) (*list, error) {
	all := &list{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "NamespaceList"}, Metadata: metav1.ListMeta{ResourceVersion: "1"}}
	for _, name := range t.namespaces {
		namespace, err := t.current(c.about(Key{Server: c.Server, GroupResource: c.GroupResource, Name: name}, c.version))
		if apierrors.IsForbidden(err) {
			namespace, err = &unstructured.Unstructured{}, nil
			namespace.SetAPIVersion("v1")
			namespace.SetKind("Namespace")
			namespace.SetName(name)
		}
		if err != nil {
			return nil, err
		}
		if namespace == nil {
			continue
		}
		i, err := itemOf(namespace)
		if err != nil {
			return nil, err
		}
		all.Items = append(all.Items, i)
	}
	return all, nil
}
