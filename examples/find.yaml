# Reads what a team already has in Vault: a nested property, and a folder of secrets.
apiVersion: v1
kind: Namespace
metadata:
  name: webshop
---
apiVersion: v1
kind: Secret
metadata: {name: team-vault, namespace: keyward-system}
stringData:
  token: replace-with-a-token
---
apiVersion: keyward.dev/v1alpha1
kind: ClusterStore
metadata: {name: team-vault}
spec:
  allowedNamespaces: {names: [webshop]}
  keyPrefix: "apps/{namespace}/"
  vault:
    address: https://vault.example.test
    auth:
      token: {name: team-vault, key: token}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: app, namespace: webshop}
spec:
  values:
    password:
      store: {kind: ClusterStore, name: team-vault, key: config, property: db.primary.password}
    settings:
      store: {kind: ClusterStore, name: team-vault, find: {prefix: settings/}}
