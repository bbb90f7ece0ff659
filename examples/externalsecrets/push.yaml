apiVersion: v1
kind: Secret
metadata: {name: db, namespace: shop}
stringData: {user: orders, password: example-password}
---
apiVersion: external-secrets.io/v1alpha1
kind: PushSecret
metadata: {name: db, namespace: shop}
spec:
  secretStoreRefs: [{name: vault}]
  selector: {secret: {name: db}}
  deletionPolicy: Delete
  data:
    - match: {secretKey: user, remoteRef: {remoteKey: orders/db, property: user}}
    - match: {secretKey: password, remoteRef: {remoteKey: orders/db, property: password}}
