package kube

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A reflector resumes a watch from the last resource version that it saw. An API server
// whose etcd has been restored accepts a version from its own future, and then sends
// nothing, so the cache stays wrong for good. A watch that broke is therefore resumed only
// where the server cannot have gone back. Otherwise the reflector is made to list again.

// watchBreak is how a watch came to an end before its time. Worse ones are greater.
type watchBreak int

const (
	// endedEarly is a connection that was closed or fell silent, which proxies cause all the time.
	endedEarly watchBreak = iota + 1
	// outage is an attempt that the server did not answer. Every restore has one.
	outage
)

const (
	probeTimeout = 10 * time.Second
	// selectsNothing is a field selector for a call that only asks something of the server itself.
	selectsNothing = "metadata.name=keyward-no-such-object"
)

// watchKey tells the watches of two reflectors apart.
func watchKey(request *http.Request) string {
	query := request.URL.Query()
	return strings.Join([]string{request.URL.Path, query.Get("labelSelector"), query.Get("fieldSelector"), request.Header.Get("Accept")}, " ")
}

// deadlineOf is when the server is to end a watch that starts now.
func deadlineOf(request *http.Request) time.Time {
	seconds, _ := strconv.Atoi(request.URL.Query().Get("timeoutSeconds"))
	return time.Now().Add(time.Duration(seconds-1) * time.Second)
}

func (w *Watchdog) noteBreak(request *http.Request, kind watchBreak) {
	if isStreamingList(request) && kind == outage {
		return // A list follows in any case.
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.breaks == nil {
		w.breaks = map[string]watchBreak{}
	}
	w.breaks[watchKey(request)] = max(w.breaks[watchKey(request)], kind)
}

func (w *Watchdog) takeBreak(request *http.Request) watchBreak {
	w.mu.Lock()
	defer w.mu.Unlock()
	kind := w.breaks[watchKey(request)]
	delete(w.breaks, watchKey(request))
	return kind
}

func isStreamingList(request *http.Request) bool {
	return request.URL.Query().Get("sendInitialEvents") == "true"
}

// mayResume reports whether a watch can be trusted to bring all that has happened since its version.
func (w watchdogTransport) mayResume(request *http.Request) bool {
	kind := w.takeBreak(request)
	if kind == 0 || isStreamingList(request) {
		return true
	}
	if kind == outage {
		// The server may have gone back and passed that version again since.
		return false
	}
	reached, err := w.serverVersion(request)
	return err == nil && reached != "" && !Newer(request.URL.Query().Get("resourceVersion"), reached)
}

// serverVersion asks for the server's latest resource version, with a list that selects nothing.
func (w watchdogTransport) serverVersion(watch *http.Request) (string, error) {
	ctx, cancel := context.WithTimeout(watch.Context(), probeTimeout)
	defer cancel()
	request := watch.Clone(ctx)
	request.URL.RawQuery = url.Values{"limit": {"1"}, "fieldSelector": {selectsNothing}}.Encode()
	request.Header.Set("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1")
	response, err := w.next.RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	var list metav1.PartialObjectMetadataList
	err = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&list)
	return list.ResourceVersion, err
}

// expired is the answer by which an API server tells a reflector to list again.
func expired(request *http.Request) *http.Response {
	const status = `{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"Expired","code":410,"message":"the server may have gone back in time"}`
	return &http.Response{
		StatusCode: http.StatusGone, Request: request,
		Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(status)),
	}
}
