package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/rotation"
)

const answerPoll = 200 * time.Millisecond

// requestFlags are the flags of rotate and rollback, which differ only in their request.
type requestFlags struct {
	inspectFlags
	env                      Environment
	selector                 selectorFlag
	request                  rotation.Request
	reason                   string
	wait, force, dryRun, yes bool
	timeout                  time.Duration
}

// objectRequest is the request as it is made of one object.
type objectRequest struct {
	requestFlags
	object *generating
	// values names those that it is for.
	values []string
	// before is the latest revision that had a rollout when the request was made.
	before int64
	// editedAccounts names those that may move to another account, which leaves their former login as it is.
	editedAccounts []string
}

func rotateCommand(env Environment) *cobra.Command {
	f := requestFlags{env: env}
	cmd := f.command("rotate", "Replace generated values with new ones")
	cmd.Long += "\nOn a terminal, it asks before a purge."
	cmd.Example = `  keyward rotate db -n databases --dry-run
  keyward rotate db -n databases --wait
  keyward rotate db --value password --purge --reason "seen in a build log"
  keyward rotate -l team=payments
  keyward rotate password/broker`
	cmd.Flags().BoolVar(&f.request.Purge, "purge", false, "forget the former values, with no overlap and no way back; for use after a leak")
	cmd.Flags().BoolVar(&f.force, "force", false, "rotate although the last rotation is still rolling out; an account's former login then stops working")
	cmd.Flags().BoolVar(&f.request.EndSessions, "end-sessions", false, "with --purge, also end the open sessions of an account's former logins")
	cmd.Flags().Var(dryRunFlag{&f.dryRun}, "dry-run", "say which values would change and how, and change nothing")
	cmd.Flags().Lookup("dry-run").NoOptDefVal = "true"
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask before a purge")
	return cmd
}

func rollbackCommand(env Environment) *cobra.Command {
	f := requestFlags{env: env, request: rotation.Request{Rollback: true}}
	cmd := f.command("rollback", "Return generated values to what they were")
	cmd.Example = `  keyward rollback db -n databases --wait
  keyward rollback db --value password --to-revision 3 --reason "the new one broke the reports"`
	cmd.Flags().Int64Var(&f.request.Revision, "to-revision", 0, "the revision to return to, from keyward history; by default the last change is undone")
	cmd.Flags().BoolVar(&f.force, "force", false, "roll an account back although that takes away a former login which is in use")
	return cmd
}

func (f *requestFlags) command(verb, short string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   verb + " ([KIND/]NAME | -l SELECTOR)",
		Short: short,
		Long: short + ", in a ManagedSecret, an ExternalSecret or one of secretgen's generators.\n" +
			"A protected value changes only if --value names it.\n" +
			"It annotates that object with your own rights, and the controller does the rest.",
		Args: f.selector.nameOrSelector,
		RunE: f.run,
	}
	f.kubeFlags.bind(cmd)
	f.bindSettings(cmd)
	bindOutput(cmd, &f.output)
	f.selector.bind(cmd, "objects")
	cmd.ValidArgsFunction = f.completeNames(generatingKinds()...)
	cmd.Flags().StringSliceVar(&f.request.Values, "value", nil, "only these values; by default all that are not protected")
	cmd.Flags().StringVar(&f.reason, "reason", "", "why, for keyward history; anyone who can read the object can read it")
	cmd.Flags().BoolVar(&f.wait, "wait", false, "wait until the Secret has changed, and for a keepPrevious with until, until that has rolled out; after a purge, fail if a copy keeps the former value")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 5*time.Minute, "how long to wait for each object")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		f.request.Values = listOf(f.request.Values)
		// An unset shell variable must not come to mean all values.
		if cmd.Flags().Changed("value") && len(f.request.Values) == 0 {
			return errors.New("--value names none")
		}
		if f.request.Revision < 0 || f.request.Revision == 0 && cmd.Flags().Changed("to-revision") {
			return errors.New("--to-revision: revisions count from 1")
		}
		if f.request.Revision > 0 && f.selector.given() {
			return errors.New("--to-revision needs a name, because each object counts its own revisions")
		}
		if f.request.EndSessions && !f.request.Purge {
			return errors.New("--end-sessions goes with --purge")
		}
		if cmd.Flags().Changed("reason") {
			return f.request.SetReason(f.reason)
		}
		return nil
	}
	return cmd
}

