// Package plan says what applying manifests would do to a live cluster.
//
// It has the API server try the manifests as a dry run (apply.go), and lays the results over the cluster (package
// overlay). It runs the controller's own jobs on that until they rest, and describes what they have written.
package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/app/controller"
	"keyward.dev/keyward/internal/app/manifestfile"
	"keyward.dev/keyward/internal/app/plan/overlay"
)

// maxStarts is far above what the longest chain needs. Each start follows at least one link of it.
const maxStarts = 20

// Request is what to plan.
type Request struct {
	Apply, Delete []*manifestfile.Object
	// Namespace is for the objects that name none. NamespaceIsExplicit refuses those that name another.
	Namespace           string
	NamespaceIsExplicit bool
	// FieldManager, unless empty, has every object applied on the server's side under that name.
	FieldManager string
	// Options are the controller's.
	Options controller.Options
}

// Make returns the plan. It sends nothing but reads and dry runs, writes to no store, and calls no issuer or database.
func Make(ctx context.Context, config *rest.Config, request Request) (*Plan, error) {
	config = rest.CopyConfig(config)
	// A warning from admission can quote what was sent.
	config.WarningHandlerWithContext = rest.NoWarnings{}
	live, err := client.New(config, client.Options{})
	if err != nil {
		return nil, err
	}
	plan := &Plan{Changes: []Change{}}
	edits, err := tryAll(ctx, live, request, plan)
	if err != nil || len(edits) == 0 {
		return plan, err
	}

	options := request.Options
	scope, err := controller.Scope(ctx, live, options, request.Namespace)
	if err != nil {
		return nil, fmt.Errorf("cannot use the cluster: %w", err)
	}
	isNarrowed := !slices.Equal(scope, options.WatchNamespaces)
	if isNarrowed {
		scope = withNamespacesOf(edits, scope)
		plan.notSeen("you may not list Secrets in every namespace, so the plan covers only %s", strings.Join(scope, ", "))
	}
	options.WatchNamespaces = scope
	s := &simulator{config: config, options: options, overlay: overlay.New(scope), hub: overlay.ServerOf(config)}
	c, err := s.compare(ctx, live, edits)
	if err != nil {
		return nil, err
	}
	c.isNarrowed = isNarrowed
	c.describe(plan)
	return plan, nil
}

func withNamespacesOf(edits []edit, scope []string) []string {
	for _, e := range edits {
		if e.ref.Namespace != "" {
			scope = append(scope, e.ref.Namespace)
		}
	}
	slices.Sort(scope)
	return slices.Compact(scope)
}

// simulator runs the controller on one overlay.
type simulator struct {
	config  *rest.Config
	options controller.Options
	overlay *overlay.Overlay
	hub     string
}

// compare lets the controller rest before it lays the edits over the cluster, so that they are not blamed for what was due anyway.
func (s *simulator) compare(ctx context.Context, live client.Client, edits []edit) (*comparison, error) {
	c := &comparison{edits: edits, options: s.options, members: map[string]string{}}
	var err error
	if c.before, err = s.settle(ctx); err != nil {
		return nil, err
	}
	rested := s.overlay.Checkpoint()
	s.overlay.TakeEvents()
	if err := s.lay(ctx, live, edits); err != nil {
		return nil, err
	}
	applied := s.overlay.Checkpoint()
	if c.after, err = s.settle(ctx); err != nil {
		return nil, err
	}
	final := s.overlay.Checkpoint()

	c.due = s.overlay.Changes(nil, rested)
	c.collected = s.overlay.Changes(rested, applied)
	c.written = s.overlay.Changes(applied, final)
	c.net = s.overlay.Changes(rested, final)
	c.events = s.overlay.TakeEvents()
	c.denied = s.overlay.Denied()
	c.hasHidden = s.overlay.HasHidden()
	for name, config := range c.after.Members {
		server := overlay.ServerOf(config)
		c.members[server] = name
		if err := s.overlay.Err(server); err != nil {
			c.denied = append(c.denied, fmt.Sprintf("member %s: %v", name, err))
		}
	}
	delete(c.members, s.hub)
	return c, nil
}

func (s *simulator) settle(ctx context.Context) (*controller.Simulation, error) {
	for range maxStarts {
		result, err := controller.Simulate(ctx, s.config, s.options, s.overlay)
		// A plan that was made around a failed read could miss anything.
		if err := errors.Join(s.overlay.Err(s.hub), err); err != nil {
			return nil, fmt.Errorf("cannot follow the changes: %w", err)
		}
		if result.IsSettled {
			return result, nil
		}
	}
	return nil, fmt.Errorf("the controller would still be writing after %d rounds; `keyward status -A` shows objects that contend", maxStarts)
}

func (s *simulator) lay(ctx context.Context, live client.Client, edits []edit) error {
	config := rest.CopyConfig(s.config)
	config.Wrap(s.overlay.Wrap)
	inMemory, err := client.New(config, client.Options{Mapper: live.RESTMapper()})
	if err != nil {
		return err
	}
	for _, e := range edits {
		if e.after == nil {
			// It may have gone with its namespace or its owner.
			err = client.IgnoreNotFound(inMemory.Delete(ctx, e.before))
		} else {
			object := e.after.DeepCopy()
			object.SetResourceVersion("")
			err = inMemory.Update(ctx, object)
		}
		if err != nil {
			return fmt.Errorf("following the change to %s: %w", e.ref, err)
		}
	}
	return nil
}
