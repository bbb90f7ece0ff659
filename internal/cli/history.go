package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/app/history"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

type historyFlags struct {
	kubeFlags
	selector selectorFlag
	output   string
	values   []string
}

// historyReport is what history prints for one object.
type historyReport struct {
	Kind      string             `json:"kind"`
	Namespace string             `json:"namespace"`
	Name      string             `json:"name"`
	Revisions []history.Revision `json:"revisions"`
	Unseen    []string           `json:"unseen,omitempty"`
}

func historyCommand() *cobra.Command {
	var f historyFlags
	cmd := &cobra.Command{
		Use:   "history ([KIND/]NAME | -l SELECTOR)",
		Short: "List the revisions of generated values, with when and why each came",
		Long: "List the revisions of an object's generated values, with when each came, why, and the reason that a request stated.\n" +
			fmt.Sprintf("A revision that was purged or has aged out stays in the list without its value, up to %d for a value and %d for an object.\n", ledger.MaxForgottenOfValue, ledger.MaxForgotten) +
			"It reads the object's ledger, which is a Secret, with your own rights. It prints no value.",
		Example: `  keyward history db -n databases
  keyward history db --value password -o wide`,
		Args:              f.selector.nameOrSelector,
		RunE:              f.run,
		ValidArgsFunction: f.completeNames(generatingKinds()...),
	}
	f.bind(cmd)
	f.selector.bind(cmd, "objects")
	bindOutput(cmd, &f.output, outputWide)
	cmd.Flags().StringSliceVar(&f.values, "value", nil, "only these values; by default all")
	return cmd
}

func (f *historyFlags) run(cmd *cobra.Command, args []string) error {
	config, namespace, err := f.load()
	if err != nil {
		return err
	}
	c, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}
	reports, err := f.read(cmd.Context(), cmd.ErrOrStderr(), c, namespace, args)
	if err != nil {
		return err
	}
	if err := f.keepNamedValues(reports); err != nil {
		return err
	}
	if isStructured(f.output) {
		return printReports(cmd.OutOrStdout(), f.output, &f.selector, reports)
	}
	return f.print(cmd.OutOrStdout(), reports)
}

func (f *historyFlags) read(ctx context.Context, warnings io.Writer, c client.Client, namespace string, args []string) ([]historyReport, error) {
	if !f.selector.given() {
		report, err := historyOfName(ctx, c, namespace, args[0])
		return []historyReport{report}, err
	}
	objects, err := f.selector.list(ctx, warnings, c, namespace, generatingKinds())
	if err != nil {
		return nil, err
	}
	var reports []historyReport
	for _, object := range slices.DeleteFunc(objects, func(object *generating) bool { return len(object.values()) == 0 }) {
		report, err := historyOf(ctx, c, object)
		if err != nil {
			return nil, err
		}
		reports = append(reports, report)
	}
	if len(reports) == 0 {
		return nil, fmt.Errorf("nothing in namespace %s matches %s and has a generated value", namespace, &f.selector)
	}
	return reports, nil
}

// historyOfName also finds a ledger that has outlived its object.
func historyOfName(ctx context.Context, c client.Client, namespace, argument string) (historyReport, error) {
	kinds, name, err := parseKindName(argument, generatingKinds())
	if err != nil {
		return historyReport{}, err
	}
	object, notFound := findGenerating(ctx, c, namespace, argument)
	if notFound == nil {
		report, err := historyOf(ctx, c, object)
		if err == nil && len(report.Revisions) == 0 && len(object.values()) == 0 {
			err = fmt.Errorf("%s has no generated value; the history of a value that it reads from a store is in that store", object)
		}
		return report, err
	}
	var reports []historyReport
	for _, kind := range kinds {
		content, err := history.Read(ctx, c, owned.API{Kind: kind.Kind}.Owner(namespace, name))
		if err != nil && !apierrors.IsForbidden(err) {
			return historyReport{}, errors.Join(notFound, err)
		}
		if content != nil {
			reports = append(reports, historyReport{kind.Kind, namespace, name, history.Of(content), []string{"the object itself, so this is from its ledger alone: " + notFound.Error()}})
		}
	}
	if len(reports) != 1 {
		return historyReport{}, notFound
	}
	return reports[0], nil
}

func historyOf(ctx context.Context, c client.Reader, object *generating) (historyReport, error) {
	report := historyReport{Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
	owner := owned.API{Kind: report.Kind}.Owner(report.Namespace, report.Name)
	managed, hasStatus := object.managed()
	switch content, err := history.Read(ctx, c, owner); {
	case apierrors.IsForbidden(err) && hasStatus:
		report.Revisions = history.OfStatus(managed.Status.Values)
		report.Unseen = []string{fmt.Sprintf("the causes and the older revisions, as you may not get %s", ledger.Ref(owner))}
	case err != nil:
		return report, err
	case content == nil:
		report.Revisions = history.OfStatus(managed.Status.Values)
		report.Unseen = []string{fmt.Sprintf("the ledger of %s, which does not exist%s", object, object.trouble())}
	default:
		report.Revisions = history.Of(content)
	}
	return report, nil
}

// keepNamedValues applies --value, and fails for a name that no revision has.
func (f *historyFlags) keepNamedValues(reports []historyReport) error {
	named := listOf(f.values)
	if len(named) == 0 {
		return nil
	}
	var known []string
	for i := range reports {
		for _, revision := range reports[i].Revisions {
			known = append(known, revision.Value)
		}
		reports[i].Revisions = slices.DeleteFunc(reports[i].Revisions, func(r history.Revision) bool { return !slices.Contains(named, r.Value) })
	}
	slices.Sort(known)
	for _, name := range named {
		if !slices.Contains(known, name) {
			return fmt.Errorf("no revision is of a value %q; the values are: %s", name, cmp.Or(strings.Join(slices.Compact(known), ", "), "none"))
		}
	}
	return nil
}

func (f *historyFlags) print(out io.Writer, reports []historyReport) error {
	rows := newTable(out)
	row := func(object, request, detail string, cells ...string) {
		if f.selector.given() {
			cells = slices.Insert(cells, 0, object)
		}
		if f.output == outputWide {
			cells = append(cells, request, detail)
		}
		rows.row(cells...)
	}
	row("NAME", "REQUEST", "DETAIL", "REVISION", "VALUE", "TIME", "STATE", "CAUSE", "REASON")
	var unseen []string
	for _, report := range reports {
		unseen = append(unseen, report.Unseen...)
		for _, r := range report.Revisions {
			when := "-"
			if !r.Time.IsZero() {
				when = r.Time.UTC().Format(time.RFC3339)
			}
			row(strings.ToLower(report.Kind)+"/"+report.Name, cmp.Or(r.Request, "-"), cmp.Or(r.Detail, "-"),
				fmt.Sprint(r.Revision), r.Value, when, string(r.State), string(r.Cause), cmp.Or(r.Reason, "-"))
		}
	}
	if err := rows.Flush(); err != nil {
		return err
	}
	for _, line := range unseen {
		_, _ = fmt.Fprintln(out, "Not seen:", oneLine(line))
	}
	return nil
}