func (f *requestFlags) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	SilenceLibraries()
	config, namespace, err := f.load()
	if err != nil {
		return err
	}
	c, err := client.New(config, client.Options{FieldOwner: cliManager})
	if err != nil {
		return err
	}
	f.request.Token = strings.ToLower(rand.Text()[:12])
	requests, err := f.prepareAll(ctx, cmd.ErrOrStderr(), c, namespace, args)
	if err != nil {
		return err
	}
	if f.request.Purge && !f.dryRun && !f.yes && isInteractive(cmd) {
		if err := confirmPurge(ctx, cmd.InOrStdin(), cmd.ErrOrStderr(), requests); err != nil {
			return err
		}
	}

	// Standard output has only the report, if that is for a program.
	text := cmd.OutOrStdout()
	if isStructured(f.output) {
		text = cmd.ErrOrStderr()
	}
	// Every request is made before any is waited for, so that one slow rollout delays no other purge.
	failures := make([]error, len(requests))
	for i, request := range requests {
		failures[i] = request.submit(ctx, c)
	}
	reports := make([]requestReport, len(requests))
	for i, request := range requests {
		if failures[i] == nil {
			failures[i] = request.follow(ctx, text, c)
		}
		reports[i] = request.report(failures[i])
	}
	return errors.Join(append(failures, printReports(cmd.OutOrStdout(), f.output, &f.selector, reports))...)
}

// prepareAll returns a request for each object that the caller means. It fails if any of them would be refused.
func (f *requestFlags) prepareAll(ctx context.Context, warnings io.Writer, c client.Client, namespace string, args []string) ([]*objectRequest, error) {
	if !f.selector.given() {
		object, err := findGenerating(ctx, c, namespace, args[0])
		if err != nil {
			return nil, err
		}
		request, err := f.prepare(object)
		return []*objectRequest{request}, err
	}
	objects, err := f.selector.list(ctx, warnings, c, namespace, generatingKinds())
	if err != nil {
		return nil, err
	}
	var requests []*objectRequest
	var refusals []error
	for _, object := range objects {
		if len(f.valuesOf(object)) == 0 {
			_, _ = fmt.Fprintf(warnings, "Skipped %s, which has no value that this request changes.\n", object)
			continue
		}
		request, err := f.prepare(object)
		requests, refusals = append(requests, request), append(refusals, err)
	}
	if len(requests) == 0 {
		return nil, fmt.Errorf("nothing in namespace %s matches %s and has a value that this request changes", namespace, &f.selector)
	}
	if err := errors.Join(refusals...); err != nil {
		return nil, fmt.Errorf("nothing was changed, because %w", err)
	}
	return requests, nil
}

// valuesOf names the values of an object that the request is for.
func (f *requestFlags) valuesOf(object *generating) []string {
	protected := object.protected()
	return slices.DeleteFunc(object.values(), func(name string) bool { return !f.request.Concerns(name, protected.Has(name)) })
}

// prepare fails if the request would be refused or do harm.
func (f *requestFlags) prepare(object *generating) (*objectRequest, error) {
	values := object.values()
	if len(values) == 0 {
		return nil, fmt.Errorf("%s has no generated value", object)
	}
	for _, name := range f.request.Values {
		if !slices.Contains(values, name) {
			return nil, fmt.Errorf("%s has no generated value %q; it has %s", object, name, strings.Join(values, ", "))
		}
	}
	r := &objectRequest{requestFlags: *f, object: object, values: f.valuesOf(object)}
	if len(r.values) == 0 {
		return nil, fmt.Errorf("every generated value of %s is protected; name the one to change with --value: %s", object, strings.Join(values, ", "))
	}
	if err := r.prepareForAccounts(object); err != nil {
		return nil, err
	}
	mayInterruptRollout := f.force || f.request.Purge || f.request.Rollback
	for _, v := range r.rollouts(object) {
		r.before = max(r.before, v.Revision)
		if isInStages(v) && !mayInterruptRollout {
			return nil, errStillInStages(object, v)
		}
		if v.Rollout.State == v1alpha1.RolloutWaiting && !mayInterruptRollout {
			return nil, fmt.Errorf("%s is still rolling out revision %d, and another would drop the value that is in use; wait, or use --force. Behind: %s", object, v.Revision, waitingFor(v.Rollout))
		}
	}
	earlier := rotation.ParseRequest(object.GetAnnotations()[dialect.AnnotationRequest])
	_, answered := answerTo(object, earlier.Token)
	earlierIsPending := earlier.Token != "" && !answered
	if earlierIsPending && !r.request.Supersedes(earlier, object.protected()) {
		return nil, fmt.Errorf("%s has not answered an earlier request%s; wait for it, or withdraw it by removing the annotation %s", object, object.trouble(), dialect.AnnotationRequest)
	}
	return r, nil
}

