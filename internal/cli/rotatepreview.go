package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/api/v1alpha1"
)

// This file says what a request does. It goes by the object alone, because the caller needs no right on Secrets.

// requestReport is what rotate and rollback print with -o.
type requestReport struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Result is DryRun, Requested, Rotated, RolledBack or Failed. Message says why it failed.
	Result  string `json:"result"`
	Message string `json:"message,omitempty"`
	Purge   bool   `json:"purge,omitempty"`
	// Values names those that the request is for, and Reissued the certificates that follow because one of them is their CA.
	Values   []string `json:"values"`
	Reissued []string `json:"reissued,omitempty"`
	// Protected names those that it leaves alone because it does not name them.
	Protected []string `json:"protected,omitempty"`
}

func (f *objectRequest) report(failure error) requestReport {
	report := requestReport{
		Kind: f.object.GetKind(), Namespace: f.object.GetNamespace(), Name: f.object.GetName(),
		Purge: f.request.Purge, Values: f.values, Reissued: f.reissued(), Protected: f.leftAlone(),
	}
	switch {
	case failure != nil:
		report.Result, report.Message = "Failed", failure.Error()
	case f.dryRun:
		report.Result = "DryRun"
	case !f.wait:
		report.Result = "Requested"
	case f.request.Rollback:
		report.Result = "RolledBack"
	default:
		report.Result = "Rotated"
	}
	return report
}

// protected names the values that only a request which names them changes.
func (g *generating) protected() sets.Set[string] {
	managed, _ := g.managed()
	maps.DeleteFunc(managed.Spec.Values, func(_ string, v v1alpha1.Value) bool { return !v.Protected })
	return sets.KeySet(managed.Spec.Values)
}

// leftAlone names the protected values that a request for all values leaves out.
func (f *objectRequest) leftAlone() []string {
	if len(f.request.Values) > 0 {
		return nil
	}
	return sets.List(f.object.protected())
}

// reissued names the object's other certificates that change because their CA does.
func (f *objectRequest) reissued() []string {
	managed, _ := f.object.managed()
	changed := sets.New(f.values...)
	// Each pass follows the chains one link further.
	for range managed.Spec.Values {
		for name, v := range managed.Spec.Values {
			if v.Certificate != nil && v.Certificate.Issuer != nil && changed.Has(string(v.Certificate.Issuer.Value)) {
				changed.Insert(name)
			}
		}
	}
	return sets.List(changed.Delete(f.values...))
}

// summary has indented lines that name the values. A rollback changes only those of its values that differ at that revision, so it names none.
func (f *objectRequest) summary() string {
	if f.request.Rollback {
		return namesLine("protected, and left alone", f.leftAlone())
	}
	return namesLine("values", f.values) + f.sideEffects()
}

func (f *objectRequest) sideEffects() string {
	return namesLine("reissued by the new CA", f.reissued()) + namesLine("protected, and left alone", f.leftAlone())
}

func namesLine(label string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "  " + label + ": " + oneLine(strings.Join(names, ", ")) + "\n"
}

// preview is summary with a line for each value, which says what becomes of it.
func (f *objectRequest) preview() string {
	managed, _ := f.object.managed()
	var text strings.Builder
	for _, name := range f.values {
		effects := f.effectsOn(managed.Spec.Values[name])
		if slices.ContainsFunc(managed.Status.Values, func(v v1alpha1.ValueStatus) bool { return v.Name == name && v.ChangePending }) {
			effects = append(effects, "the edit of its spec takes effect")
		}
		fmt.Fprintf(&text, "  %s\n", oneLine(name+": "+strings.Join(effects, "; ")))
	}
	text.WriteString(f.sideEffects())
	if f.request.Purge && len(f.request.Values) == 0 {
		text.WriteString("  any value that has left the spec is forgotten too\n")
	}
	return text.String()
}

// effectsOn takes the zero spec for a value of another dialect.
func (f *objectRequest) effectsOn(spec v1alpha1.Value) []string {
	effects := []string{"gets a new value", f.fateOfFormer(spec)}
	if spec.Account != nil {
		effects[0] = "gets a new login at its server"
	}
	if spec.Account != nil && f.request.EndSessions {
		effects = append(effects, "the sessions of the former logins are ended")
	}
	if spec.Home != nil {
		effects = append(effects, "every cluster that shares its home follows")
	}
	if spec.Certificate != nil && spec.Certificate.IsCA {
		effects = append(effects, "every certificate that it has signed is reissued")
	}
	if spec.Protected {
		effects = append(effects, "it is protected, and this request names it")
	}
	return effects
}

func (f *objectRequest) fateOfFormer(spec v1alpha1.Value) string {
	rules := cmp.Or(spec.Rotate, &v1alpha1.Rotation{})
	isIssued := spec.ServiceAccountToken != nil || spec.RegistryLogin != nil || spec.GitHubToken != nil || spec.VaultLease != nil
	switch {
	case f.request.Purge && spec.Account != nil:
		return "the former ones stop working at once, and are forgotten for good"
	case f.request.Purge:
		return "the former ones are forgotten for good, with no overlap"
	case rules.Staged != nil:
		return "the former root stays trusted until the last stage"
	case rules.KeepPrevious != nil && rules.KeepPrevious.For != "":
		return "the former one stays for " + string(rules.KeepPrevious.For)
	case rules.KeepPrevious != nil && rules.KeepPrevious.Until == v1alpha1.UntilRolledOut:
		return "the former one stays until the new one has rolled out"
	case rules.KeepPrevious != nil, spec.Account != nil:
		return "the former one stays until nothing uses it"
	case isIssued:
		return "the former one is dropped"
	}
	return "the former one leaves the Secret at once"
}

// dryRunFlag also takes kubectl's words, which people type from habit.
type dryRunFlag struct{ isOn *bool }

func (f dryRunFlag) String() string { return strconv.FormatBool(*f.isOn) }
func (f dryRunFlag) Type() string   { return "bool" }

func (f dryRunFlag) Set(text string) error {
	on, off := []string{"true", "client", "server"}, []string{"false", "none"}
	if known := slices.Concat(on, off); !slices.Contains(known, text) {
		return fmt.Errorf("%q is not %s", text, anyOf(known))
	}
	*f.isOn = slices.Contains(on, text)
	return nil
}
