# Every Secret of a namespace for three clusters. Each gets the namespace, the
# account and the token Secret, and fills in a token of its own.
apiVersion: v1
kind: Namespace
metadata: {name: tooling}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: auditor, namespace: tooling}
---
apiVersion: v1
kind: Secret
metadata:
  name: auditor-token
  namespace: tooling
  annotations: {kubernetes.io/service-account.name: auditor}
type: kubernetes.io/service-account-token
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: secrets, namespace: tooling}
spec:
  resourceSelectors:
  - {apiVersion: v1, kind: Secret}
  placement:
    clusterAffinity:
      clusterNames: [member1, member2, member3]
