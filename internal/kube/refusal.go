package kube

import (
	"maps"
	"regexp"
	"slices"

	"keyward.dev/keyward/internal/base/sensitive"
)

// ownWords matches what the API server itself says at the start of a refusal. That
// holds names and counts only. What follows it can come from a webhook or a policy.
var ownWords = regexp.MustCompile(`^(?:` +
	`admission webhook "[-.\w]+" denied the request:?` +
	`|Internal error occurred: failed calling webhook "[-.\w]+":` +
	`|\w+ "[-.\w]+" is forbidden: ValidatingAdmissionPolicy '[-.\w]+' with binding '[-.\w]+' denied request:` +
	`|\w+ "[-.\w]+" is forbidden: exceeded quota: [-.\w]+(?:, (?:requested|used|limited): [-.,/=\w]+)+$` +
	`|\w+(?: "[-.\w]+")? is forbidden: User "[-.:@\w]+" cannot \w+ resource "\w+" in API group "" in the namespace "[-\w]+"` +
	`)`)

// refusalText is the text of a refused write as it may be shown. values is what
// was sent and what is there, since validators and webhooks see both.
func refusalText(ref Ref, text string, values ...sensitive.Data) string {
	public := []string{ref.Namespace, ref.Name}
	for _, data := range values {
		text = data.Scrub(text)
		public = slices.AppendSeq(public, maps.Keys(data))
	}
	if ref.Kind != Secret {
		return text
	}
	own := ownWords.FindString(text)
	return own + sensitive.Censor(text[len(own):], public, values...)
}
