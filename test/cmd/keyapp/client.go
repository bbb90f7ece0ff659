package main

import (
	"context"
	"net/url"
	"os"
	"time"
)

const interval = 50 * time.Millisecond

// send makes requests with the key that the pod was started with. It repeats none, and reports each that fails.
func send(terminating context.Context, b balancer) error {
	if err := b.call("/join/client", ""); err != nil {
		return err
	}
	left := make(chan error)
	go func() {
		<-terminating.Done()
		left <- b.call("/leave/client", "")
	}()
	for {
		select {
		case err := <-left:
			return err
		case <-time.After(interval):
		}
		if err := b.call("/request", os.Getenv("API_KEY")); err != nil {
			if err := b.call("/failed?"+url.Values{"error": {err.Error()}}.Encode(), ""); err != nil {
				return err
			}
		}
	}
}
