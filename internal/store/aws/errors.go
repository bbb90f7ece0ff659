package aws

import (
	"fmt"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/store"
)

// The error codes that we act on.
const (
	codeExists           = "ResourceExistsException"
	codeInvalidParameter = "InvalidParameterException"
	codeInvalidRequest   = "InvalidRequestException"
	codeNotFound         = "ResourceNotFoundException"
)

const (
	hintKMS        = "; check the secret's KMS key and the right to use it"
	hintReplicated = "; the secret has replicas in other regions, which Keyward did not make; " +
		"remove them with `aws secretsmanager remove-regions-from-replication`, and it can be deleted"
)

var replicaPhrases = []amazon.Phrase{
	{Says: "still has replica regions", Hint: hintReplicated},
	{Says: "on a replica secret", Hint: "; the secret is a replica, so use a store in its primary region"},
}

var codes = amazon.WithCommonCodes(amazon.Codes{
	codeNotFound: {Result: egress.OK},
	codeExists:   {Result: egress.OK},

	"DecryptionFailure": {Result: egress.Denied, Hint: hintKMS},
	"EncryptionFailure": {Result: egress.Denied, Hint: hintKMS},

	"LimitExceededException": {Result: egress.Throttled, Hint: "; a secret takes about one new value in 10 minutes"},

	codeInvalidParameter:               {Result: egress.Failed, Phrases: replicaPhrases},
	codeInvalidRequest:                 {Result: egress.Failed, Phrases: replicaPhrases, Hint: "; the secret may await deletion, or be managed by another AWS service"},
	"MalformedPolicyDocumentException": {Result: egress.Failed, Hint: "; correct the resource policy"},
	"PublicPolicyException":            {Result: egress.Failed, Hint: "; the resource policy would give broad access, and that is blocked"},
	"PreconditionNotMetException":      {Result: egress.Failed},
})

// code is the service's name for err, if it is one that we know.
func code(err error) string { return codes.Of(err) }

func isInvalid(err error) bool {
	return code(err) == codeInvalidParameter || code(err) == codeInvalidRequest
}

// describe turns an error of the SDK into one that is safe to show.
func describe(what string, err error) error {
	if code(err) == codeNotFound {
		return fmt.Errorf("%s: %w", what, store.ErrNotFound)
	}
	return codes.Describe(what, err)
}
