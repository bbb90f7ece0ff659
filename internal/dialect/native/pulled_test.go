package native

import (
	"fmt"
	"strings"
	"testing"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/plan"
)

func TestKeysLeaveOutTheFolderOfAPrefix(t *testing.T) {
	for prefix, want := range map[string]string{"": "", "apps/shop/": "apps/shop/", "apps/shop": "apps/", "shop-": "shop-", "apps/db_": "apps/db_", "my-shop": ""} {
		recipe, uses := recipeOf(managedSecretWith(t, fmt.Sprintf("v: {store: {name: a, find: {prefix: %q}}}", prefix)), issuers{})
		if v := recipe.Values[0].(*plan.Pulled); v.Find.TrimPrefix != want || !v.AsKeys || uses[0].key.Key != prefix {
			t.Errorf("%q is searched as %q, and its keys leave out %q", prefix, uses[0].key.Key, v.Find.TrimPrefix)
		}
	}
}

func TestABadExpressionIsAnInvalidSpec(t *testing.T) {
	for fields, want := range map[string]string{
		`find: {pattern: "("}`:                         `value v: find.pattern: "(" is not a regular expression`,
		`find: {}, rename: [{from: a}, {from: "*"}]`:   "value v: rename[1]",
		`find: {}, rename: [{from: "(a)", to: $1_db}]`: `has no group "1_db"`,
	} {
		recipe, _ := recipeOf(managedSecretWith(t, "v: {store: {name: a, "+fields+"}}"), issuers{})
		if recipe.Invalid == nil || !strings.Contains(recipe.Invalid.Message, want) {
			t.Errorf("%s gives %v", fields, recipe.Invalid)
		}
	}
}

func TestAnAnswerToARefreshNeverChanges(t *testing.T) {
	last := []v1alpha1.RefreshStatus{{Token: "git"}, {Token: "withdrawn"}}
	recipe := &produce.Recipe{Refreshes: []string{"git", "new"}, Past: produce.Past{Refreshed: []string{"git", "withdrawn"}}}
	stale := problem.Wait(problem.Stale, "sealed")
	for want, outcome := range map[string]produce.Outcome{
		"[{git }]":              {Recipe: recipe, Problem: stale},
		"[{git } {new }]":       {Recipe: recipe, Refreshed: true},
		"[{git } {new sealed}]": {Recipe: recipe, Refreshed: true, Problem: stale},
	} {
		if got := fmt.Sprint(refreshStatuses(outcome, last)); got != want {
			t.Errorf("the answers are %s, want %s", got, want)
		}
	}
}
