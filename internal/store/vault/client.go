package vault

import (
	"context"
	"fmt"
	"time"

	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/store"
)

// client is the client of KV version 2.
type client struct {
	*engine
	recent recentWrites
}

func (c *client) now() time.Time { return c.session.Now() }

func (*client) Accepts(key string, payload *store.Payload) error { return checkSecret(key, payload) }

// call sends r to the key under one of the engine's prefixes, given as r.Path.
func (c *client) call(ctx context.Context, key string, r hashicorp.Request) (reply, error) {
	if err := c.Accepts(key, nil); err != nil {
		return reply{}, err
	}
	r.What = fmt.Sprintf("%s %q", r.What, key)
	r.Path += "/" + key
	return c.callEngine(ctx, r)
}

// do is call for a request whose reply has no content.
func (c *client) do(ctx context.Context, key string, r hashicorp.Request) error {
	answer, err := c.call(ctx, key, r)
	if err != nil {
		return err
	}
	return answer.err()
}
