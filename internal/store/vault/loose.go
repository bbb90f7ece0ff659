package vault

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud/hashicorp"
)

// DataSegment parts the mount from the rest of a key, in a store of version 2 that has no mount of its own.
const DataSegment = "/data/"

// maxLooseMounts bounds the memory that a tenant's own server can take.
const maxLooseMounts = 256

// looseMounts is for a store that takes paths as they come:
//
//   - Its mount may be empty. A key is then the whole path of a read, such as secret/data/db.
//   - In version 1, the mount may be a folder, or another engine that answers reads in the same form.
//   - Check looks only at the token. A mount of version 2 is looked up before a write, and before a secret is called absent.
type looseMounts struct {
	mu sync.Mutex
	// confirmed has the mounts that were found to be of version 2 since the last Check.
	confirmed sets.Set[string]
}

func (l *looseMounts) isConfirmed(mount string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.confirmed.Has(mount)
}

func (l *looseMounts) confirm(mount string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.confirmed == nil || len(l.confirmed) >= maxLooseMounts {
		l.confirmed = sets.New[string]()
	}
	l.confirmed.Insert(mount)
}

func (l *looseMounts) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.confirmed = nil
}

// checkToken accepts a token that lacks the default policy, if it has some right under the mount.
func (e *engine) checkToken(ctx context.Context) error {
	e.loose.forget()
	r, err := e.send(ctx, hashicorp.TokenLookup())
	if err != nil {
		return err
	}
	if r.Denied() && e.mount != "" && !r.Says("invalid token") {
		_, err := e.lookUp(ctx, e.mount)
		return err
	}
	var answer struct{ Data struct{} }
	return r.Decode(&answer)
}

// callLoosely is callEngine for such a store.
func (e *engine) callLoosely(ctx context.Context, r hashicorp.Request) (reply, error) {
	mount, rest, found := e.splitMount(r.Path)
	if !found {
		return reply{}, problem.Stall(problem.InvalidSpec, "%s: the store has no mount, so the key must begin with one", r.What)
	}
	r.Path = mount + "/" + rest
	if r.Method != http.MethodGet {
		if err := e.confirmMount(ctx, mount); err != nil {
			return reply{}, fmt.Errorf("%s: %w", r.What, err)
		}
	}
	answer, err := e.send(ctx, r)
	switch {
	case err != nil:
	case answer.Absent():
		if err := e.confirmMount(ctx, mount); err != nil {
			return reply{}, fmt.Errorf("%s: %w", r.What, err)
		}
	case answer.Status == http.StatusNotFound && answer.Says("versioned K/V"):
		return reply{}, problem.Retry(problem.InvalidStore, "%s: %q is a version 2 KV engine; set the store's version to that", r.What, mount)
	}
	return answer, err
}

// splitMount takes a path as callEngine does, and returns its mount and the path under that.
func (e *engine) splitMount(path string) (mount, rest string, found bool) {
	switch {
	case e.mount != "":
		return e.mount, path, true
	case e.version == 1:
		return strings.Cut(path, "/")
	}
	operation, key, _ := strings.Cut(path, "/")
	mount, rest, found = strings.Cut(key, DataSegment)
	return mount, operation + "/" + rest, found
}

// confirmMount is needed because other engines take the paths of version 2 too, and would call every secret absent.
func (e *engine) confirmMount(ctx context.Context, mount string) error {
	if e.version == 1 || e.loose.isConfirmed(mount) {
		return nil
	}
	found, err := e.lookUp(ctx, mount)
	if err != nil {
		return err
	}
	if err := e.checkMount(mount, found); err != nil {
		return err
	}
	e.loose.confirm(mount)
	return nil
}
