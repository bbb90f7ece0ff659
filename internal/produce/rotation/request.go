// Package rotation says when a value is to be replaced: by the clock, or on request.
package rotation

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/glob"
)

// The greatest length of a request's token in bytes, and of its reason in characters.
const (
	MaxToken  = 128
	MaxReason = 200
)

// Request asks for a rotation or a rollback. Its text is a token, and then any
// options, each after a semicolon:
//
//	leak of 3 May; values=password,key; purge
//	undo; rollback=4; reason=the new key broke the checkout
type Request struct {
	// Token tells this request from others. Each token is honoured once.
	Token string
	// Values names the values concerned. Empty means all that are not protected.
	Values []string
	// Purge forgets their former versions.
	Purge bool
	// Force retires an account's former login although it may be in use. EndSessions, with Purge, also ends the sessions of the purged logins.
	Force, EndSessions bool
	// Rollback returns to Revision, or if that is zero undoes the last change.
	Rollback bool
	Revision int64
	// Reason is kept in the history of the values.
	Reason string

	// FromManifest says that the text may have been in the owner's manifest all along.
	FromManifest bool
	// Fault is what is wrong with the text, if anything.
	Fault error
}

// ParseRequest reads the text of a request. One with no token asks for nothing.
func ParseRequest(text string) Request {
	token, options, _ := strings.Cut(text, ";")
	r := Request{Token: strings.Join(strings.Fields(token), " ")}
	if len(r.Token) > MaxToken {
		return Request{Token: strings.TrimSpace(strings.ToValidUTF8(r.Token[:MaxToken], "")), Fault: fmt.Errorf("its token is longer than %d bytes", MaxToken)}
	}
	// An option that was taken for a token would rotate every value.
	name, _, _ := strings.Cut(r.Token, "=")
	if slices.Contains([]string{"values", "rollback", "purge"}, strings.TrimSpace(name)) {
		r.Fault = errors.New("it must start with a token of your choosing, such as a date, and then a semicolon")
		return r
	}
	for options != "" {
		var option string
		option, options = cutOption(options)
		r.Fault = r.set(strings.TrimSpace(option))
		if r.Fault != nil {
			return r
		}
	}
	if r.Purge && r.Rollback {
		r.Fault = errors.New("it asks for both purge and rollback")
	}
	if r.EndSessions && !r.Purge {
		r.Fault = errors.New("end-sessions goes with purge")
	}
	return r
}

// quotedReason matches a reason in double quotes, which may have semicolons in it.
var quotedReason = regexp.MustCompile(`^(\s*reason\s*=\s*"(?:[^"\\]|\\.)*"\s*)(?:;|$)`)

func cutOption(options string) (first, rest string) {
	if match := quotedReason.FindStringSubmatch(options); match != nil {
		return match[1], options[len(match[0]):]
	}
	first, rest, _ = strings.Cut(options, ";")
	return first, rest
}

// SetReason puts the text on one line, and refuses one that is empty or too long.
func (r *Request) SetReason(text string) error {
	reason := strings.Join(strings.Fields(text), " ")
	switch length := utf8.RuneCountInString(reason); {
	case length == 0:
		return errors.New("the reason is empty; state one, or leave it out")
	case length > MaxReason:
		return fmt.Errorf("the reason has %d characters; shorten it to %d", length, MaxReason)
	}
	r.Reason = reason
	return nil
}

func (r *Request) set(option string) (err error) {
	name, argument, hasArgument := strings.Cut(option, "=")
	name = strings.TrimSpace(name)
	switch {
	case option == "":
	case name == "purge" && !hasArgument:
		r.Purge = true
	case name == "force" && !hasArgument:
		r.Force = true
	case name == "end-sessions" && !hasArgument:
		r.EndSessions = true
	case name == "values":
		r.Values = glob.Parse(argument)
		if len(r.Values) == 0 {
			return errors.New("values names none")
		}
	case name == "reason":
		text := strings.TrimSpace(argument)
		if unquoted, err := strconv.Unquote(text); err == nil {
			text = unquoted
		}
		return r.SetReason(text)
	case name == "rollback":
		r.Rollback = true
		r.Revision, err = strconv.ParseInt(strings.TrimSpace(argument), 10, 64)
		if hasArgument && (err != nil || r.Revision < 1) {
			return fmt.Errorf("%.40q is not a revision", argument)
		}
	default:
		return fmt.Errorf("%.40q is not values=NAMES, purge, end-sessions, force, reason=TEXT or rollback[=REVISION]; a reason with a semicolon goes in double quotes", option)
	}
	return nil
}

// Concerns reports whether the request is for a value.
func (r Request) Concerns(name string, isProtected bool) bool {
	return slices.Contains(r.Values, name) || len(r.Values) == 0 && !isProtected
}

// Supersedes reports whether r is a purge or a forced rotation that also does all that other asks for. protected names the protected values.
func (r Request) Supersedes(other Request, protected sets.Set[string]) bool {
	isAsStrong := r.Purge || r.Force && !r.Rollback && !other.Purge
	if !isAsStrong || other.EndSessions && !r.EndSessions || other.Rollback || other.Fault != nil {
		return false
	}
	if len(r.Values) == 0 {
		return !protected.HasAny(other.Values...)
	}
	return len(other.Values) > 0 && sets.New(r.Values...).HasAll(other.Values...)
}

func (r Request) String() string {
	text := r.Token
	if len(r.Values) > 0 {
		text += "; values=" + strings.Join(r.Values, ",")
	}
	switch {
	case r.Purge:
		text += "; purge"
	case r.Rollback && r.Revision > 0:
		text += fmt.Sprint("; rollback=", r.Revision)
	case r.Rollback:
		text += "; rollback"
	}
	if r.Force {
		text += "; force"
	}
	if r.EndSessions {
		text += "; end-sessions"
	}
	if r.Reason != "" {
		text += "; reason=" + strconv.Quote(r.Reason)
	}
	return text
}
