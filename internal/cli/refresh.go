package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/dialect"
)

var managedSecretKind = v1alpha1.GroupVersion.WithKind("ManagedSecret")

type refreshFlags struct {
	kubeFlags
	output  string
	wait    bool
	timeout time.Duration
	labels  selectorFlag
	// reports collects the outcomes, which -l prints as one list.
	reports []refreshReport
}

// refreshReport is what refresh prints.
type refreshReport struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Result is Requested, Refreshed or Failed. Message says why it failed.
	Result  string           `json:"result"`
	Message string           `json:"message,omitempty"`
	Values  []refreshedValue `json:"values,omitempty"`
}

type refreshedValue struct {
	v1alpha1.RemoteValueStatus
	// PreviousVersion is the one that it had before the request, if that differs.
	PreviousVersion string `json:"previousVersion,omitempty"`
}

func refreshCommand() *cobra.Command {
	var f refreshFlags
	cmd := &cobra.Command{
		Use:   "refresh ([KIND/]NAME | -l SELECTOR)",
		Short: "Read a ManagedSecret's or an ExternalSecret's values from their stores now",
		Long: "Read a ManagedSecret's values from their stores now, and report the version that each then has.\n" +
			"The login of each account is checked, and a step that has failed is tried again.\n" +
			"An ExternalSecret is refreshed whatever its policy, and keeps its generated values.\n" +
			"It annotates that object with your own rights, and the controller does the rest.\n" +
			"A bare NAME is an ExternalSecret's only if no ManagedSecret has it. With -l, the objects are refreshed in turn, each within --timeout.\n" +
			"It exits with 1 if an object is not Ready after the reads, or does not answer in time. A request that has timed out still stands.",
		Example: `  keyward refresh app -n shop
  keyward refresh es/app -o json
  keyward refresh -n shop -l store=vault`,
		Args: f.labels.nameOrSelector,
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.labels.given() {
				return f.runSelected(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
			}
			return f.run(cmd.Context(), cmd.OutOrStdout(), args[0])
		},
		ValidArgsFunction: f.completeNames(refreshedKinds()...),
	}
	f.bind(cmd)
	bindOutput(cmd, &f.output, outputWide)
	f.labels.bind(cmd, "objects")
	cmd.Flags().BoolVar(&f.wait, "wait", true, "wait until the stores have been read and the Secret is current")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 5*time.Minute, "how long to wait")
	return cmd
}

func (f *refreshFlags) run(ctx context.Context, out io.Writer, argument string) error {
	kinds, name, err := parseKindName(argument, refreshedKinds())
	if err != nil {
		return err
	}
	c, namespace, err := f.connect()
	if err != nil {
		return err
	}
	return f.refresh(ctx, out, c, kinds, client.ObjectKey{Namespace: namespace, Name: name})
}

func (f *refreshFlags) connect() (c client.Client, namespace string, _ error) {
	config, namespace, err := f.load()
	if err != nil {
		return nil, "", err
	}
	c, err = client.New(config, client.Options{FieldOwner: cliManager})
	return c, namespace, err
}

func (f *refreshFlags) refresh(ctx context.Context, out io.Writer, c client.Client, kinds []schema.GroupVersionKind, key client.ObjectKey) error {
	object, err := requestRefresh(ctx, c, kinds, key)
	if err != nil {
		return err
	}
	report := refreshReport{Kind: object.GetKind(), Namespace: key.Namespace, Name: key.Name, Result: "Requested"}
	if !f.wait {
		return f.print(out, report, object.String()+" will be refreshed")
	}

	if object.traits().IsRefreshed != nil {
		return f.reportSync(ctx, out, c, object, report)
	}
	before, _ := object.managed()
	answer, err := f.awaitAnswer(ctx, c, object)
	if err != nil {
		return err
	}
	after, _ := object.managed()
	report.Values = refreshedValues(before.Status.RemoteValues, after.Status.RemoteValues)
	return f.conclude(out, object, report, answer.Failure)
}

// conclude prints the outcome of a refresh, which has succeeded if cause is empty.
func (f *refreshFlags) conclude(out io.Writer, object *generating, report refreshReport, cause string) error {
	if cause == "" {
		report.Result = "Refreshed"
		return f.print(out, report, object.String()+" refreshed")
	}
	report.Result, report.Message = "Failed", cause
	failure := fmt.Errorf("%s is not current: %s", object, cause)
	if !isStructured(f.output) {
		return failure
	}
	return errors.Join(failure, f.print(out, report, ""))
}

