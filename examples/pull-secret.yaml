# A registry login for each team's namespace, listed by its default ServiceAccount.
apiVersion: v1
kind: Namespace
metadata:
  name: platform
---
apiVersion: v1
kind: Namespace
metadata:
  name: team-red
  annotations:
    keyward.dev/accept-from: platform
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: registry, namespace: platform}
spec:
  values:
    password:
      password: {}
  template:
    type: kubernetes.io/dockerconfigjson
    data:
      .dockerconfigjson: '{{ dockerConfig "registry.example.test" "robot" .password }}'
---
apiVersion: keyward.dev/v1alpha1
kind: SecretDelivery
metadata: {name: registry, namespace: platform}
spec:
  source: {name: registry}
  to:
  - namespaces: {names: ["team-*"]}
    attachTo: [default]