// submit writes the request to the object's annotation. In a dry run, the API server only checks that write.
func (f *objectRequest) submit(ctx context.Context, c client.Client) error {
	if f.dryRun {
		c = client.NewDryRunClient(c)
	}
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		err := dialect.Annotate(ctx, c, f.object.Unstructured, map[string]*string{dialect.AnnotationRequest: new(f.request.String())})
		if apierrors.IsConflict(err) {
			return cmp.Or(f.prepareAgain(ctx, c), err)
		}
		return err
	})
}

// prepareAgain is for an object that has changed since it was read. The caller may have agreed only to the values that it had then.
func (f *objectRequest) prepareAgain(ctx context.Context, c client.Client) error {
	if err := c.Get(ctx, client.ObjectKeyFromObject(f.object), f.object.Unstructured); err != nil {
		return err
	}
	again, err := f.prepare(f.object)
	if err != nil {
		return err
	}
	if !slices.Equal(again.values, f.values) {
		return fmt.Errorf("the values of %s have just been edited, so nothing was changed; run the command again", f.object)
	}
	*f = *again
	return nil
}

// follow says what has been asked for, and with --wait, what comes of it.
func (f *objectRequest) follow(ctx context.Context, out io.Writer, c client.Client) error {
	object, done := f.object, "rotated"
	if f.request.Rollback {
		done = "rolled back"
	}
	switch {
	case f.dryRun:
		_, err := fmt.Fprintf(out, "%s would be %s (dry run)\n%s", object, done, f.preview())
		return err
	case !f.wait:
		_, err := fmt.Fprintf(out, "%s will be %s\n%s", object, done, f.summary())
		return err
	}
	deadline := time.After(f.timeout)
	if err := f.awaitAnswer(ctx, c, object, deadline); err != nil {
		return err
	}
	if err := f.awaitStages(ctx, out, c, object, deadline); err != nil {
		return err
	}
	if _, err := fmt.Fprintf(out, "%s %s\n%s", object, done, f.summary()); err != nil {
		return err
	}
	// A purged login is retired before the rollout, and any other after it.
	if f.request.Purge {
		if err := f.awaitRetirement(ctx, out, c, object, deadline); err != nil {
			return err
		}
	}
	rolledOut, err := f.awaitRollout(ctx, out, c, object, deadline)
	if err == nil && !f.request.Purge {
		err = f.awaitRetirement(ctx, out, c, object, deadline)
	}
	if err != nil {
		return err
	}
	return f.conclude(ctx, out, object, rolledOut, deadline)
}

func answerTo(object *generating, token string) (ledger.Answer, bool) {
	answers := dialect.Answers(object)
	if i := slices.IndexFunc(answers, func(a ledger.Answer) bool { return a.Token == token }); i >= 0 {
		return answers[i], true
	}
	return ledger.Answer{}, false
}

func (f *objectRequest) awaitAnswer(ctx context.Context, c client.Client, object *generating, deadline <-chan time.Time) error {
	for {
		err := c.Get(ctx, client.ObjectKeyFromObject(object), object.Unstructured)
		switch answer, answered := answerTo(object, f.request.Token); {
		case err != nil:
			return fmt.Errorf("the request stands, but its outcome cannot be read: %w", err)
		case answered && answer.Refusal != "":
			return fmt.Errorf("%s refused: %s", object, problem.Printable(answer.Refusal))
		case answered:
			return nil
		case rotation.ParseRequest(object.GetAnnotations()[dialect.AnnotationRequest]).Token != f.request.Token:
			return fmt.Errorf("someone replaced or removed the request before its answer was seen; check the Events of %s", object)
		}
		if err := awaitNextPoll(ctx, object, deadline, f.timeout); err != nil {
			return err
		}
	}
}

// awaitNextPoll returns an error if the wait for an object's answer is over. deadline fires once timeout has passed.
func awaitNextPoll(ctx context.Context, object *generating, deadline <-chan time.Time, timeout time.Duration) error {
	select {
	case <-time.After(answerPoll):
		return nil
	case <-deadline:
		return fmt.Errorf("%s did not answer in %v%s; the request stands", object, timeout, object.trouble())
	case <-ctx.Done():
		return errors.New("stopped waiting; the request stands")
	}
}
