package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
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
	env         Environment
	request     rotation.Request
	wait, force bool
	timeout     time.Duration
	// before is the latest revision that had a rollout when the request was made.
	before int64
	// editedAccounts names those that may move to another account, which leaves their former login as it is.
	editedAccounts []string
}

func rotateCommand(env Environment) *cobra.Command {
	f := requestFlags{env: env}
	cmd := f.command("rotate", "Replace generated values with new ones")
	cmd.Example = `  keyward rotate db -n databases --wait
  keyward rotate db --value password --purge
  keyward rotate password/broker`
	cmd.Flags().BoolVar(&f.request.Purge, "purge", false, "forget the former values, with no overlap and no way back; for use after a leak")
	cmd.Flags().BoolVar(&f.force, "force", false, "rotate although the last rotation is still rolling out; an account's former login then stops working")
	cmd.Flags().BoolVar(&f.request.EndSessions, "end-sessions", false, "with --purge, also end the open sessions of an account's former logins")
	return cmd
}

func rollbackCommand(env Environment) *cobra.Command {
	f := requestFlags{env: env, request: rotation.Request{Rollback: true}}
	cmd := f.command("rollback", "Return generated values to what they were")
	cmd.Example = `  keyward rollback db -n databases --wait
  keyward rollback db --value password --to-revision 3`
	cmd.Flags().Int64Var(&f.request.Revision, "to-revision", 0, "the revision to return to, from status.values; by default the last change is undone")
	cmd.Flags().BoolVar(&f.force, "force", false, "roll an account back although that takes away a former login which is in use")
	return cmd
}

func (f *requestFlags) command(verb, short string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   verb + " [KIND/]NAME",
		Short: short,
		Long:  short + ", in a ManagedSecret, an ExternalSecret or one of secretgen's generators.\nIt annotates that object with your own rights, and the controller does the rest.",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.run(cmd.Context(), cmd.OutOrStdout(), args[0])
		},
	}
	f.kubeFlags.bind(cmd)
	f.bindSettings(cmd)
	cmd.ValidArgsFunction = f.completeNames(generatingKinds()...)
	cmd.Flags().StringSliceVar(&f.request.Values, "value", nil, "only these values; by default all")
	cmd.Flags().BoolVar(&f.wait, "wait", false, "wait until the Secret has changed, and for a keepPrevious with until, until that has rolled out; after a purge, fail if a copy keeps the former value")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 5*time.Minute, "how long to wait")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		f.request.Values = listOf(f.request.Values)
		// An unset shell variable must not come to mean all values.
		if cmd.Flags().Changed("value") && len(f.request.Values) == 0 {
			return errors.New("--value names none")
		}
		if f.request.Revision < 0 || f.request.Revision == 0 && cmd.Flags().Changed("to-revision") {
			return errors.New("--to-revision: revisions count from 1")
		}
		if f.request.EndSessions && !f.request.Purge {
			return errors.New("--end-sessions goes with --purge")
		}
		return nil
	}
	return cmd
}

func (f *requestFlags) run(ctx context.Context, out io.Writer, name string) error {
	config, namespace, err := f.load()
	if err != nil {
		return err
	}
	c, err := client.New(config, client.Options{FieldOwner: cliManager})
	if err != nil {
		return err
	}
	f.request.Token = strings.ToLower(rand.Text()[:12])
	var object *generating
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object, err = findGenerating(ctx, c, namespace, name)
		if err != nil {
			return err
		}
		return f.submit(ctx, c, object)
	})
	if err != nil {
		return err
	}
	done := "rotated"
	if f.request.Rollback {
		done = "rolled back"
	}
	if !f.wait {
		_, err = fmt.Fprintf(out, "%s will be %s\n", object, done)
		return err
	}
	deadline := time.After(f.timeout)
	if err := f.awaitAnswer(ctx, c, object, deadline); err != nil {
		return err
	}
	if err := f.awaitStages(ctx, out, c, object, deadline); err != nil {
		return err
	}
	if _, err := fmt.Fprintf(out, "%s %s\n", object, done); err != nil {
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

// submit writes the request to the object's annotation, unless it would be refused or do harm.
func (f *requestFlags) submit(ctx context.Context, c client.Client, object *generating) error {
	values := object.values()
	if len(values) == 0 {
		return fmt.Errorf("%s has no generated value", object)
	}
	for _, name := range f.request.Values {
		if !slices.Contains(values, name) {
			return fmt.Errorf("%s has no generated value %q; it has %s", object, name, strings.Join(values, ", "))
		}
	}
	if err := f.prepareForAccounts(object); err != nil {
		return err
	}
	mayInterruptRollout := f.force || f.request.Purge || f.request.Rollback
	for _, v := range f.rollouts(object) {
		f.before = max(f.before, v.Revision)
		if isInStages(v) && !mayInterruptRollout {
			return errStillInStages(object, v)
		}
		if v.Rollout.State == v1alpha1.RolloutWaiting && !mayInterruptRollout {
			return fmt.Errorf("%s is still rolling out revision %d, and another would drop the value that is in use; wait, or use --force. Behind: %s", object, v.Revision, waitingFor(v.Rollout))
		}
	}
	earlier := rotation.ParseRequest(object.GetAnnotations()[dialect.AnnotationRequest])
	_, answered := answerTo(object, earlier.Token)
	earlierIsPending := earlier.Token != "" && !answered
	if earlierIsPending && !f.request.Supersedes(earlier) {
		return fmt.Errorf("%s has not answered an earlier request%s; wait for it, or withdraw it by removing the annotation %s", object, object.trouble(), dialect.AnnotationRequest)
	}
	return dialect.Annotate(ctx, c, object.Unstructured, map[string]*string{dialect.AnnotationRequest: new(f.request.String())})
}

func answerTo(object *generating, token string) (ledger.Answer, bool) {
	answers := dialect.Answers(object)
	if i := slices.IndexFunc(answers, func(a ledger.Answer) bool { return a.Token == token }); i >= 0 {
		return answers[i], true
	}
	return ledger.Answer{}, false
}

func (f *requestFlags) awaitAnswer(ctx context.Context, c client.Client, object *generating, deadline <-chan time.Time) error {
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
		select {
		case <-time.After(answerPoll):
		case <-deadline:
			return fmt.Errorf("%s did not answer in %v%s; the request stands", object, f.timeout, object.trouble())
		case <-ctx.Done():
			return errors.New("stopped waiting; the request stands")
		}
	}
}
