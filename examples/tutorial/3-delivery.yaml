apiVersion: v1
kind: Namespace
metadata: {name: checkout}
---
apiVersion: keyward.dev/v1alpha1
kind: SecretDelivery
metadata: {name: access, namespace: api}
spec:
  source: {name: access}
  keys: {include: [header]}
  to:
  - namespaces: {names: [checkout]}
