# A database login from Vault, under the keys login.username and login.password.
# The Secret vault holds the AppRole's secret ID.
apiVersion: v1
kind: Namespace
metadata: {name: orders}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: database, namespace: orders}
spec:
  deletionPolicy: Delete # deleting this object revokes the lease
  values:
    login:
      vaultLease:
        address: https://vault.example.test:8200
        path: database/creds/app
        auth:
          appRole: {roleID: app, secretID: {name: vault, key: secret-id}}
      rotate:
        keepPrevious: {for: 15m} # how long the former login works after a change
