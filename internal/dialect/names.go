package dialect

import "k8s.io/apimachinery/pkg/util/validation"

// IsNamespaceName reports whether text could name a namespace. Check it before
// a user's text becomes part of a request's path.
func IsNamespaceName(text string) bool { return len(validation.IsDNS1123Label(text)) == 0 }

// IsObjectName is the same for a Secret, and most other objects.
func IsObjectName(text string) bool { return len(validation.IsDNS1123Subdomain(text)) == 0 }
