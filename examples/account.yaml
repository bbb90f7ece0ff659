# A PostgreSQL login under the keys login.username and login.password, whose password is rotated in the database too.
# The Secret pg-admin has the username and password of a role that may create roles, and pg-ca the server's CA.
apiVersion: v1
kind: Namespace
metadata: {name: store}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: db, namespace: store}
spec:
  values:
    login:
      account:
        postgres:
          address: db.example.test:5432
          database: shop
          role: orders # owns the data
          admin: {name: pg-admin}
          tls: {caSecretRef: {name: pg-ca, key: ca.crt}}
      rotate: {every: 30d}
