package progress

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/spread"
	"keyward.dev/keyward/internal/kube"
)

// findings collects a spread.Report.
type findings struct {
	waitingFor, holders, unchecked sets.Set[string]
	// own has the clauses of those sets that are not only about requesters.
	own          sets.Set[string]
	certificates []spread.Certificate
	known        bool
}

func newFindings() *findings {
	return &findings{waitingFor: sets.New[string](), holders: sets.New[string](), unchecked: sets.New[string](), own: sets.New[string](), known: true}
}

func clauseOf(ref kube.Ref, reason string) string { return ref.String() + " " + reason }

func clausesOf(reasons map[kube.Ref]string) (clauses []string) {
	for ref, reason := range reasons {
		clauses = append(clauses, clauseOf(ref, reason))
	}
	return clauses
}

// add leaves out a clause that is empty.
func (f *findings) add(list sets.Set[string], isRequesters bool, clauses ...string) {
	list.Insert(clauses...).Delete("")
	if !isRequesters {
		f.own.Insert(clauses...)
	}
}

func (f *findings) addCertificates(isRequesters bool, certificates []spread.Certificate) {
	for _, certificate := range certificates {
		certificate.IsRequesters = isRequesters
		f.certificates = append(f.certificates, certificate)
	}
}

// report gives no names until it has them all, so that a restart changes no status. The same findings give the same order.
func (f *findings) report() spread.Report {
	if !f.known {
		return spread.Report{}
	}
	slices.SortFunc(f.certificates, func(a, b spread.Certificate) int {
		return cmp.Or(cmp.Compare(a.Secret, b.Secret), slices.Compare(a.Issuers, b.Issuers), slices.Compare(a.Roots, b.Roots))
	})
	return spread.Report{
		Known: true, WaitingFor: sets.List(f.waitingFor), Holders: sets.List(f.holders), Unchecked: sets.List(f.unchecked),
		Requesters: sets.List(f.waitingFor.Union(f.holders).Union(f.unchecked).Difference(f.own)), Certificates: f.certificates,
	}
}
