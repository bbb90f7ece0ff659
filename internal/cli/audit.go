package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/duration"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/app/audit"
	"keyward.dev/keyward/internal/base/problem"
)

// The formats that only audit has.
const (
	outputCSV  = "csv"
	outputHTML = "html"
)

// auditedKinds are those whose name is that of a credential's Secret.
var auditedKinds = []schema.GroupVersionKind{secretKind, v1alpha1.GroupVersion.WithKind("ManagedSecret")}

var auditHelp = `List every credential with its age, next rotation, expiry, backup state, copies and consumers.
A credential is a Secret together with its copies, whether or not Keyward manages it.

The flags of a credential are:
  expired     a certificate, token or lease is past its end
  overdue     a scheduled rotation is late, or a value is older than --max-age
  expiring    it ends within --expiring-within, and Keyward is not about to renew it
  stale-pod   a pod may still have a former value
  stale-copy  a copy differs from its source
  unused      no workload, ServiceAccount, Ingress, Gateway or object of Keyward's names it
  unmanaged   neither Keyward nor another controller keeps it

It only reads, with your own rights, and prints no value. It says what it could not see, and puts
a question mark after a flag that it could therefore not check. It leaves out:
  ` + strings.Join(audit.LeftOut, "\n  ")

func auditCommand(env Environment) *cobra.Command {
	var f inspectFlags
	var selector selectorFlag
	var everywhere bool
	var options audit.Options
	_ = options.Policy.ExpiringWithin.Set("30d") // It is a duration.
	thresholds := audit.Thresholds{}
	cmd := &cobra.Command{
		Use:   "audit [[KIND/]NAME]",
		Short: "List every credential, and flag those that need attention",
		Long:  auditHelp,
		Example: `  keyward audit -A
  keyward audit db -n shop
  keyward audit -A -o html > audit.html
  keyward audit -A --max-age 90d --fail-on expired,overdue,unmanaged=20`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: f.completeNames(auditedKinds...),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) > 0 {
				if selector.given() {
					return errors.New("give a name or --selector, and not both")
				}
				_, options.Name, err = parseKindName(args[0], auditedKinds)
				if err != nil {
					return err
				}
			}
			ctx, cancel := context.WithCancel(cmd.Context())
			defer cancel()
			s, err := f.inspect(ctx, env)
			if err != nil {
				return err
			}
			if !everywhere {
				options.Namespace = s.namespace
			}
			options.Selector = selector.selector()
			options.BackupStore = f.engine.options.BackupStore
			report, err := audit.Run(ctx, s.Inventory, options)
			if err != nil {
				return err
			}
			report.Stopped = s.stopped
			if err := printAudit(env, s, report, options, f.output); err != nil {
				return err
			}
			return thresholds.Check(report)
		},
	}
	f.kubeFlags.bind(cmd)
	bindOutput(cmd, &f.output, outputWide, outputCSV, outputHTML)
	f.bindSettings(cmd)
	selector.bind(cmd, "Secrets")
	flags := cmd.Flags()
	flags.BoolVarP(&everywhere, "all-namespaces", "A", false, "all namespaces")
	flags.Var(&options.Policy.ExpiringWithin, "expiring-within", "how near its end a credential counts as expiring")
	flags.Var(&options.Policy.MaxAge, "max-age", "the age at which any value counts as overdue, such as 90d; by default only its schedule counts")
	flags.Var(thresholds, "fail-on", "exit with 1 if credentials have these flags, or may have; FLAG=N allows N of them, and any stands for every flag")
	return cmd
}

func printAudit(env Environment, s inspection, report *audit.Report, options audit.Options, output string) error {
	switch {
	case isStructured(output):
		return printStructured(env.Stdout, output, report)
	case output == outputHTML:
		return audit.WriteHTML(env.Stdout, report)
	case output == outputCSV:
		// A row that is no credential would spoil the spreadsheet's sums.
		defer s.printCaveats(env.Stderr)
		return audit.WriteCSV(env.Stdout, report)
	}
	defer s.printCaveats(env.Stdout)
	if len(report.Items) == 0 {
		_, err := fmt.Fprintf(env.Stdout, "Found no credential in %s.\n", oneLine(report.Scope))
		return err
	}
	if err := printCredentials(env.Stdout, report, options.Namespace == "", output == outputWide); err != nil {
		return err
	}
	if options.Name != "" {
		for i := range report.Items {
			printCredentialDetails(env.Stdout, &report.Items[i])
		}
		return nil
	}
	_, err := fmt.Fprintf(env.Stdout, "\n%s\n", summaryOfAudit(report))
	return err
}

