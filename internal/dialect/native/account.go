package native

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/value"
)

// This file translates what all accounts have in common. accountdatabase.go has the databases.

const (
	defaultPasswordLength = 32
	leastCheckInterval    = 5 * time.Second
)

// accountOverlap is that of an account with no keepPrevious.
var accountOverlap = v1alpha1.Overlap{Until: v1alpha1.UntilUnused}

func (s valueSpec) account() (plan.Value, error) {
	source, err := s.accountSource()
	if err != nil {
		return nil, err
	}
	return plan.NewAccount(s.name, *source), nil
}

// accountServer is where the kinds of server are registered. Each fills in the fields
// Account, Name, Server, Inputs and Connect, and its defaults for the checks and calls.
func (s valueSpec) accountServer() (*plan.AccountSource, error) {
	switch spec := s.Account; {
	case spec.Postgres != nil:
		return s.postgresAccount(spec.Postgres)
	case spec.MySQL != nil:
		return s.mysqlAccount(spec.MySQL)
	case spec.Redis != nil:
		return s.redisAccount(spec.Redis)
	case spec.Job != nil:
		return s.jobAccount(spec.Job)
	}
	return nil, errors.New("it names no kind of account that this release knows")
}

func (s valueSpec) accountSource() (*plan.AccountSource, error) {
	spec := s.Account
	source, err := s.accountServer()
	if err != nil {
		return nil, err
	}
	source.Password, err = accountPasswordOf(spec.Password)
	if err != nil {
		return nil, err
	}
	if spec.CheckInterval != "" {
		source.CheckInterval, err = durationOf("checkInterval", spec.CheckInterval)
	}
	if err != nil {
		return nil, err
	}
	if spec.CheckInterval != "" && source.CheckInterval < leastCheckInterval {
		return nil, fmt.Errorf("checkInterval is %s; it must be at least %v", spec.CheckInterval, leastCheckInterval)
	}
	if spec.Existing != nil {
		source.Existing = string(spec.Existing.Username)
	}
	source.RetiresOnTimeout = spec.OnTimeout == v1alpha1.TimeoutPolicyRetire

	text, err := json.Marshal(spec)
	source.Spec = fmt.Sprintf("%x", sha256.Sum256(text))
	if spec.DeletionPolicy == v1alpha1.DeletionPolicyDelete {
		source.Removal = sensitive.New(text)
	}
	return source, err
}

// accountPasswordOf refuses a description that could give a password which a database or its clients would misread.
func accountPasswordOf(spec *v1alpha1.Password) (value.Generator, error) {
	spec = cmp.Or(spec, &v1alpha1.Password{Length: defaultPasswordLength})
	if spec.Length > account.MaxPasswordLength {
		return nil, fmt.Errorf("password.length is %d; an account's password can have at most %d characters", spec.Length, account.MaxPasswordLength)
	}
	for _, symbol := range spec.Symbols {
		if err := account.CheckPassword([]byte(string(symbol))); err != nil && !strings.ContainsRune(spec.Exclude, symbol) {
			return nil, fmt.Errorf("password.symbols: %w", err)
		}
	}
	return passwordOf(spec)
}

// withAccountOverlap returns an account's rotation, which always has an overlap. spec may be nil.
func withAccountOverlap(spec *v1alpha1.Rotation) *v1alpha1.Rotation {
	rotation := *cmp.Or(spec, &v1alpha1.Rotation{})
	rotation.KeepPrevious = cmp.Or(rotation.KeepPrevious, &accountOverlap)
	return &rotation
}

// checkAccounts finds the faults of a recipe's accounts that only the whole spec shows.
func checkAccounts(recipe *produce.Recipe) error {
	named := map[string]string{}
	for _, v := range recipe.Accounts() {
		source := v.Source()
		if other, isTaken := named[source.Identity()]; isTaken {
			return problem.Stall(problem.Conflict, "values %s and %s name the same account; remove one, and use the other in more keys of template.data", other, v.Name())
		}
		named[source.Identity()] = v.Name()
		if source.Removal.Len() > 0 && recipe.Policy.Retain {
			return problem.Stall(problem.InvalidSpec, "value %s: its account would be removed while the Secret is retained; set spec.deletionPolicy to Delete too, or remove account.deletionPolicy", v.Name())
		}
		if source.TakesTurns() && publishesOnlyPassword(recipe, v.Name()) {
			return problem.Stall(problem.InvalidSpec, "value %s: its username changes with each rotation, and template.data has only its password; publish its part username too", v.Name())
		}
	}
	return nil
}

func publishesOnlyPassword(recipe *produce.Recipe, name string) bool {
	hasPassword, hasUsername := false, false
	for _, text := range recipe.Template {
		if text.Uses(name) {
			hasPassword = hasPassword || strings.Contains(text.String(), plan.PartPassword)
			hasUsername = hasUsername || strings.Contains(text.String(), plan.PartUsername)
		}
	}
	return hasPassword && !hasUsername
}

// AccountOf implements produce.AccountDialect. The spec is held to the same rules as one in an object.
func (m managedSecrets) AccountOf(owner owned.Owner, valueName string, removal sensitive.Value) (*plan.AccountSource, error) {
	spec := &v1alpha1.Account{}
	if json.Unmarshal(removal.Reveal(), spec) != nil {
		return nil, errors.New("the ledger's record of it cannot be read")
	}
	return valueSpec{Value: v1alpha1.Value{Account: spec}, name: valueName, namespace: owner.Namespace, owner: owner.Name, issuers: m.issuers}.accountSource()
}

func accountStatus(state *plan.AccountState) *v1alpha1.AccountStatus {
	if state == nil {
		return nil
	}
	return &v1alpha1.AccountStatus{Phase: v1alpha1.AccountPhase(state.Phase), Message: state.Message}
}

func unsettledAccounts(status v1alpha1.ManagedSecretStatus) (names []string) {
	for _, v := range status.Values {
		if v.Account != nil && v.Account.Phase != v1alpha1.AccountSettled {
			names = append(names, v.Name)
		}
	}
	return names
}

// withAccounts adds to Ready's reason and message what the accounts wait for.
func withAccounts(reason, message string, values []v1alpha1.ValueStatus) (string, string) {
	for _, v := range values {
		if v.Account == nil || v.Account.Message == "" {
			continue
		}
		if v.Account.Phase == v1alpha1.AccountTimedOut {
			reason = "OverlapTimedOut"
		}
		message += fmt.Sprintf(". Value %s: %s", v.Name, v.Account.Message)
	}
	return reason, message
}
