package audit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/app/inspect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

// MaxSecrets is how many Secrets one audit takes.
const MaxSecrets = 100_000

// Options say what to audit.
type Options struct {
	// Namespace is empty for all. Name, unless empty, is that of the only Secret.
	Namespace, Name string
	// Selector goes by the labels of Secrets.
	Selector labels.Selector
	Policy   Policy
	// BackupStore is the controller's --backup-store.
	BackupStore string
}

func (o Options) selects(ref kube.Ref, set map[string]string) bool {
	isInNamespace := o.Namespace == "" || ref.Namespace == o.Namespace
	isNamed := o.Name == "" || ref.Name == o.Name
	return isInNamespace && isNamed && o.Selector.Matches(labels.Set(set))
}

func (o Options) scope() string {
	scope := "all namespaces"
	if o.Namespace != "" {
		scope = "namespace " + o.Namespace
	}
	if o.Name != "" {
		scope = "Secret " + o.Name + " in " + scope
	}
	if !o.Selector.Empty() {
		scope += ", with the labels " + o.Selector.String()
	}
	return scope
}

// auditor has what one audit has gathered.
type auditor struct {
	*inspect.Inventory
	Options
	secrets map[kube.Ref]*secret
	// generated has the values of each ledger that could be decoded.
	generated    map[kube.Ref][]generatedValue
	declarations map[owned.Owner]inspect.Declaration
	// backup is the state of the values that belong in the backup store, and backupNote its cause.
	backup     BackupState
	backupNote string
	// sawEveryKind is as in inspect.Survey.
	sawEveryKind bool
}

// Run audits the selected Secrets.
func Run(ctx context.Context, v *inspect.Inventory, options Options) (*Report, error) {
	if unserved := v.CheckNamespace(ctx, options.Namespace); unserved != nil {
		return nil, unserved
	}
	a := &auditor{Inventory: v, Options: options, secrets: map[kube.Ref]*secret{}, generated: map[kube.Ref][]generatedValue{}}
	if err := a.checkSize(); err != nil {
		return nil, err
	}
	if err := a.readSecrets(ctx); err != nil {
		return nil, err
	}
	var err error
	a.declarations, err = v.Declarations(ctx)
	if err != nil {
		return nil, err
	}
	a.backup, a.backupNote = a.stateOfBackupStore()
	a.addMissingSecrets()
	if options.Name != "" && len(a.secrets) == 0 {
		return nil, fmt.Errorf("found no credential that is %s; an audit leaves out some Secrets, which `keyward audit --help` names", options.scope())
	}
	survey, err := v.Survey(ctx, slices.Collect(maps.Keys(a.secrets)))
	if err != nil {
		return nil, err
	}
	a.sawEveryKind = survey.SawEveryKind
	return a.report(survey.Roots), nil
}

func (a *auditor) checkSize() error {
	count := 0
	for meta := range a.Host.Cluster.InNamespace(a.Namespace) {
		if meta.Kind == kube.Secret && meta.Labels[ledger.Label] == "" && a.selects(meta.Ref, meta.Labels) {
			count++
		}
	}
	if count > MaxSecrets {
		return fmt.Errorf("there are %d Secrets to audit, and the limit is %d; take a part with --namespace or --selector", count, MaxSecrets)
	}
	return nil
}

// addMissingSecrets adds the ManagedSecrets that have no Secret, which would otherwise pass unnoticed.
func (a *auditor) addMissingSecrets() {
	for owner, declaration := range a.declarations {
		if _, isManagedSecret := declaration.Object.(*v1alpha1.ManagedSecret); !isManagedSecret {
			continue
		}
		ref := kube.SecretRef(owner.Namespace, owner.Name)
		meta, err := a.Host.Cluster.Known(ref)
		if meta == nil && err == nil && a.selects(ref, declaration.Object.GetLabels()) {
			a.secrets[ref] = &secret{missingOf: &owner}
		}
	}
}

// server leaves out the rest of the URL, which can hold a password.
func (a *auditor) server() string {
	address, _, err := rest.DefaultServerUrlFor(a.Host.Config)
	if err != nil {
		return ""
	}
	return address.Host
}

func (a *auditor) report(roots []*inspect.Node) *Report {
	now := a.Host.Clock.Now().UTC()
	r := &Report{
		Time: ledger.Stamp(now), Server: a.server(), Scope: a.scope(), Items: []Credential{}, LeftOut: LeftOut,
		ExpiringWithin: a.Policy.ExpiringWithin.String(), MaxAge: a.Policy.MaxAge.String(),
		Incomplete: a.Namespace == "" && !slices.Equal(a.Scope, a.Watched),
	}
	for _, root := range roots {
		facts := a.factsOf(root)
		r.Items = append(r.Items, a.Policy.judge(facts, now))
	}
	slices.SortFunc(r.Items, func(x, y Credential) int {
		return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name))
	})
	r.Summary = Summarize(r.Items)
	if a.Namespace == "" && len(a.Watched) > 0 {
		a.Miss("the Secrets outside the controller's --watch-namespaces; add --watch-namespaces= to audit them too")
	}
	r.Unseen = a.Unseen()
	return r
}
