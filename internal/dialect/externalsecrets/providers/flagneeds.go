package providers

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// FlagNeeds has the namespaces that each flag lacks, by the flag's name.
type FlagNeeds map[string]sets.Set[string]

// Add notes that a namespace needs these flags.
func (n FlagNeeds) Add(namespace string, flags ...string) {
	for _, flag := range flags {
		if n[flag] == nil {
			n[flag] = sets.New[string]()
		}
		n[flag].Insert(namespace)
	}
}

// Args returns each flag as --name=namespace,namespace, in order.
func (n FlagNeeds) Args() (args []string) {
	for _, flag := range slices.Sorted(maps.Keys(n)) {
		args = append(args, fmt.Sprintf("--%s=%s", flag, strings.Join(sets.List(n[flag]), ",")))
	}
	return args
}
