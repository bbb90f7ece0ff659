package plan_test

import (
	"strings"
	"testing"

	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/source/objectkey"
	"keyward.dev/keyward/internal/produce/value"
)

// unlisted adds a value that only the template's own keys publish.
func unlisted(name string) option {
	return func(recipe *plan.Recipe) {
		recipe.Values = append(recipe.Values, &plan.Generated{Named: plan.Named(name), Generator: value.UUID{}})
	}
}

func TestAnEditThatReplacesAValueWarns(t *testing.T) {
	copied := withValue(objectkey.Value{Named: "password", Object: inputRef, Key: "user"})
	tests := map[string]struct {
		before, after []option
		// want is a part of the Warning, or empty if there must be none.
		want string
	}{
		"renamed under the same key": {
			[]option{unlisted("pw"), withKey("k", "{{ .pw }}")}, []option{unlisted("db"), withKey("k", "{{ .db }}")}, "renamedFrom: pw",
		},
		"renamed with its key": {[]option{password}, []option{pin}, "renamedFrom: password"},
		"renamed and re-templated": {
			[]option{unlisted("pw"), withKey("a", "{{ urlEncode .pw }}")}, []option{unlisted("db"), withKey("b", "x:{{ .db }}")}, "renamedFrom: pw",
		},
		"generated, and then copied": {[]option{password}, []option{copied}, "undo the edit"},
		"copied, and then generated": {[]option{copied, url}, []option{password, url}, "undo the edit"},
		"a key that turns to another value": {
			[]option{password, pin, url}, []option{password, pin, withKey("url", "db://{{ .pin }}")}, "key url",
		},
		"a value is added":          {[]option{password, url}, []option{password, pin, withKey("url", "db://{{ .password }}/{{ .pin }}")}, ""},
		"a value is removed":        {[]option{password, pin, withKey("url", "{{ .password }}/{{ .pin }}")}, []option{password, url}, ""},
		"the template is edited":    {[]option{password, url}, []option{password, withKey("url", "sql://{{ .password }}")}, ""},
		"another generator is used": {[]option{password}, []option{otherPassword}, ""},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, test.before...)
			s.setKey(inputRef, "user", "from-the-input")
			s.settle()
			s.setSpec(test.after...)
			decision := s.decide()
			got := s.apply(decision)
			if strings.Contains(got, "ValueReplaced") != (test.want != "") {
				t.Fatalf("the edit gave: %s", got)
			}
			if warning := decision.Secret.Replacement; warning.Warning != (test.want != "") || !strings.Contains(warning.Message, test.want) {
				t.Errorf("the notice is %+v, and should be a Warning with %q", warning, test.want)
			}
			if again := s.step(); strings.Contains(again, "ValueReplaced") {
				t.Errorf("it warned again: %s", again)
			}
		})
	}
}
