package job

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/account"
)

// action is what a Job is asked to do. Users' scripts compare these words, so they must not change.
type action string

const (
	actionSet         action = "set"
	actionCheck       action = "check"
	actionRetire      action = "retire"
	actionEndSessions action = "end-sessions"
)

const actionVariable = "KEYWARD_ACTION"

// actionOf is empty for a Job that names none.
func actionOf(job *batchv1.Job) action {
	for _, container := range job.Spec.Template.Spec.Containers {
		for _, variable := range container.Env {
			if variable.Name == actionVariable {
				return action(variable.Value)
			}
		}
	}
	return ""
}

func (a action) phrase() string {
	return map[action]string{actionSet: "set a password", actionCheck: "check a password", actionRetire: "retire a password", actionEndSessions: "end the sessions"}[a]
}

// step is the work of one Job.
type step struct {
	action action
	login  account.Login
	// current and former must work afterwards. Each may be zero.
	current, former account.Login
	// isFirst is as in account.Wanted.
	isFirst bool
}

func (s step) of(action action, login account.Login) step {
	s.action, s.login = action, login
	return s
}

// variable is a login, with what its two variables' names begin with.
type variable struct {
	prefix string
	account.Login
}

func (s step) variables() []variable {
	return []variable{{"KEYWARD_", s.login}, {"KEYWARD_CURRENT_", s.current}, {"KEYWARD_FORMER_", s.former}}
}

// digest tells one step from another. It is not keyed, so it is stored only beside the passwords themselves.
func (s step) digest() string {
	text := fmt.Appendf(nil, "%s %t", s.action, s.isFirst)
	for _, v := range s.variables() {
		text = fmt.Appendf(text, " %q %q", v.Username, v.Password.Reveal())
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(text))
}

func (s step) passwords() sensitive.Data {
	data := sensitive.Data{}
	for _, v := range s.variables() {
		data[v.prefix+"PASSWORD"] = v.Password
	}
	return data
}

// environment takes only the passwords from the Secret, each by its name. Someone who can replace
// that Secret, and cannot run pods, can thus choose neither the user nor any other variable.
func (s step) environment(secretName string) []corev1.EnvVar {
	env := []corev1.EnvVar{{Name: actionVariable, Value: string(s.action)}, {Name: "KEYWARD_FIRST", Value: strconv.FormatBool(s.isFirst)}}
	for _, v := range s.variables() {
		password := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secretName}, Key: v.prefix + "PASSWORD"}
		env = append(env,
			// The kubelet would expand $(NAME) in it.
			corev1.EnvVar{Name: v.prefix + "USERNAME", Value: strings.ReplaceAll(v.Username, "$", "$$")},
			corev1.EnvVar{Name: password.Key, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: password}})
	}
	return env
}
