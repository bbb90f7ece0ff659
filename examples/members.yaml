# A password for every production member, and a token in each that an outside tool can use.
# Register the members first:
#   keyward join eu-1 --member-context eu-1 --label env=prod --allowed-namespaces payments \
#     --create-namespaces --collect-tokens
apiVersion: v1
kind: Namespace
metadata: {name: payments}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: api, namespace: payments}
spec:
  values:
    key: {password: {length: 32}}
---
apiVersion: keyward.dev/v1alpha1
kind: SecretDelivery
metadata: {name: api, namespace: payments}
spec:
  source: {name: api}
  to:
  - clusters: {selector: {matchLabels: {env: prod}}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: scanner, namespace: payments}
---
apiVersion: v1
kind: Secret
metadata:
  name: scanner-token
  namespace: payments
  annotations: {kubernetes.io/service-account.name: scanner}
type: kubernetes.io/service-account-token
---
# Each member mints its own token. It comes back here as the Secret scanner-<member>.
apiVersion: keyward.dev/v1alpha1
kind: SecretDelivery
metadata: {name: scanner-token, namespace: payments}
spec:
  source: {name: scanner-token}
  to:
  - clusters: {selector: {matchLabels: {env: prod}}}
    collect: {name: scanner}
