package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"keyward.dev/keyward/internal/app/inspect"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube/owned"
)

// statusFilter narrows status to one name, or to the objects with some labels. Its zero value keeps everything.
type statusFilter struct {
	labels selectorFlag
	// kind is as it was typed, and is empty for a bare name.
	kind, name string
}

// parse checks the command's arguments. It takes any kind, since the controller's dialects decide which there are.
func (f *statusFilter) parse(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if err := f.labels.nameOrSelector(cmd, args); err != nil {
		return err
	}
	f.name = args[0]
	if kind, name, qualified := strings.Cut(args[0], "/"); qualified {
		f.kind, f.name = kind, name
	}
	if !dialect.IsObjectName(f.name) {
		return fmt.Errorf("%q is not an object's name; write NAME or KIND/NAME", f.name)
	}
	return nil
}

func (f *statusFilter) isSet() bool { return f.name != "" || f.labels.given() }

// String describes a filter that is set, as the end of a sentence.
func (f *statusFilter) String() string {
	if f.labels.given() {
		return "with the labels " + f.labels.String()
	}
	return "called " + strings.TrimPrefix(f.kind+"/"+f.name, "/")
}

func (f *statusFilter) entries(ctx context.Context, s inspection, all []inspect.Entry) ([]inspect.Entry, error) {
	if f.labels.given() {
		return s.WithLabels(ctx, all, f.labels.selector())
	}
	return slices.DeleteFunc(all, func(e inspect.Entry) bool { return !f.hasName(s, e.Owner) }), nil
}

// ledgers goes by the former owner's name. Its labels have gone with it, so a selector matches none.
func (f *statusFilter) ledgers(s inspection, all []inspect.RetainedLedger) []inspect.RetainedLedger {
	return slices.DeleteFunc(all, func(l inspect.RetainedLedger) bool { return f.labels.given() || !f.hasName(s, l.Owner) })
}

// copies goes by each copy's own name and labels.
func (f *statusFilter) copies(s inspection, all []inspect.ReceivedCopy) []inspect.ReceivedCopy {
	return slices.DeleteFunc(all, func(c inspect.ReceivedCopy) bool {
		self := owned.API{Kind: string(c.Kind)}.Owner(c.Namespace, c.Name)
		return !f.labels.matches(c.Labels) || !f.hasName(s, self)
	})
}

func (f *statusFilter) hasName(s inspection, object owned.Owner) bool {
	if f.name == "" {
		return true
	}
	return object.Name == f.name && (f.kind == "" || isCalled(s.GroupVersionKindOf(object.API), f.kind))
}

// noMatch says that nothing was left, without claiming that about what could not be read.
func (f *statusFilter) noMatch(s inspection) error {
	where := "the cluster"
	if s.namespace != "" {
		where = "namespace " + s.namespace
	}
	if s.Incomplete() {
		return fmt.Errorf("found nothing %s in %s, but some kinds could not be listed: %s", f, where, strings.Join(s.Unseen(), "; "))
	}
	return fmt.Errorf("found nothing %s that Keyward manages in %s; run status with no name or selector to see what there is", f, where)
}
