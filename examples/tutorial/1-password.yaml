apiVersion: v1
kind: Namespace
metadata: {name: api}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: access, namespace: api}
spec:
  values:
    key:
      password: {length: 40}
