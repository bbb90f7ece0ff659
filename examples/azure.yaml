# One key vault, offered to a namespace under a prefix of its own. That namespace pulls
# the secret checkout--provider-key, and publishes a password as checkout--db-password.
apiVersion: v1
kind: Namespace
metadata:
  name: checkout
---
# The identity needs a federated credential whose subject is this ServiceAccount.
apiVersion: v1
kind: ServiceAccount
metadata: {name: key-vault, namespace: keyward-system}
---
apiVersion: keyward.dev/v1alpha1
kind: ClusterStore
metadata: {name: key-vault}
spec:
  allowedNamespaces: {names: [checkout]}
  keyPrefix: "{namespace}--"
  azure:
    vaultURL: https://example.vault.azure.net
    auth:
      tenantID: 11111111-1111-1111-1111-111111111111
      clientID: 22222222-2222-2222-2222-222222222222
      workloadIdentity: {serviceAccountName: key-vault}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: app, namespace: checkout}
spec:
  values:
    providerKey:
      store: {kind: ClusterStore, name: key-vault, key: provider-key}
    password:
      password: {}
---
apiVersion: keyward.dev/v1alpha1
kind: SecretDelivery
metadata: {name: app, namespace: checkout}
spec:
  source: {name: app}
  to:
  - store: {kind: ClusterStore, name: key-vault, key: db-password, raw: password}
