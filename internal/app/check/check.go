// Package check says what the API server and the controller would hold against manifests, with no cluster.
//
// An object is first admitted as the API server would admit it (admit.go, schema.go). The dialects then review
// it with the controller's own code, over a view of the files (view.go). locate.go finds the line for their words.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"keyward.dev/keyward/internal/app/controller"
	"keyward.dev/keyward/internal/app/manifestfile"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
)

// Severity says whether a finding keeps an object from being served.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// The reasons of the findings that come before the controller. Its own are those of package problem.
const (
	invalidFile    problem.Reason = "InvalidFile"
	unknownKind    problem.Reason = "UnknownKind"
	unknownField   problem.Reason = "UnknownField"
	duplicateField problem.Reason = "DuplicateField"
	invalidField   problem.Reason = "InvalidField"
)

// maxFindings is for one object.
const maxFindings = 50

// Finding is one fault. Its message has the remedy, and no value.
type Finding struct {
	Severity Severity `json:"severity"`
	File     string   `json:"file"`
	Line     int      `json:"line"`
	// Kind, Namespace and Name are as the manifest has them. They are empty for a document that is no object.
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	// Field is the path of the field on that line, if there is one.
	Field   string         `json:"field,omitempty"`
	Reason  problem.Reason `json:"reason"`
	Message string         `json:"message"`
}

// Report is the result for all files.
type Report struct {
	// Checked counts the objects that concern Keyward, and Skipped the others.
	Checked  int       `json:"checked"`
	Skipped  int       `json:"skipped"`
	Errors   int       `json:"errors"`
	Warnings int       `json:"warnings"`
	Findings []Finding `json:"findings"`
}

// Run checks the objects of some files. namespace, unless empty, is that of the objects that name none.
func Run(ctx context.Context, options controller.Options, files *manifestfile.Set, namespace string) (*Report, error) {
	if len(files.Objects)+len(files.Faults) == 0 {
		return nil, errors.New("the input has no objects; check the path, or the command that was to print them")
	}
	view := newView()
	host, err := controller.Offline(options, view)
	if err != nil {
		return nil, err
	}
	server, err := newAdmission(options.Dialects, host.Client.Scheme(), cmp.Or(namespace, dialect.StandInNamespace))
	if err != nil {
		return nil, err
	}
	report := &Report{Findings: []Finding{}}
	var subjects []*subject
	for _, manifest := range files.Objects {
		s := &subject{manifest: manifest}
		isOurs, err := server.admit(ctx, s)
		switch err := cmp.Or(err, ctx.Err()); {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", manifest.Position, err)
		case isOurs:
			report.Checked++
			subjects = append(subjects, s)
		default:
			report.Skipped++
		}
		view.add(s.object)
	}
	for _, s := range subjects {
		if err := cmp.Or(s.review(ctx, host, view), ctx.Err()); err != nil {
			return nil, fmt.Errorf("%s: %w", s.manifest.Position, err)
		}
		report.add(s.findings...)
	}
	for _, fault := range files.Faults {
		report.add(Finding{Severity: Error, File: fault.File, Line: fault.Line, Reason: invalidFile, Message: fault.Message})
	}
	slices.SortFunc(report.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	})
	return report, nil
}

func (r *Report) add(findings ...Finding) {
	r.Findings = append(r.Findings, findings...)
	for _, finding := range findings {
		if finding.Severity == Error {
			r.Errors++
		} else {
			r.Warnings++
		}
	}
}

// review adds what the controller would say of an object that has been admitted.
func (s *subject) review(ctx context.Context, host *dialect.Host, view *view) error {
	if s.object == nil {
		return nil
	}
	view.current = s.object
	review, err := host.Review(ctx, reviewedAs(s.object))
	for _, refusal := range review.Refusals {
		switch {
		case refusal.Class != problem.Stalled:
			// It waits for something that the files need not have.
		case dependsOnInstallation.MatchString(refusal.Message):
			s.reportProblem(Warning, refusal)
		default:
			s.reportProblem(Error, refusal)
		}
	}
	for _, warning := range review.Warnings {
		s.reportProblem(Warning, warning)
	}
	return err
}

// dependsOnInstallation matches a refusal whose remedy is one of the controller's flags, which may well be set.
var dependsOnInstallation = regexp.MustCompile(`(an administrator must|Keyward needs) .*--[a-z]|only an object in the system namespace`)
