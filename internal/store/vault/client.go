package vault

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/store"
)

const (
	// maxPayload leaves room for Vault's own framing in a storage entry of 1 MiB.
	maxPayload = 1020 << 10
	maxKey     = 1024
	// maxAnswer holds the largest Secret in base64, and metadataRoom is for the rest of an answer.
	maxAnswer    = hashicorp.MaxAnswer
	metadataRoom = 64 << 10
)

type client struct {
	session *hashicorp.Session
	mount   string
	// checked says that the mount has been seen to be KV version 2.
	checked atomic.Bool
	recent  recentWrites
}

// Close implements store.Closer. It revokes a token that came from a login, and never one that it was given.
func (c *client) Close(ctx context.Context) { c.session.Close(ctx) }

// LoginPause implements store.LoginPauser.
func (c *client) LoginPause() store.LoginPause { return c.session.LoginPause() }

func (c *client) now() time.Time { return c.session.Now() }

func (c *client) send(ctx context.Context, r hashicorp.Request) (reply, error) {
	answer, err := c.session.Call(ctx, r)
	return reply{answer}, err
}

// Check looks up the mount, as Vault's own command line does. Any token that has
// some right under the mount may do that.
func (c *client) Check(ctx context.Context) error {
	r, err := c.send(ctx, mountLookup(c.mount))
	if err != nil {
		return err
	}
	var answer struct {
		Data struct {
			Type, Path string
			Options    struct{ Version string }
		}
	}
	if !r.Absent() {
		if err := r.decode(&answer); err != nil {
			return err
		}
	}
	// Vault answers for any path under a mount, and leaves out a leading namespace.
	mount := answer.Data
	isKV2 := mount.Type == "kv" && mount.Options.Version == "2"
	isOurMount := strings.HasSuffix("/"+c.mount+"/", "/"+mount.Path)
	c.checked.Store(isKV2 && isOurMount)
	if !isKV2 || !isOurMount {
		return problem.Retry(problem.InvalidStore, "%q is not the mount of a version 2 KV engine", c.mount)
	}
	return nil
}

func checkKey(key string) error {
	if !egress.PlainPath(key) || len(key) > maxKey {
		return problem.Stall(problem.InvalidSpec, "a Vault key must be %s, of up to %d bytes, and %q is not", egress.PathRule, maxKey, key)
	}
	return nil
}

func (c *client) Accepts(key string, payload *store.Payload) error {
	if err := checkKey(key); err != nil || payload == nil {
		return err
	}
	object, err := payload.AsObject()
	switch {
	case err != nil:
		return err
	case object.Len() > maxPayload:
		return problem.Stall(problem.TooLarge, "the payload for %q is over Vault's limit of %d bytes of JSON", key, maxPayload)
	case sizeInAnswer(object.Reveal()) > maxAnswer-metadataRoom:
		return problem.Stall(problem.TooLarge, "the payload for %q would be too large to read back, as Vault spells each <, > and & with six bytes", key)
	}
	return nil
}

// sizeInAnswer is the size of a JSON text once Vault has escaped it for HTML.
func sizeInAnswer(text []byte) int {
	size := len(text)
	for _, escaped := range []string{"<", ">", "&"} {
		size += (len(`\u003c`) - 1) * bytes.Count(text, []byte(escaped))
	}
	return size
}

// call sends r to the key under one of the engine's prefixes, given as r.Path.
func (c *client) call(ctx context.Context, key string, r hashicorp.Request) (reply, error) {
	if err := c.Accepts(key, nil); err != nil {
		return reply{}, err
	}
	r.What = fmt.Sprintf("%s %q", r.What, key)
	r.Path += "/" + key
	return c.callEngine(ctx, r)
}

// callEngine sends r to a path under the mount.
func (c *client) callEngine(ctx context.Context, r hashicorp.Request) (reply, error) {
	r.Path = c.mount + "/" + r.Path
	// Other engines take these paths too, and would call every secret absent.
	if !c.checked.Load() {
		if err := c.Check(ctx); err != nil {
			return reply{}, fmt.Errorf("%s: %w", r.What, err)
		}
	}
	return c.send(ctx, r)
}

// do is call for a request whose reply has no content.
func (c *client) do(ctx context.Context, key string, r hashicorp.Request) error {
	answer, err := c.call(ctx, key, r)
	if err != nil {
		return err
	}
	return answer.err()
}
