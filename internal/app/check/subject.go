package check

import (
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/app/manifestfile"
	"keyward.dev/keyward/internal/base/problem"
)

// subject is one object while it is checked.
type subject struct {
	manifest *manifestfile.Object
	// object is as the controller would get it. It is nil unless the API server would admit it.
	object   client.Object
	findings []Finding
	// fields is listed when it is first needed.
	fields []writtenField
}

// report adds a finding, unless it is there already. The field need not be written.
func (s *subject) report(severity Severity, reason problem.Reason, field, format string, args ...any) {
	position, _ := s.manifest.PositionOf(field)
	s.reportAt(position, severity, reason, field, fmt.Sprintf(format, args...))
}

func (s *subject) reportAt(position manifestfile.Position, severity Severity, reason problem.Reason, field, message string) {
	message = problem.Printable(message)
	isKnown := slices.ContainsFunc(s.findings, func(f Finding) bool { return f.Message == message })
	// The first error is always reported, since the verdict depends on it.
	isSurplus := len(s.findings) >= maxFindings && (severity == Warning || s.hasErrors())
	if isKnown || isSurplus {
		return
	}
	s.findings = append(s.findings, Finding{
		Severity: severity, File: position.File, Line: position.Line, Field: field, Reason: reason, Message: message,
		Kind: s.manifest.GetKind(), Namespace: s.manifest.GetNamespace(), Name: s.manifest.GetName(),
	})
}

func (s *subject) reportProblem(severity Severity, p *problem.Problem) {
	field := locate(s.writtenFields(), "", p.Message)
	s.reportAt(s.manifest.PositionInText(field, lineInTemplate(p.Message)), severity, p.Reason, field, p.Message)
}

func (s *subject) writtenFields() []writtenField {
	if s.fields == nil {
		s.fields = fieldsOf(s.manifest.Object)
	}
	return s.fields
}

func (s *subject) hasErrors() bool {
	return slices.ContainsFunc(s.findings, func(f Finding) bool { return f.Severity == Error })
}
