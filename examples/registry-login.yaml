# A login to ECR for every namespace, which is renewed before it expires. Run Keyward with
# --trusted-namespaces=platform, or annotate each namespace with keyward.dev/accept-from: platform.
# The Secret aws, in platform, holds an access key that may pull.
apiVersion: v1
kind: Namespace
metadata: {name: platform}
---
apiVersion: keyward.dev/v1alpha1
kind: ManagedSecret
metadata: {name: ecr, namespace: platform}
spec:
  values:
    pull:
      registryLogin:
        ecr:
          region: eu-west-1
          auth:
            accessKey:
              id: {name: aws, key: id}
              secret: {name: aws, key: secret}
  template:
    type: kubernetes.io/dockerconfigjson
    data:
      .dockerconfigjson: '{{ dockerConfig .pull.registry .pull.username .pull.password }}'
---
apiVersion: keyward.dev/v1alpha1
kind: SecretDelivery
metadata: {name: ecr, namespace: platform}
spec:
  source: {name: ecr}
  to:
  - namespaces: {names: ["*"], exclude: [platform]}
    attachTo: [default]
