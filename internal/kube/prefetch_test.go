package kube

import (
	"fmt"
	"slices"
	"testing"
)

func TestChooseLists(t *testing.T) {
	for _, test := range []struct {
		name string
		// Each of the namespaces has that many copies, each of another name, and that many other objects.
		namespaces, copies, others int
		// elsewhere is how many objects one more namespace has.
		elsewhere int
		want      string
	}{
		{name: "too few to list", namespaces: 2, copies: 1, want: "0 namespaces and 0 names"},
		{name: "a small cluster", namespaces: 5, copies: 2, want: "0 namespaces and 2 names"},
		{name: "mostly copies", namespaces: 100, copies: 10, others: 9, want: "everything"},
		{name: "a few copies in each busy namespace", namespaces: 100, copies: 3, others: 30, want: "0 namespaces and 3 names"},
		{name: "many copies in each namespace of a large cluster", namespaces: 10, copies: 40, others: 10, elsewhere: 10000, want: "10 namespaces and 0 names"},
		{name: "a name that is rare in a large cluster", namespaces: 10, copies: 1, elsewhere: 10000, want: "0 namespaces and 0 names"},
		{name: "copies that are few beside the rest of their namespace", namespaces: 4, copies: 20, others: 100, want: "0 namespaces and 20 names"},
	} {
		t.Run(test.name, func(t *testing.T) {
			var wanted []*Meta
			sizes := map[string]int{"elsewhere": test.elsewhere}
			for i := range test.namespaces {
				namespace := fmt.Sprint("team-", i)
				sizes[namespace] = test.copies + test.others
				for j := range test.copies {
					wanted = append(wanted, &Meta{Ref: SecretRef(namespace, fmt.Sprint("copy-", j))})
				}
			}
			lists := chooseLists(slices.Values(wanted), sizes)
			got := fmt.Sprintf("%d namespaces and %d names", len(lists.namespaces), len(lists.names))
			if lists.everything {
				got = "everything"
			}
			if got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}
