package kubetest

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/kube"
)

// objectPath finds the namespace, resource, name and subresource in a request's path.
var objectPath = regexp.MustCompile(`^/(?:api|apis/[^/]+)/v1(?:/namespaces/([^/]+))?/([^/]+)(?:/([^/]+))?(?:/([^/]+))?$`)

type transport struct{ *Server }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.HasPrefix(request.URL.Path, "/apis/argoproj.io/") {
		// Like most clusters, this one lacks that CRD.
		return respond(http.StatusNotFound, &metav1.Status{Status: metav1.StatusFailure, Code: http.StatusNotFound, Reason: metav1.StatusReasonNotFound}), nil
	}
	parts := objectPath.FindStringSubmatch(request.URL.Path)
	if parts == nil || newObject(parts[2]) == nil {
		return nil, fmt.Errorf("kubetest does not serve %s", request.URL.Path)
	}
	object := newObject(parts[2])
	ref := kube.Ref{Kind: kindOf(object), Namespace: parts[1], Name: parts[3]}
	isList := request.Method == http.MethodGet && ref.Name == ""
	if isList && !wantsWholeObjects(request, ref) {
		return t.listOrWatch(request, ref), nil
	}
	var body []byte
	if request.Body != nil {
		body, _ = io.ReadAll(request.Body) // It is in memory.
	}
	var answer runtime.Object
	var err error
	switch {
	case isList:
		answer, err = t.listPage(request, ref)
	case parts[4] == "token":
		answer, err = t.mintToken(request, ref, body)
	case request.Method == http.MethodGet:
		answer, err = t.read(request, ref)
	case request.Method == http.MethodPost:
		answer, err = t.create(request, ref, object, body)
	case request.Method == http.MethodPatch:
		answer, err = t.patch(request, ref, object, body)
	case request.Method == http.MethodDelete:
		answer, err = t.delete(request, ref, body)
	default:
		err = apierrors.NewMethodNotSupported(resourceOf(ref), request.Method)
	}
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return respond(int(refusal.ErrStatus.Code), &refusal.ErrStatus), nil
	}
	if err != nil {
		return nil, err
	}
	return respond(http.StatusOK, answer), nil
}

func (s *Server) read(request *http.Request, ref kube.Ref) (runtime.Object, error) {
	if err := s.admit(request.Context(), Call{Method: request.Method, Ref: ref}); err != nil {
		return nil, err
	}
	if object := s.Get(ref); object != nil {
		return object, nil
	}
	return nil, apierrors.NewNotFound(resourceOf(ref), ref.Name)
}

func (s *Server) create(request *http.Request, ref kube.Ref, object client.Object, body []byte) (runtime.Object, error) {
	if err := decode(body, object); err != nil {
		return nil, err
	}
	ref.Name = object.GetName()
	call := Call{Method: request.Method, Ref: ref, DryRun: request.URL.Query().Has("dryRun")}
	if err := s.admit(request.Context(), call); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.objects[ref] != nil {
		return nil, apierrors.NewAlreadyExists(resourceOf(ref), ref.Name)
	}
	if !call.DryRun {
		s.store(ref, object)
	}
	return object, nil
}

// patch takes every patch for a JSON merge patch.
func (s *Server) patch(request *http.Request, ref kube.Ref, patched client.Object, body []byte) (runtime.Object, error) {
	if err := s.admit(request.Context(), Call{Method: request.Method, Ref: ref}); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	current := s.objects[ref]
	if current == nil {
		return nil, apierrors.NewNotFound(resourceOf(ref), ref.Name)
	}
	before, err := json.Marshal(current)
	if err != nil {
		return nil, err
	}
	after, err := jsonpatch.MergePatch(before, body)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(after, patched); err != nil {
		return nil, err
	}
	if patched.GetResourceVersion() != current.GetResourceVersion() {
		return nil, apierrors.NewConflict(resourceOf(ref), ref.Name, errors.New("it has been modified"))
	}
	s.store(ref, patched)
	return patched, nil
}

func (s *Server) delete(request *http.Request, ref kube.Ref, body []byte) (runtime.Object, error) {
	var options metav1.DeleteOptions
	if err := decode(body, &options); err != nil {
		return nil, err
	}
	call := Call{Method: request.Method, Ref: ref, DryRun: len(options.DryRun) > 0}
	if err := s.admit(request.Context(), call); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch current := s.objects[ref]; {
	case current == nil:
		return nil, apierrors.NewNotFound(resourceOf(ref), ref.Name)
	case options.Preconditions != nil && options.Preconditions.ResourceVersion != nil && *options.Preconditions.ResourceVersion != current.GetResourceVersion():
		return nil, apierrors.NewConflict(resourceOf(ref), ref.Name, errors.New("it has been modified"))
	case !call.DryRun:
		s.remove(ref)
	}
	return &metav1.Status{Status: metav1.StatusSuccess}, nil
}

// mintToken answers with a text that differs each time. It is no JWT.
func (s *Server) mintToken(request *http.Request, account kube.Ref, body []byte) (runtime.Object, error) {
	var token authenticationv1.TokenRequest
	if err := decode(body, &token); err != nil {
		return nil, err
	}
	account.Name += "/token"
	if err := s.admit(request.Context(), Call{Method: request.Method, Ref: account}); err != nil {
		return nil, err
	}
	token.Status.Token = rand.Text()
	return &token, nil
}

func resourceOf(ref kube.Ref) schema.GroupResource {
	return schema.GroupResource{Resource: string(ref.Kind)}
}

func decode(body []byte, into runtime.Object) error {
	_, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, into)
	return err
}

func respond(code int, object runtime.Object) *http.Response {
	object = object.DeepCopyObject()
	if kinds, _, err := scheme.Scheme.ObjectKinds(object); err == nil {
		object.GetObjectKind().SetGroupVersionKind(kinds[0])
	}
	text, _ := json.Marshal(object) // Every API type can be encoded.
	return respondWith(code, io.NopCloser(bytes.NewReader(text)))
}

func respondWith(code int, body io.ReadCloser) *http.Response {
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}, Body: body}
}
