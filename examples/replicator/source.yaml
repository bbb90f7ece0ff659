# Needs --compat replicator. The source of placeholder.yaml.
apiVersion: v1
kind: Namespace
metadata:
  name: registries
---
apiVersion: v1
kind: Namespace
metadata:
  name: website
---
apiVersion: v1
kind: Secret
metadata:
  name: pull
  namespace: registries
  annotations:
    replicator.v1.mittwald.de/replication-allowed: "true"
    replicator.v1.mittwald.de/replication-allowed-namespaces: website
type: kubernetes.io/dockerconfigjson
stringData:
  .dockerconfigjson: '{"auths":{"registry.example.test":{"username":"demo","password":"not-a-real-one"}}}'
