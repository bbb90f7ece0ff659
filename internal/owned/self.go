package owned

import "keyward.dev/keyward/internal/kube"

// Self names the owner as an object, such as the annotated Secret that it is.
func (o Owner) Self() kube.Ref {
	return kube.Ref{Kind: kube.Kind(o.Kind), Namespace: o.Namespace, Name: o.Name}
}