func printCredentials(w io.Writer, report *audit.Report, withNamespace, wide bool) error {
	t := newTable(w)
	row := func(namespace string, usual []string, further ...string) {
		if withNamespace {
			usual = append([]string{namespace}, usual...)
		}
		if wide {
			usual = append(usual, further...)
		}
		t.row(usual...)
	}
	row("NAMESPACE", []string{"NAME", "MANAGED BY", "AGE", "ROTATION", "EXPIRY", "BACKUP", "COPIES", "CONSUMERS", "FLAGS"}, "TYPE", "USED BY", "FINDINGS")
	for _, c := range report.Items {
		manager := "-"
		if c.ManagedBy != nil {
			manager = strings.ToLower(c.ManagedBy.Kind) + "/" + c.ManagedBy.Name
		}
		var consumers, messages []string
		for _, consumer := range c.Consumers {
			consumers = append(consumers, consumer.String())
		}
		for _, finding := range c.Findings {
			messages = append(messages, finding.Message)
		}
		const mostNamed = 3
		row(c.Namespace, []string{
			c.Name, manager, ageOfCredential(c.Since, report.Time), relativeTime(c.NextRotation, report.Time), relativeTime(c.Expiry, report.Time),
			string(c.Backup), strconv.Itoa(len(c.Copies)), strconv.Itoa(len(c.Consumers)), cmp.Or(strings.Join(c.FlagNames(), ","), "-"),
		}, cmp.Or(string(c.Type), "-"), cmp.Or(problem.List(consumers, mostNamed), "-"), cmp.Or(strings.Join(append(messages, c.Notes...), ". "), "-"))
	}
	return t.Flush()
}

func ageOfCredential(since, now time.Time) string {
	if since.IsZero() {
		return "-"
	}
	return duration.HumanDuration(max(now.Sub(since), 0))
}

func printCredentialDetails(w io.Writer, c *audit.Credential) {
	var lines []string
	for _, finding := range c.Findings {
		lines = append(lines, string(finding.Flag)+": "+finding.Message)
	}
	for _, note := range c.Notes {
		lines = append(lines, "note: "+note)
	}
	for _, copied := range c.Copies {
		lines = append(lines, "copy: "+copied.String()+" is "+copied.State)
	}
	for _, consumer := range c.Consumers {
		lines = append(lines, strings.TrimSpace("consumer: "+consumer.String()+" "+consumer.Note))
	}
	if len(lines) > 0 {
		_, _ = fmt.Fprintf(w, "\nSecret %s/%s\n", c.Namespace, c.Name)
	}
	for _, line := range lines {
		_, _ = fmt.Fprintln(w, " ", oneLine(line))
	}
}

func summaryOfAudit(report *audit.Report) string {
	var counts []string
	hasUnchecked := false
	for _, count := range report.Summary {
		if count.Flagged > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count.Flagged, count.Flag))
		}
		hasUnchecked = hasUnchecked || count.Unchecked > 0
	}
	summary := fmt.Sprintf("Credentials: %d. Flagged: %s.", len(report.Items), cmp.Or(strings.Join(counts, ", "), "none"))
	if hasUnchecked {
		summary += " A flag with a question mark could not be checked."
	}
	var noted []string
	for _, c := range report.Items {
		if len(c.Notes) > 0 {
			noted = append(noted, c.Namespace+"/"+c.Name)
		}
	}
	if len(noted) > 0 {
		const mostNamed = 5
		summary += "\nThere are notes on " + problem.List(noted, mostNamed) + "; read them with -o wide."
	}
	return summary + "\nLeft out: Helm's releases, bootstrap tokens and Keyward's own bookkeeping."
}
