package native

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

func TestNoNamespacesKeyPrefixBeginsAnothers(t *testing.T) {
	// This makes every text of up to six of these characters.
	texts := []string{""}
	for i := 0; len(texts[i]) < 6; i++ {
		texts = append(texts, texts[i]+"a", texts[i]+"b", texts[i]+"-")
	}
	for keyPrefix, refusesHyphens := range map[string]bool{"{namespace}--": true, "a-{namespace}---a": true, "a--{namespace}/": false} {
		var prefixes []string
		for _, namespace := range texts {
			if len(validation.IsDNS1123Label(namespace)) > 0 {
				continue
			}
			prefix, refusal := keyPrefixFor(keyPrefix, namespace)
			if wantRefusal := refusesHyphens && strings.Contains(namespace, "--"); (refusal != nil) != wantRefusal {
				t.Fatalf("%s for %s: got %v", keyPrefix, namespace, refusal)
			}
			if refusal == nil {
				prefixes = append(prefixes, prefix)
			}
		}
		for i, one := range prefixes {
			for j, other := range prefixes {
				if i != j && strings.HasPrefix(other, one) {
					t.Fatalf("%s begins %s", one, other)
				}
			}
		}
	}
}
