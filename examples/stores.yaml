# Vault, offered to one namespace under a prefix of its own. That namespace
# publishes a Secret there, pulls another, and agrees on a key with other clusters.
apiVersion: v1
kind: Namespace
metadata:
  name: payments
---
apiVersion: v1
kind: Secret
metadata: {name: shared-vault, namespace: keyward-system}
stringData:
  token: replace-with-a-token
---
apiVersion: keyward.dev/v1alpha1
kind: ClusterStore
metadata: {name: shared-vault}
spec:
  allowedNamespaces: {names: [payments]}
  keyPrefix: "apps/{namespace}/"
  vault:
    address: https://vault.example.test
    mount: secret
    auth:
      token: {name: shared-vault, key: token}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: app, namespace: payments}
spec:
  values:
    providerKey:
      store: {kind: ClusterStore, name: shared-vault, key: provider, property: apiKey}
    signingKey:
      bytes: {}
      home: {kind: ClusterStore, name: shared-vault, key: signing}
    password:
      password: {}
---
apiVersion: keyward.dev/v1alpha1
kind: SecretDelivery
metadata: {name: app, namespace: payments}
spec:
  source: {name: app}
  keys: {include: [password]}
  to:
  - store: {kind: ClusterStore, name: shared-vault, key: app}
