# Pulls a password from version 1 of Vault's KV engine, and publishes a generated one there.
apiVersion: v1
kind: Namespace
metadata:
  name: billing
---
apiVersion: v1
kind: Secret
metadata: {name: vault-login, namespace: billing}
stringData:
  password: replace-with-a-password
---
apiVersion: keyward.dev/v1alpha1
kind: Store
metadata: {name: vault, namespace: billing}
spec:
  vault:
    address: https://vault.example.test
    mount: kv
    version: 1
    auth:
      userPassword: {username: keyward, password: {name: vault-login, key: password}}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: app, namespace: billing}
spec:
  values:
    dbPassword:
      store: {name: vault, key: apps/db, property: password}
    token:
      password: {}
---
apiVersion: keyward.dev/v1alpha1
kind: SecretDelivery
metadata: {name: app, namespace: billing}
spec:
  source: {name: app}
  keys: {include: [token]}
  to:
  - store: {name: vault, key: apps/token, deletionPolicy: Delete}
