# Needs --compat secretgen. The importer gets a token that authenticates as the
# exporter's account, in an Opaque Secret that Kubernetes leaves alone.
apiVersion: v1
kind: Namespace
metadata:
  name: robots
---
apiVersion: v1
kind: Namespace
metadata:
  name: pipelines
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: deployer, namespace: robots}
---
apiVersion: v1
kind: Secret
metadata:
  name: deployer-token
  namespace: robots
  annotations:
    kubernetes.io/service-account.name: deployer
type: kubernetes.io/service-account-token
---
apiVersion: secretgen.carvel.dev/v1alpha1
kind: SecretExport
metadata: {name: deployer-token, namespace: robots}
spec:
  toNamespace: pipelines
---
apiVersion: secretgen.carvel.dev/v1alpha1
kind: SecretImport
metadata: {name: deployer-token, namespace: pipelines}
spec:
  fromNamespace: robots
