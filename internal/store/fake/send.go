package fake

import (
	"context"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// What is sent stays in the controller's memory. It may be about as much as the spec of a store can hold.
const (
	maxSentKeys  = 1000
	maxSentBytes = 1 << 20
)

var _ store.Sender = (*Client)(nil)

// Has implements store.Sender.
func (c *Client) Has(_ context.Context, key string) (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, exists := c.entries[key][""]
	return exists, nil
}

// Send sets the version whose name is empty, for as long as the client lasts.
func (c *Client) Send(_ context.Context, key string, payload store.Payload) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, exists := c.entries[key][""]
	_, wasSent := c.sent[key]
	size := len(key) + payload.Bytes.Len()
	switch {
	case exists && !wasSent:
		return problem.Stall(problem.Conflict, "%q is in the store's own data; choose another key", key)
	case !wasSent && len(c.sent) >= maxSentKeys, c.sentBytesBeside(key)+size > maxSentBytes:
		return problem.Retry(problem.TooLarge, "%q does not fit, as a fake store keeps %d pushed keys and %d MiB at most; push less to it", key, maxSentKeys, maxSentBytes>>20)
	}
	c.sent[key] = size
	c.add(Entry{Key: key, Value: payload.Bytes})
	return nil
}

func (c *Client) sentBytesBeside(key string) (bytes int) {
	for _, size := range c.sent {
		bytes += size
	}
	return bytes - c.sent[key]
}

// Recall removes only what was sent.
func (c *Client) Recall(_ context.Context, key string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, wasSent := c.sent[key]; !wasSent {
		return nil
	}
	delete(c.sent, key)
	delete(c.entries[key], "")
	if len(c.entries[key]) == 0 {
		delete(c.entries, key)
	}
	return nil
}
