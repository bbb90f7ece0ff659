package vault

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/store"
)

// engine is a mount of the KV engine, and what the clients of both its versions do alike.
type engine struct {
	session *hashicorp.Session
	mount   string
	version int
	// checked says that the mount has been seen to be of that version.
	checked atomic.Bool
	// loose is nil unless Config.IsLoose.
	loose *looseMounts
}

// Close implements store.Closer. It revokes a token that came from a login, and never one that it was given.
func (e *engine) Close(ctx context.Context) { e.session.Close(ctx) }

// LoginPause implements store.LoginPauser.
func (e *engine) LoginPause() store.LoginPause { return e.session.LoginPause() }

// mountLookup is a request that any valid token gets an answer to, with no right of its own.
func mountLookup(mount string) hashicorp.Request {
	return hashicorp.Request{What: fmt.Sprintf("looking up the mount %q", mount), Method: http.MethodGet, Path: "sys/internal/ui/mounts/" + mount}
}

// mountInfo is the answer to mountLookup.
type mountInfo struct {
	Type, Path string
	Options    struct{ Version string }
}

// kvVersion is 0 for another kind of engine. Old mounts have the type generic, and no version.
func (m mountInfo) kvVersion() int {
	if m.Type != "kv" && m.Type != "generic" {
		return 0
	}
	return map[string]int{"": 1, "1": 1, "2": 2}[m.Options.Version]
}

// Check looks up the mount, as Vault's own command line does. Any token that has
// some right under the mount may do that.
func (e *engine) Check(ctx context.Context) error {
	if e.loose != nil {
		return e.checkToken(ctx)
	}
	found, err := e.lookUp(ctx, e.mount)
	if err != nil {
		return err
	}
	err = e.checkMount(e.mount, found)
	e.checked.Store(err == nil)
	return err
}

// lookUp returns the zero mountInfo if nothing is mounted there.
func (e *engine) lookUp(ctx context.Context, mount string) (mountInfo, error) {
	r, err := e.send(ctx, mountLookup(mount))
	if err != nil || r.Absent() {
		return mountInfo{}, err
	}
	var answer struct{ Data mountInfo }
	err = r.decode(&answer)
	return answer.Data, err
}

func (e *engine) checkMount(mount string, found mountInfo) error {
	// Vault answers for any path under a mount, and leaves out a leading namespace.
	isOurMount := strings.HasSuffix("/"+mount+"/", "/"+found.Path)
	switch version := found.kvVersion(); {
	case !isOurMount || version == 0:
		return problem.Retry(problem.InvalidStore, "%q is not the mount of a version %d KV engine", mount, e.version)
	case version != e.version:
		return problem.Retry(problem.InvalidStore, "%q is a version %d KV engine, and the store is set to version %d; set its version to %[2]d", mount, version, e.version)
	}
	return nil
}

// callEngine sends r to a path under the mount.
func (e *engine) callEngine(ctx context.Context, r hashicorp.Request) (reply, error) {
	if e.loose != nil {
		return e.callLoosely(ctx, r)
	}
	r.Path = e.mount + "/" + r.Path
	// Other engines take these paths too, and would call every secret absent.
	if !e.checked.Load() {
		if err := e.Check(ctx); err != nil {
			return reply{}, fmt.Errorf("%s: %w", r.What, err)
		}
	}
	answer, err := e.send(ctx, r)
	// Version 2 answers the paths of version 1 with a 404 that is not the one for an absent secret.
	mayBeUpgraded := e.version == 1 && answer.Status == http.StatusNotFound && !answer.Absent()
	if err != nil || !mayBeUpgraded {
		return answer, err
	}
	if err := e.Check(ctx); problem.Is(err, problem.InvalidStore) {
		return reply{}, fmt.Errorf("%s: %w", r.What, err)
	}
	return answer, nil
}

func (e *engine) send(ctx context.Context, r hashicorp.Request) (reply, error) {
	answer, err := e.session.Call(ctx, r)
	return reply{answer}, err
}
