# A password that Keyward rotates, and the Deployment that reads it. docs/guides/audit.md audits them.
apiVersion: v1
kind: Namespace
metadata:
  name: billing
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata:
  name: db
  namespace: billing
spec:
  values:
    password:
      password: {}
      rotate:
        every: 30d
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: invoices
  namespace: billing
spec:
  replicas: 0
  selector:
    matchLabels: {app: invoices}
  template:
    metadata:
      labels: {app: invoices}
    spec:
      containers:
        - name: invoices
          image: registry.example.test/invoices
          envFrom:
            - secretRef: {name: db}
