package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// The controller publishes its flags in a ConfigMap, so that status and trace decide as it does.

// private lists the flags that are neither published nor adopted. A ConfigMap in a cluster must
// not be able to run a command on someone's own machine, or to send a credential from it.
var private = []string{"member-commands", "gcp-endpoint", "azure-endpoint", "store-proxy", "store-proxy-hosts", "system-namespace"}

func settingsOf(flags *pflag.FlagSet) map[string]string {
	settings := map[string]string{}
	flags.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(private, flag.Name) {
			settings[flag.Name] = textOf(flag)
		}
	})
	return settings
}

// textOf is a flag's value as it can be given again.
func textOf(flag *pflag.Flag) string {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return strings.Join(list.GetSlice(), ",")
	}
	return flag.Value.String()
}

// adopt gives the controller's settings to the flags that the caller has not set.
func adopt(flags *pflag.FlagSet, settings map[string]string) error {
	for name, text := range settings {
		if flag := flags.Lookup(name); flag != nil && !flag.Changed && !slices.Contains(private, name) {
			if err := flag.Value.Set(text); err != nil {
				return fmt.Errorf("the controller's setting %s: %w", name, err)
			}
		}
	}
	return nil
}
