# Needs --compat secretgen. The Secret follows this object's labels and
# annotations, and comes back with the same value if it is deleted.
apiVersion: v1
kind: Namespace
metadata:
  name: queues
---
apiVersion: secretgen.k14s.io/v1alpha1
kind: Password
metadata:
  name: broker
  namespace: queues
  labels:
    app: broker
spec:
  length: 10
  secretTemplate:
    type: broker-login
    stringData:
      password: $(value)
