package main

import (
	"context"
	"log"
	"net"
	"net/http"
	"os"
	"slices"
)

// serve is as hard to rotate as a server can be. It learns a key only when it starts, so a client that
// rolls too early is refused. It forgets one as soon as the file goes, so a key that is dropped too early is refused too.
func serve(terminating context.Context, b balancer) error {
	atStart := mountedKeys()
	check := func(w http.ResponseWriter, r *http.Request) {
		key := r.Header.Get("Key")
		if !slices.Contains(atStart, key) || !slices.Contains(mountedKeys(), key) {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}
	listener, err := net.Listen("tcp", ":8080")
	if err != nil {
		return err
	}
	go func() { log.Fatal(http.Serve(listener, http.HandlerFunc(check))) }()

	return b.stayJoined(terminating)
}

// stayJoined has the balancer send requests to this pod until it lets the pod go.
func (b balancer) stayJoined(terminating context.Context) error {
	if err := b.call("/join/server", ""); err != nil {
		return err
	}
	<-terminating.Done()
	return b.call("/leave/server", "")
}

// mountedKeys reads the present key first. If the kubelet swaps the files meanwhile, the key that it has replaced is then still found.
func mountedKeys() (keys []string) {
	for _, file := range []string{"/etc/keys/key", "/etc/keys/key.previous"} {
		if key, err := os.ReadFile(file); err == nil {
			keys = append(keys, string(key))
		}
	}
	return keys
}
