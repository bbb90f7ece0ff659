# A team's own Secret asks for a delivery's keys, and keeps its own beside them.
apiVersion: v1
kind: Namespace
metadata:
  name: mailers
---
apiVersion: v1
kind: Namespace
metadata:
  name: newsletter
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: smtp, namespace: mailers}
spec:
  values:
    smtp-password:
      password: {}
---
apiVersion: keyward.dev/v1alpha1
kind: SecretDelivery
metadata: {name: smtp, namespace: mailers}
spec:
  source: {name: smtp}
  to:
  - namespaces: {names: [newsletter]}
    name: settings
---
apiVersion: v1
kind: Secret
metadata:
  name: settings
  namespace: newsletter
  annotations:
    keyward.dev/fill-from: mailers/smtp
stringData:
  sender: news@example.test
