# Needs --compat replicator, and source.yaml. Git holds only this stub. Each sync
# puts it back, and each time Keyward fills it again.
apiVersion: v1
kind: Secret
metadata:
  name: pull
  namespace: website
  annotations:
    replicator.v1.mittwald.de/replicate-from: registries/pull
type: kubernetes.io/dockerconfigjson
data:
  .dockerconfigjson: e30= # {}
