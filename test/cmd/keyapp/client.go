package main

import (
	"context"
	"net/url"
	"time"
)

const interval = 50 * time.Millisecond

// repeat makes attempts until the balancer lets the pod go. It tries none again, and reports each that fails.
func repeat(terminating context.Context, b balancer, attempt func() error) error {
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
		if err := attempt(); err != nil {
			if err := b.call("/failed?"+url.Values{"error": {err.Error()}}.Encode(), ""); err != nil {
				return err
			}
		}
	}
}

// counted is for attempts whose success the balancer cannot see for itself.
func (b balancer) counted(attempt func() error) func() error {
	return func() error {
		if err := attempt(); err != nil {
			return err
		}
		return b.call("/succeeded", "")
	}
}