// refreshedKinds returns the kinds that can be refreshed, in the order in which a bare name is looked for.
func refreshedKinds() []schema.GroupVersionKind {
	kinds := []schema.GroupVersionKind{managedSecretKind}
	for _, traits := range allTraits() {
		if traits.IsRefreshed != nil {
			kinds = append(kinds, traits.GroupVersionKind)
		}
	}
	return kinds
}

// findFirst returns the first kind's error if no kind has the object.
func findFirst(ctx context.Context, c client.Client, kinds []schema.GroupVersionKind, key client.ObjectKey) (_ *generating, firstErr error) {
	for _, kind := range kinds {
		object := &generating{&unstructured.Unstructured{}}
		object.SetGroupVersionKind(servedAs(c, kind))
		err := c.Get(ctx, key, object.Unstructured)
		if err == nil {
			return object, nil
		}
		firstErr = cmp.Or(firstErr, err)
		if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) && !meta.IsNoMatchError(err) {
			break
		}
	}
	return nil, firstErr
}

// requestRefresh returns the object as it was when the request was made.
func requestRefresh(ctx context.Context, c client.Client, kinds []schema.GroupVersionKind, key client.ObjectKey) (object *generating, err error) {
	token := strings.ToLower(rand.Text()[:12])
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object, err = findFirst(ctx, c, kinds, key)
		if err != nil {
			return err
		}
		if managed, is := object.managed(); is && !hasValuesToRefresh(managed.Spec) {
			return fmt.Errorf("%s has no value with store or home, and no account; to get new generated values, use keyward rotate", object)
		}
		return dialect.Annotate(ctx, c, object.Unstructured, map[string]*string{dialect.AnnotationRefreshRequest: &token})
	})
	return object, err
}

func hasValuesToRefresh(spec v1alpha1.ManagedSecretSpec) bool {
	for _, v := range spec.Values {
		if v.Store != nil || v.Home != nil || v.Account != nil {
			return true
		}
	}
	return false
}

// awaitAnswer follows the annotation, and not our own token. If someone else's request has replaced ours, its reads began later still.
func (f *refreshFlags) awaitAnswer(ctx context.Context, c client.Reader, object *generating) (v1alpha1.RefreshStatus, error) {
	var none v1alpha1.RefreshStatus
	deadline := time.After(f.timeout)
	for {
		if err := c.Get(ctx, client.ObjectKeyFromObject(object), object.Unstructured); err != nil {
			return none, fmt.Errorf("the request stands, but its outcome cannot be read: %w", err)
		}
		token := dialect.RefreshToken(object.GetAnnotations()[dialect.AnnotationRefreshRequest])
		if token == "" {
			return none, fmt.Errorf("someone removed the request before its answer was seen; check the status of %s", object)
		}
		managed, _ := object.managed()
		for _, answer := range managed.Status.Refreshes {
			if answer.Token == token {
				return answer, nil
			}
		}
		select {
		case <-time.After(answerPoll):
		case <-deadline:
			return none, fmt.Errorf("%s did not answer in %v%s; the request stands. With an earlier release's CRDs, status cannot show the answer", object, f.timeout, object.trouble())
		case <-ctx.Done():
			return none, errors.New("stopped waiting; the request stands")
		}
	}
}

func refreshedValues(before, after []v1alpha1.RemoteValueStatus) (values []refreshedValue) {
	for _, v := range after {
		value := refreshedValue{RemoteValueStatus: v}
		for _, earlier := range before {
			if earlier.Name == v.Name && earlier.Version != v.Version {
				value.PreviousVersion = earlier.Version
			}
		}
		values = append(values, value)
	}
	return values
}

func (f *refreshFlags) print(out io.Writer, report refreshReport, headline string) error {
	f.reports = append(f.reports, report)
	switch {
	case isStructured(f.output) && f.labels.given():
		return nil
	case isStructured(f.output):
		return printStructured(out, f.output, report)
	}
	rows := newTable(out)
	rows.row(headline)
	for _, v := range report.Values {
		rows.row("  "+v.Name, v.describe())
		if f.output == outputWide {
			for _, match := range v.Matches {
				rows.row("    "+match.Key, "version "+match.Version)
			}
		}
	}
	return rows.Flush()
}

func (v refreshedValue) describe() string {
	switch {
	case v.Found > 0:
		return fmt.Sprint(v.Found, " found")
	case v.PreviousVersion != "":
		return fmt.Sprintf("version %s, was %s", v.Version, v.PreviousVersion)
	}
	return "version " + v.Version
}
