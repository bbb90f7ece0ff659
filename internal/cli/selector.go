package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
)

// selectorFlag is kubectl's -l. Its zero value selects everything.
type selectorFlag struct{ parsed labels.Selector }

// bind adds the flag. what names the objects whose labels count, such as "objects" or "Secrets".
func (f *selectorFlag) bind(cmd *cobra.Command, what string) {
	cmd.Flags().VarP(f, "selector", "l", "only the "+what+" whose labels match, as in app=shop,tier!=test or 'env in (a,b)'")
	_ = cmd.RegisterFlagCompletionFunc("selector", cobra.NoFileCompletions) // it has just been added
}

// given says whether the caller has used the flag.
func (f *selectorFlag) given() bool { return f.parsed != nil }

func (f *selectorFlag) selector() labels.Selector {
	if f.parsed == nil {
		return labels.Everything()
	}
	return f.parsed
}

func (f *selectorFlag) matches(set map[string]string) bool {
	return f.selector().Matches(labels.Set(set))
}

func (f *selectorFlag) String() string { return f.selector().String() }
func (f *selectorFlag) Type() string   { return "string" }

func (f *selectorFlag) Set(text string) error {
	// An unset shell variable must not come to mean every object.
	if strings.TrimSpace(text) == "" {
		return errors.New("the selector is empty; write one such as app=shop, or leave the flag out")
	}
	parsed, err := labels.Parse(text)
	if err != nil {
		return fmt.Errorf("%w; write a selector such as app=shop,tier!=test", err)
	}
	f.parsed = parsed
	return nil
}

// nameOrSelector checks the arguments of a command that acts on one named object, or on those that -l selects.
func (f *selectorFlag) nameOrSelector(cmd *cobra.Command, args []string) error {
	switch {
	case f.given() && len(args) > 0:
		return errors.New("give a name or --selector, and not both")
	case f.given():
		return nil
	case len(args) == 0:
		return fmt.Errorf("name an object as NAME or KIND/NAME, or select some with -l; see `%s --help`", cmd.CommandPath())
	}
	return oneName(cmd, args)
}
