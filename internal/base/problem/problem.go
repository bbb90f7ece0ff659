// Package problem describes failures as users see them: a reason to look up, a
// message that names the object, the cause and the remedy, and whether trying
// again can help.
package problem

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// Reason is the machine-readable cause, as it appears in conditions and Events.
type Reason string

// The reasons. docs/guides/troubleshooting.md has a row for each.
const (
	AccountDenied     Reason = "AccountDenied"
	AccountError      Reason = "AccountError"
	AdoptionFailed    Reason = "AdoptionFailed"
	APIError          Reason = "APIError"
	BackupConflict    Reason = "BackupConflict"
	BackupUnavailable Reason = "BackupUnavailable"
	ChangePending     Reason = "ChangePending"
	ClockAhead        Reason = "ClockAhead"
	ClusterNameInUse  Reason = "ClusterNameInUse"
	Conflict          Reason = "Conflict"
	FormerValue       Reason = "FormerValue"
	Contended         Reason = "Contended"
	CredentialMissing Reason = "CredentialMissing"
	Cycle             Reason = "Cycle"
	Doubtful          Reason = "Doubtful"
	Expired           Reason = "Expired"
	Expiring          Reason = "Expiring"
	ForbiddenType     Reason = "ForbiddenType"
	GenerationFailed  Reason = "GenerationFailed"
	Immutable         Reason = "Immutable"
	InputMissing      Reason = "InputMissing"
	InvalidIssuer     Reason = "InvalidIssuer"
	InvalidMember     Reason = "InvalidMember"
	InvalidSource     Reason = "InvalidSource"
	InvalidSpec       Reason = "InvalidSpec"
	InvalidStore      Reason = "InvalidStore"
	KeyConflict       Reason = "KeyConflict"
	KeyMissing        Reason = "KeyMissing"
	LaterFormat       Reason = "LaterFormat"
	LedgerDamaged     Reason = "LedgerDamaged"
	LoginRefused      Reason = "LoginRefused"
	MemberDenied      Reason = "MemberDenied"
	MemberMissing     Reason = "MemberMissing"
	MemberUnreachable Reason = "MemberUnreachable"
	NamespaceMissing  Reason = "NamespaceMissing"
	NoConsent         Reason = "NoConsent"
	NotPermitted      Reason = "NotPermitted"
	NotWatched        Reason = "NotWatched"
	Orphaned          Reason = "Orphaned"
	Progressing       Reason = "Progressing"
	Recovering        Reason = "Recovering"
	RequestRefused    Reason = "RequestRefused"
	RestartHeld       Reason = "RestartHeld"
	RolloutStuck      Reason = "RolloutStuck"
	ServerUnreachable Reason = "ServerUnreachable"
	SourceMissing     Reason = "SourceMissing"
	Stale             Reason = "Stale"
	StoreDenied       Reason = "StoreDenied"
	StoreError        Reason = "StoreError"
	StoreMissing      Reason = "StoreMissing"
	Suspended         Reason = "Suspended"
	TemplateError     Reason = "TemplateError"
	Terminating       Reason = "Terminating"
	TokenPending      Reason = "TokenPending"
	TooLarge          Reason = "TooLarge"
	TypeMismatch      Reason = "TypeMismatch"
	Unsupported       Reason = "Unsupported"
	ValueLost         Reason = "ValueLost"
	WriteAltered      Reason = "WriteAltered"
)

// Class says what ends a problem.
type Class int

const (
	// Stalled problems need a person. A watch shows when they have acted.
	Stalled Class = iota
	// Waiting problems end when something else appears or goes. A watch shows that too.
	Waiting
	// Transient problems end unseen, so the work is retried with back-off.
	Transient
)

// maxMessage keeps a message within what an Event can carry.
const maxMessage = 1000

// Problem is a failure that is safe to show: its message holds no secret value.
type Problem struct {
	Class   Class
	Reason  Reason
	Message string
}

func (p *Problem) Error() string { return p.Message }

// Stall returns a Stalled problem.
func Stall(reason Reason, format string, args ...any) *Problem {
	return &Problem{Stalled, reason, Printable(fmt.Sprintf(format, args...))}
}

// Wait returns a Waiting problem.
func Wait(reason Reason, format string, args ...any) *Problem {
	return &Problem{Waiting, reason, Printable(fmt.Sprintf(format, args...))}
}

// Retry returns a Transient problem.
func Retry(reason Reason, format string, args ...any) *Problem {
	return &Problem{Transient, reason, Printable(fmt.Sprintf(format, args...))}
}

// From describes err, with whatever context it was wrapped in. An error that
// holds no Problem is a transient APIError, and nil gives nil.
func From(err error) *Problem {
	if err == nil {
		return nil
	}
	if p, ok := errors.AsType[*Problem](err); ok {
		return &Problem{p.Class, p.Reason, Printable(err.Error())}
	}
	return Retry(APIError, "%v", err)
}

// Is reports whether err holds a problem with that reason.
func Is(err error, reason Reason) bool {
	p, ok := errors.AsType[*Problem](err)
	return ok && p.Reason == reason
}

// IsTransient reports whether err is worth retrying as it is.
func IsTransient(err error) bool { return err != nil && From(err).Class == Transient }

// Printable bounds text and disarms control characters in it, since messages
// quote what users wrote and end up on terminals.
func Printable(text string) string {
	text = strings.Map(func(r rune) rune {
		if r == '\n' || unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
	if len(text) > maxMessage {
		return strings.ToValidUTF8(text[:maxMessage-len("...")], "") + "..."
	}
	return text
}
